package nn

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
)

// depthwiseByTaps writes a depthwise convolution and its gradients as sums of
// shifted tensors. XLA fuses those into loops that are faster than cuDNN's
// grouped 3D convolutions, and the stock backend fails on batch groups.
func (f Filter) depthwiseByTaps(x, kernel *Node) *Node {
	unitStrides := spatialOnes(len(f.Strides))
	taps := f.taps(x, unitStrides)
	return withGradient(weighTaps(taps, kernel), []*Node{x, kernel}, func(dy *Node) []*Node {
		back := Filter{f.Size, unitStrides, f.backPads(x)}
		dx := weighTaps(back.taps(dy, f.Strides), graph.Reverse(kernel, seq.UpTo(len(unitStrides))...))
		sums := make([]*Node, len(taps))
		for i, tap := range taps {
			sums[i] = graph.ReduceSum(graph.Mul(tap, graph.ConvertDType(dy, dtypes.Float32)), seq.UpTo(dy.Rank()-1)...)
		}
		return []*Node{dx, graph.ConvertDType(graph.Reshape(EndToEnd(sums), kernel.Shape().Dimensions...), kernel.DType())}
	})
}

func spatialOnes(axes int) []int { return slices.Repeat([]int{1}, axes) }

// taps lists, in the kernel's order and in float32, the values that each tap
// meets in x, once that is dilated by the given factors and padded.
func (f Filter) taps(x *Node, dilation []int) []*Node {
	pads := make([]compute.PadAxis, x.Rank())
	for axis, pad := range f.Pads {
		pads[axis+1] = compute.PadAxis{Start: pad[0], End: pad[1], Interior: dilation[axis] - 1}
	}
	padded := graph.Pad(x, graph.ScalarZero(x.Graph(), x.DType()), pads...)
	taps := []*Node{padded}
	for axis, stride := range f.Strides {
		places := padded.Shape().Dimensions[axis+1] - f.Size + 1
		var finer []*Node
		for _, tap := range taps {
			for t := range f.Size {
				finer = append(finer, graph.SliceAxis(tap, axis+1, graph.AxisRange(t, t+places).Stride(stride)))
			}
		}
		taps = finer
	}
	for i, tap := range taps {
		taps[i] = graph.ConvertDType(tap, dtypes.Float32)
	}
	return taps
}

// weighTaps sums the taps, each times its weights. The result has the kernel's type.
func weighTaps(taps []*Node, kernel *Node) *Node {
	weights := graph.Reshape(graph.ConvertDType(kernel, dtypes.Float32), len(taps), -1)
	sum := graph.ScalarZero(kernel.Graph(), dtypes.Float32)
	for i, tap := range taps {
		sum = graph.Add(sum, graph.Mul(tap, PerChannel(graph.Slice(weights, graph.AxisElem(i)), tap)))
	}
	return graph.ConvertDType(sum, kernel.DType())
}
