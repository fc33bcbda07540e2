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
	order := slices.DeleteFunc(seq.UpTo(len(p)), func(i int) bool { return math.IsNaN(p[i]) })
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(p[i], p[j]) })
	adjusted, highest := slices.Clone(p), 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(order)-rank)*p[i]))
		adjusted[i] = highest
	}
	return adjusted
}
