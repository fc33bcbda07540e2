package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
)

// Holm adjusts a family of p-values, so that rejecting those at or under a level
// makes any false rejection at most that likely. NaN stands for a test that could
// not be made: it stays NaN, and is not counted.
func Holm(p []float64) []float64 {
	order := ascendingTests(p)
	adjusted, highest := slices.Clone(p), 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(order)-rank)*p[i]))
		adjusted[i] = highest
	}
	return adjusted
}

// FalseDiscoveryRate gives Benjamini and Hochberg's q-values: of the tests at or under
// a level, at most that share is expected to be false. NaN is as in [Holm].
func FalseDiscoveryRate(p []float64) []float64 {
	order := ascendingTests(p)
	q, lowest := slices.Clone(p), 1.0
	for rank, i := range slices.Backward(order) {
		lowest = min(lowest, p[i]*float64(len(order))/float64(rank+1))
		q[i] = lowest
	}
	return q
}

// ascendingTests lists the tests that were made, from the smallest p-value up.
func ascendingTests(p []float64) []int {
	order := slices.DeleteFunc(seq.UpTo(len(p)), func(i int) bool { return math.IsNaN(p[i]) })
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(p[i], p[j]) })
	return order
}
