package gemm

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
)

// Dsymv is y = alpha·A·x + beta·y for a symmetric A. It is half the work of a
// tridiagonalisation, and gonum's own loop is not vectorised.
func (impl BLAS) Dsymv(ul blas.Uplo, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	const fewest = 128
	if ul != blas.Lower || n < fewest || beta != 0 || incX < 1 || incY < 1 {
		impl.Implementation.Dsymv(ul, n, alpha, a, lda, x, incX, beta, y, incY)
		return
	}
	scaled, sums := make([]float64, n), make([]float64, n)
	impl.Daxpy(n, alpha, x, incX, scaled, 1)
	for i := range n {
		row := a[i*lda:][:i+1]
		sums[i] = floats.Dot(row, scaled[:i+1])
		floats.AddScaled(sums[:i], scaled[i], row[:i])
	}
	impl.Dcopy(n, sums, 1, y, incY)
}
