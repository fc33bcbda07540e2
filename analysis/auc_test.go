package analysis

import (
	"cmp"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

// The area is the chance that a row of the class outscores another row, with half for a tie.
func TestAUCCountsOrderedPairs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		classes := append(rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, 3}), 0, 20).Draw(t, "classes"), 0, 1, 3)
		n := len(classes)
		scores := mat.NewDense(n, 4, rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.2, 0.5, 1}), 4*n, 4*n).Draw(t, "scores"))
		var want float64
		for _, class := range []int{0, 1, 3} {
			var ordered, pairs float64
			for k := range n * n {
				if i, j := k/n, k%n; int(classes[i]) == class && int(classes[j]) != class {
					ordered, pairs = ordered+float64(1+cmp.Compare(scores.At(i, class), scores.At(j, class)))/2, pairs+1
				}
			}
			want += ordered / pairs / 3
		}
		if got := AUC(scores, classes); !(math.Abs(got-want) < 1e-12) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
