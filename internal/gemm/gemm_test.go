package gemm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
)

func normals(random *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

func TestAgreesWithGonum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		extent := rapid.SampledFrom([]int{3, 8, 13, 48, blockRows + 1, blockColumns + 7})
		m, n, k := extent.Draw(t, "m"), extent.Draw(t, "n"), extent.Draw(t, "k")
		matrix := func(rows, columns int) (blas.Transpose, []float64, int) {
			transpose := rapid.SampledFrom([]blas.Transpose{blas.NoTrans, blas.Trans}).Draw(t, "transpose")
			if transpose == blas.Trans {
				rows, columns = columns, rows
			}
			stride := columns + rapid.IntRange(0, 3).Draw(t, "gap")
			return transpose, normals(random, (rows-1)*stride+columns), stride
		}
		tA, a, lda := matrix(m, k)
		tB, b, ldb := matrix(k, n)
		alpha, beta, ldc := random.NormFloat64(), rapid.SampledFrom([]float64{0, 1, -0.5}).Draw(t, "beta"), n+2
		want := normals(random, m*ldc)
		if beta == 0 {
			want[0] = math.NaN()
		}
		got, narrow := slices.Clone(want), slices.Clone(want)
		gonum.Implementation{}.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, want, ldc)
		BLAS{}.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, got, ldc)
		if !floats.EqualApprox(got, want, 1e-11) {
			t.Fatalf("the products differ by %g", floats.Distance(got, want, math.Inf(1)))
		}
		defer func(was bool) { wide = was }(wide)
		wide = false
		if (BLAS{}).Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, narrow, ldc); !slices.Equal(narrow, got) {
			t.Fatal("the product depends on the vectors' width")
		}
	})
}

func BenchmarkCovariance(b *testing.B) {
	const rows = 10_000
	for _, p := range []int{64, 512} {
		x, c := normals(rand.New(rand.NewPCG(1, 1)), rows*p), make([]float64, p*p)
		for _, impl := range []blas.Float64{BLAS{}, gonum.Implementation{}} {
			b.Run(fmt.Sprintf("%d/%T", p, impl), func(b *testing.B) {
				for b.Loop() {
					impl.Dgemm(blas.Trans, blas.NoTrans, p, p, rows, 1, x, p, x, p, 0, c, p)
				}
				b.ReportMetric(2*rows*float64(p*p*b.N)/b.Elapsed().Seconds()/1e9, "GFLOPS")
			})
		}
	}
}

func TestSymmetricProductAgreesWithGonum(t *testing.T) {
	const n, lda, incX, incY = 131, 140, 3, 2
	random := rand.New(rand.NewPCG(1, 2))
	a, x, got := normals(random, n*lda), normals(random, n*incX), normals(random, n*incY)
	want := slices.Clone(got)
	BLAS{}.Dsymv(blas.Lower, n, 0.5, a, lda, x, incX, 0, got, incY)
	gonum.Implementation{}.Dsymv(blas.Lower, n, 0.5, a, lda, x, incX, 0, want, incY)
	if !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRankUpdateAgreesWithGonum(t *testing.T) {
	const n, k, stride = 2*blockRows + 5, 11, 2*blockRows + 9
	random := rand.New(rand.NewPCG(1, 3))
	a, b, got := normals(random, n*stride), normals(random, n*k), normals(random, n*stride)
	want := slices.Clone(got)
	BLAS{}.Dsyr2k(blas.Lower, blas.NoTrans, n, k, -0.5, a, stride, b, k, 1, got, stride)
	gonum.Implementation{}.Dsyr2k(blas.Lower, blas.NoTrans, n, k, -0.5, a, stride, b, k, 1, want, stride)
	if !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("the sums differ by %g", floats.Distance(got, want, math.Inf(1)))
	}
}
