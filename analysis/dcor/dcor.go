// Package dcor computes distance correlation and its bias-corrected, partial
// and semi-partial forms, with tests of independence.
//
// A variable is a matrix with a row for each observation and any number of
// columns. The statistics are exact, in float64, over all pairs of rows, in
// memory linear in the rows. They take O(n log n) time when every variable has
// one column, and O(n²) otherwise. The number of threads changes no result.
//
// The notation is that of "On the Versatile Uses of Partial Distance
// Correlation in Deep Learning": a is the matrix of distances between the rows
// of x, A is a double-centred and Ã is a U-centred.
package dcor

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Options say how the work is done. They change no result.
type Options struct {
	// Threads is the number of cores to use, or 0 for all.
	Threads int
	// Progress, if not nil, is told of each further share of the work that is
	// done. The shares sum to 1. It may be called from several goroutines.
	Progress func(share float64)
}

// A Comparison holds the statistics between every two of some variables, which
// its methods name by position.
type Comparison struct {
	// biased is mean(A∘B), and unbiased is ΣÃ∘B̃ / (n(n−3)).
	biased, unbiased *mat.SymDense
}

// Compare measures the variables against each other in one pass. They must have
// the same rows, at least 4, and finite values.
func Compare(ctx context.Context, options Options, variables ...*mat.Dense) (*Comparison, error) {
	normalized, err := normalize(variables)
	if err != nil {
		return nil, err
	}
	s, err := sumPairs(ctx, options, normalized)
	if err != nil {
		return nil, err
	}
	return s.comparison(), nil
}

// DCor is the distance correlation of variables x and y, in [0, 1]. It is 0 if
// either is constant, and is biased upward in small samples.
func (c *Comparison) DCor(x, y int) float64 { return math.Sqrt(max(0, cosine(c.biased, x, y))) }

// RStar is the bias-corrected distance correlation R*, the cosine of Ã and B̃.
// It estimates the square of dCor, and can be negative.
func (c *Comparison) RStar(x, y int) float64 { return cosine(c.unbiased, x, y) }

// Partial is pdCor(x, y; z): R* once the part along z is taken from both x and
// y. It is 0 if nothing is left of either. A pdCor of 0 is not the same as
// conditional independence.
func (c *Comparison) Partial(x, y, z int) float64 {
	return ratio(c.SemiPartial(x, y, z), sine(c.RStar(y, z)))
}

// SemiPartial is R* once the part along z is taken from x alone.
func (c *Comparison) SemiPartial(x, y, z int) float64 {
	return ratio(c.RStar(x, y)-c.RStar(x, z)*c.RStar(y, z), sine(c.RStar(x, z)))
}

func cosine(inner *mat.SymDense, x, y int) float64 {
	return ratio(inner.At(x, y), math.Sqrt(inner.At(x, x))*math.Sqrt(inner.At(y, y)))
}

// sine is √(1 − cosine²), and 0 where only rounding keeps it from that.
func sine(cosine float64) float64 {
	if square := 1 - cosine*cosine; square > 1e-11 {
		return math.Sqrt(square)
	}
	return 0
}

// ratio is a quotient that belongs in [−1, 1], and is 0 for a denominator of 0.
func ratio(numerator, denominator float64) float64 {
	if denominator == 0 {
		return 0
	}
	return max(-1, min(1, numerator/denominator))
}

// sums are all that the statistics need of the n×n matrices.
//
// They are sums not of the distances but of h_kl = a_kl − ‖x_k‖ − ‖x_l‖. Both
// kinds of centring remove what depends on one row alone, so h gives the same
// statistics. But h is small even for a far outlier, so little cancels.
type sums struct {
	// products has Σ h_kl·h'_kl over k ≠ l, for each two variables.
	products *mat.SymDense
	// rows has Σ h_kl over l ≠ k, and norms has ‖x_k‖, by variable and row.
	rows, norms [][]float64
}

func sumPairs(ctx context.Context, options Options, variables []variable) (sums, error) {
	if allScalar(variables) {
		return sumScalars(ctx, options, variables)
	}
	all, err := packAll(ctx, options, variables)
	if err != nil {
		return sums{}, err
	}
	return sumTiles(ctx, options, all)
}

func (s sums) comparison() *Comparison {
	m, n := len(s.rows), float64(len(s.rows[0]))
	c := &Comparison{biased: mat.NewSymDense(m, nil), unbiased: mat.NewSymDense(m, nil)}
	whole := make([][]float64, m) // row sums with the diagonal, h_kk = −2‖x_k‖
	flat := make([]bool, m)       // Ã is 0, as when all distances are equal
	for i := range m {
		whole[i] = floats.AddScaledTo(make([]float64, len(s.rows[i])), s.rows[i], -2, s.norms[i])
		flat[i] = s.unbiased(i, i) <= 1e-12*s.products.At(i, i)/(n*n)
		for j := range i + 1 {
			products := s.products.At(i, j) + 4*floats.Dot(s.norms[i], s.norms[j])
			totals := floats.Sum(whole[i]) * floats.Sum(whole[j])
			c.biased.SetSym(i, j, max(0, products-2*floats.Dot(whole[i], whole[j])/n+totals/(n*n))/(n*n))
			if !flat[i] && !flat[j] {
				c.unbiased.SetSym(i, j, s.unbiased(i, j))
			}
		}
	}
	return c
}

func (s sums) unbiased(i, j int) float64 {
	return uInner(s.products.At(i, j), s.rows[i], s.rows[j])
}

// uInner is ΣÃ∘B̃ / (n(n−3)), from the sum of products and the row sums.
func uInner(products float64, rowsA, rowsB []float64) float64 {
	n := float64(len(rowsA))
	totals := floats.Sum(rowsA) * floats.Sum(rowsB)
	return (products - 2*floats.Dot(rowsA, rowsB)/(n-2) + totals/((n-1)*(n-2))) / (n * (n - 3))
}
