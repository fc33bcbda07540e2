package dcor

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"
)

// ChiSquareTest is the p-value of an R* or a pdCor on n independent rows, by the
// test of Shen, Panda and Vogelstein: n·R* + 1 against χ² with one degree of
// freedom. It costs nothing. Under independence that is the heaviest tail that
// n·R* can have in large samples, so the test is valid at levels up to 0.05, and
// conservative for variables of many columns. Like a permutation test's, its
// p-value is never 0.
func ChiSquareTest(correlation float64, n int) float64 {
	const smallest = 1e-300
	return max(smallest, math.Erfc(math.Sqrt(max(0, float64(n)*correlation+1)/2)))
}

// A PermutationTest tests whether x and y are independent, on independent rows.
// With Given it tests whether pdCor(x, y; Given) is 0, by permuting what is left
// of y once Given is projected out.
type PermutationTest struct {
	X, Y *mat.Dense
	// Given may be nil.
	Given *mat.Dense
	// Permutations is how many to draw, from the stream that Seed picks.
	Permutations int
	Seed         uint64
}

// P is (1 + hits) / (1 + permutations), where a hit is a permutation whose
// statistic is at least the one observed.
func (t PermutationTest) P(ctx context.Context, options Options) (float64, error) {
	if t.Permutations < 1 {
		return 0, fmt.Errorf("a permutation test needs at least 1 permutation, and got %d", t.Permutations)
	}
	matrices := []*mat.Dense{t.X, t.Y}
	if t.Given != nil {
		matrices = append(matrices, t.Given)
	}
	variables, err := normalize(matrices)
	if err != nil {
		return 0, err
	}
	s, err := sumPairs(ctx, Options{Threads: options.Threads}, variables)
	if err != nil {
		return 0, err
	}
	c := s.comparison()
	left, right := c.remainder(0), c.remainder(1)
	scale := math.Sqrt(c.inner(left, left) * c.inner(right, right))
	if !(scale > 0) {
		return 1, nil
	}
	newStatistic, err := permutedStatistic(ctx, options, variables, left, right)
	if err != nil {
		return 0, err
	}
	// A permutation that ties with the observed order may round to just below it.
	observed := c.inner(left, right) - 1e-9*scale
	hits, err := t.countHits(ctx, options, newStatistic, observed)
	return float64(1+hits) / float64(1+t.Permutations), err
}

func (t PermutationTest) countHits(ctx context.Context, options Options, newStatistic func() statistic, observed float64) (int, error) {
	var hits atomic.Int64
	statistics, orders := make([]statistic, options.threads()), make([][]int, options.threads())
	err := options.forEach(ctx, t.Permutations, func(thread, task int) {
		if statistics[thread] == nil {
			statistics[thread], orders[thread] = newStatistic(), make([]int, t.X.RawMatrix().Rows)
		}
		order, random := orders[thread], rand.New(rand.NewPCG(t.Seed, uint64(task)))
		for k := range order {
			j := random.IntN(k + 1)
			order[k] = order[j]
			order[j] = k
		}
		if statistics[thread](order) >= observed {
			hits.Add(1)
		}
		options.advance(1 / float64(t.Permutations))
	})
	return int(hits.Load()), err
}

// A term is a multiple of a variable's Ã.
type term struct {
	variable int
	weight   float64
}

// remainder is what is left of a variable's Ã once the third's, if there is one,
// is projected out. It has no terms if nothing is left.
func (c *Comparison) remainder(i int) []term {
	const given = 2
	if c.unbiased.SymmetricDim() <= given || c.unbiased.At(given, given) == 0 {
		return []term{{i, 1}}
	}
	if sine(c.RStar(i, given)) == 0 {
		return nil
	}
	return []term{{i, 1}, {given, -c.unbiased.At(i, given) / c.unbiased.At(given, given)}}
}

func (c *Comparison) inner(left, right []term) float64 {
	sum := 0.0
	for _, a := range left {
		for _, b := range right {
			sum += a.weight * b.weight * c.unbiased.At(a.variable, b.variable)
		}
	}
	return sum
}
