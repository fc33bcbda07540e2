package trainer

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
func (f filter) depthwiseByTaps(x, kernel *Node) *Node {
	still := spatialOnes(len(f.strides))
	taps := f.taps(x, still)
	return withGradient(weighTaps(taps, kernel), []*Node{x, kernel}, func(dy *Node) []*Node {
		back := filter{f.size, still, f.backPads(x)}
		dx := weighTaps(back.taps(dy, f.strides), graph.Reverse(kernel, seq.UpTo(len(still))...))
		sums := make([]*Node, len(taps))
		for i, tap := range taps {
			sums[i] = graph.ReduceSum(graph.Mul(tap, graph.ConvertDType(dy, dtypes.Float32)), seq.UpTo(dy.Rank()-1)...)
		}
		return []*Node{dx, graph.ConvertDType(graph.Reshape(flatten(sums), kernel.Shape().Dimensions...), kernel.DType())}
	})
}

func spatialOnes(axes int) []int { return slices.Repeat([]int{1}, axes) }

// taps lists, in the kernel's order and in float32, the values that each tap
// meets in x, once that is spread out by the given factors and padded.
func (f filter) taps(x *Node, spread []int) []*Node {
	pads := make([]compute.PadAxis, x.Rank())
	for axis, pad := range f.pads {
		pads[axis+1] = compute.PadAxis{Start: pad[0], End: pad[1], Interior: spread[axis] - 1}
	}
	padded := graph.Pad(x, graph.ScalarZero(x.Graph(), x.DType()), pads...)
	taps := []*Node{padded}
	for axis, stride := range f.strides {
		places := padded.Shape().Dimensions[axis+1] - f.size + 1
		var finer []*Node
		for _, tap := range taps {
			for t := range f.size {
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
		sum = graph.Add(sum, graph.Mul(tap, perChannel(graph.Slice(weights, graph.AxisElem(i)), tap)))
	}
	return graph.ConvertDType(sum, kernel.DType())
}
