package cpu

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/internal/seq"
)

func TestStackedProducts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{1, 2, 7, 16, 50, 70})
		count, m, k, n := rapid.IntRange(1, 4).Draw(t, "count"), size.Draw(t, "m"), size.Draw(t, "k"), size.Draw(t, "n")
		left, right := rapid.Permutation(seq.UpTo(3)).Draw(t, "left"), rapid.Permutation(seq.UpTo(3)).Draw(t, "right")
		place := func(axes, dims []int) []int {
			placed := make([]int, 3)
			for i, axis := range axes {
				placed[axis] = dims[i]
			}
			return placed
		}
		agree(t, func(in []*gnode, _ dtypes.DType) []*gnode {
			return withGradients(graph.DotGeneral(in[0], left[1:2], left[:1], graph.Reverse(in[1], 1), right[1:2], right[:1]), in...)
		}, place(left, []int{count, k, m}), place(right, []int{count, k, n}))
	})
}
