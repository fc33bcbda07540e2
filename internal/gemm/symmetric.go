package gemm

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
)

// fewest is the least order of a symmetric matrix that gains by the routines below.
const fewest = 128

// Dsymv is y = alpha·A·x + beta·y for a symmetric A. It is half the work of a
// tridiagonalisation, and gonum's own loop is not vectorised.
func (impl BLAS) Dsymv(ul blas.Uplo, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	if !available || ul != blas.Lower || n < fewest || beta != 0 || incX < 1 || incY < 1 {
		impl.Implementation.Dsymv(ul, n, alpha, a, lda, x, incX, beta, y, incY)
		return
	}
	scaled, sums := make([]float64, n), make([]float64, n)
	impl.Daxpy(n, alpha, x, incX, scaled, 1)
	for i := range n {
		row := a[i*lda:][:i+1]
		done := i &^ 15
		if done > 0 {
			sums[i] = dotAndAdd(&row[0], &scaled[0], &sums[0], scaled[i], done)
		}
		sums[i] += floats.Dot(row[done:], scaled[done:i+1])
		floats.AddScaled(sums[done:i], scaled[i], row[done:i])
	}
	impl.Dcopy(n, sums, 1, y, incY)
}

// Dsyr2k is C = alpha·(A·Bᵀ + B·Aᵀ) + beta·C for a symmetric C, the other half of that work. Here it is [A B]·[B A]ᵀ, a band of rows at a time.
func (impl BLAS) Dsyr2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !available || ul != blas.Lower || t != blas.NoTrans || n < fewest || k < smallest || beta != 1 {
		impl.Implementation.Dsyr2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}
	joined, corner := make([]float64, 0, 3*k*n), make([]float64, blockRows*blockRows)
	for i := range n {
		joined = append(append(append(joined, a[i*lda:][:k]...), b[i*ldb:][:k]...), a[i*lda:][:k]...)
	}
	for top := 0; top < n; top += blockRows {
		rows, band := min(blockRows, n-top), joined[3*k*top:]
		impl.Dgemm(blas.NoTrans, blas.Trans, rows, top, 2*k, alpha, band, 3*k, joined[k:], 3*k, 1, c[top*ldc:], ldc)
		impl.Dgemm(blas.NoTrans, blas.Trans, rows, rows, 2*k, alpha, band, 3*k, band[k:], 3*k, 0, corner, rows)
		for i := range rows {
			floats.Add(c[(top+i)*ldc+top:][:i+1], corner[i*rows:][:i+1])
		}
	}
}
