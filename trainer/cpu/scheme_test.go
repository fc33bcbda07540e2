package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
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
			agreeWithPortable(t, conv, 1)
		})
	}
}

// TestLargeConvolutions draws shapes of many tiles, with channels that take each form of the kernel.
func TestLargeConvolutions(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	pick := func(from ...int) int { return from[r.IntN(len(from))] }
	for range 40 {
		rank, in, out, groups := pick(2, 3), pick(1, 3, 8, 13, 16, 24, 35), pick(5, 8, 16, 24, 35), 1
		size, stride := pick(1, 3, 3, 4, 7-rank), pick(1, 1, 2, 2, 3)
		if r.IntN(5) == 0 {
			out, groups = in, in
		}
		c := convCase{x: []int{pick(1, 2, 3)}, kernel: append(slices.Repeat([]int{size}, rank), in/groups, out), axes: channelsLast(rank)}
		for range rank {
			c.x, c.strides = append(c.x, size+r.IntN([]int{2: 90, 3: 20}[rank])), append(c.strides, stride)
			c.pads = append(c.pads, [2]int{r.IntN(size), r.IntN(size)})
		}
		c.x = append(c.x, in)
		agreeWithPortable(t, c, groups)
	}
}

func agreeWithPortable(t *testing.T, c convCase, groups int) {
	var want [][]float32
	for _, set := range slices.Backward(InstructionSets()) {
		backend, _ := New(set, func() int { return 2 })
		dirty(t, backend)
		got := evaluate(t, backend, dtypes.Float32, c.threeForms(groups), 1, [][]int{c.x, c.kernel})
		backend.Finalize()
		if want == nil {
			want = got
		}
		for i := range want {
			if at := mismatch(got[i], want[i], 5e-5); at >= 0 {
				t.Errorf("%s, %+v: output %d has %v at %d, want %v", set, c, i, got[i][at], at, want[i][at])
			}
		}
	}
}

// TestJointGradients holds one pass for both gradients to the sums that a step of their own takes.
func TestJointGradients(t *testing.T) {
	for _, c := range []struct {
		x                 []int
		size, out, groups int
	}{
		{[]int{9, 31, 30, 16}, 3, 17, 1},
		{[]int{3, 55, 54, 35}, 3, 24, 1},
		{[]int{1, 21, 20, 22, 5}, 3, 7, 1},
		{[]int{1, 21, 20, 22, 19}, 3, 19, 19},
		{[]int{2, 70, 61, 13}, 1, 70, 1},
		{[]int{2, 70, 61, 70}, 2, 3, 1},
	} {
		rank := len(c.x) - 2
		conv := convCase{
			x: c.x, kernel: append(slices.Repeat([]int{c.size}, rank), c.x[rank+1]/c.groups, c.out), axes: channelsLast(rank),
			strides: slices.Repeat([]int{1}, rank), pads: slices.Repeat([][2]int{{c.size / 2, (c.size - 1) / 2}}, rank),
		}
		dims := [][]int{conv.x, conv.kernel, append(slices.Clone(c.x[:rank+1]), c.out)}
		for _, set := range InstructionSets() {
			cpu, _ := New(set, func() int { return 2 })
			backend := &watched{Backend: cpu}
			dirty(t, cpu)
			got := evaluate(t, backend, dtypes.Float32, func(in []*gnode, _ dtypes.DType) []*gnode {
				x, dy := graph.MulScalar(in[0], 2), graph.MulScalar(in[2], 3)
				dx := graph.Mul(conv.transposed(dy, in[1], c.groups, -1), x)
				return []*gnode{conv.weightSums(x, dy, c.groups), conv.weightSums(x, graph.MulScalar(in[2], 3.000001), c.groups), dx}
			}, 1, dims)
			cpu.Finalize()
			if joint := backend.last.main.jointSums(); joint != 1 {
				t.Errorf("%s, %v: %d gradients are joint, want 1", set, c, joint)
			}
			if at := mismatch(got[0], got[1], 2e-5); at >= 0 {
				t.Errorf("%s, %v: weight %d has %v, want %v", set, c, at, got[0][at], got[1][at])
			}
		}
	}
}

// A watched backend keeps its last graph.
type watched struct {
	*Backend
	last *builder
}

func (w *watched) Builder(name string) compute.Builder {
	w.last = w.Backend.Builder(name).(*builder)
	return w.last
}

func (f *function) jointSums() (count int) {
	for _, n := range f.nodes {
		if n.step != nil && n.step.sums == n {
			count++
		}
	}
	return count
}
