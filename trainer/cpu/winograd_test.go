package cpu

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
)

// TestWinograd has shapes at which the algorithm pays, too large for the stock backend. It holds them to the portable
// kernels, which multiply plainly and which [TestConvolutions] holds to that backend.
func TestWinograd(t *testing.T) {
	for _, c := range []struct {
		x                      []int
		size, stride, pad, out int
	}{
		{[]int{3, 14, 13, 16}, 3, 1, 1, 16},
		{[]int{2, 22, 9, 15}, 3, 1, 2, 13},
		{[]int{3, 31, 30, 32}, 4, 2, 0, 33},
		{[]int{2, 16, 20, 37}, 4, 2, 1, 70},
		{[]int{2, 12, 11, 9}, 5, 1, 2, 40},
		{[]int{1, 150, 70, 24}, 4, 2, 1, 32},
		{[]int{1, 11, 23, 30, 17}, 3, 1, 1, 8},
		{[]int{1, 19, 18, 20, 17}, 4, 2, 1, 20},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			rank := len(c.x) - 2
			conv := convCase{
				x: c.x, kernel: append(slices.Repeat([]int{c.size}, rank), c.x[rank+1], c.out), axes: channelsLast(rank),
				strides: slices.Repeat([]int{c.stride}, rank), pads: slices.Repeat([][2]int{{c.pad, c.pad}}, rank),
			}
			forward := convolution{x: gridOf(c.x), y: grid{gridOf(c.x).extent, c.out}, kernel: spatial(conv.kernel[:rank]), stride: spatial(conv.strides)}
			for a := 4 - rank; a < 4; a++ {
				forward.y.extent[a] = (forward.x.extent[a]+2*c.pad-c.size)/c.stride + 1
			}
			if cheapestWinograd(&forward) == nil {
				t.Fatal("the shape does not take Winograd's algorithm")
			}
			var want [][]float32
			for _, set := range slices.Backward(InstructionSets()) {
				backend, _ := New(set, func() int { return 2 })
				dirty(t, backend)
				got := evaluate(t, backend, dtypes.Float32, conv.threeForms(1), 1, [][]int{conv.x, conv.kernel})
				backend.Finalize()
				if want == nil {
					want = got
				}
				for i := range want {
					if at := mismatch(got[i], want[i], 2e-5); at >= 0 {
						t.Errorf("%s: output %d has %v at %d, want %v", set, i, got[i][at], at, want[i][at])
					}
				}
			}
		})
	}
}
