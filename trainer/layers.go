package trainer

import (
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

func (s Scope) kernel(f filter, in, out int) *Node {
	dims := append(slices.Repeat([]int{f.size}, len(f.strides)), in, out)
	return s.weight("weight", uniform(array.Len(dims)/out), dims...)
}

// multiply applies op to x and the weights in the scope's precision.
func (s Scope) multiply(x, weights *Node, op func(x, weights *Node) *Node) *Node {
	y := op(graph.ConvertDType(x, s.products), graph.ConvertDType(weights, s.products))
	return graph.ConvertDType(y, dtypes.Float32)
}

// conv has no bias, since batch norm follows.
func (s Scope) conv(x *Node, out int, f filter) *Node {
	return s.multiply(x, s.kernel(f, channels(x), out), func(x, kernel *Node) *Node { return f.convolve(x, kernel, 1) })
}

// depthwise convolves each channel with a kernel of its own.
func (s Scope) depthwise(x *Node, f filter) *Node {
	return s.multiply(x, s.kernel(f, 1, channels(x)), func(x, kernel *Node) *Node { return f.convolve(x, kernel, channels(x)) })
}

// dense has no bias, since batch norm follows.
func (s Scope) dense(x *Node, out int) *Node {
	return s.multiply(x, s.weight("weight", uniform(channels(x)), channels(x), out), graph.DotProduct)
}

// Linear is a dense layer with a bias, in float32.
func (s Scope) Linear(x *Node, out int) *Node {
	draw := uniform(channels(x))
	y := graph.DotProduct(x, s.weight("weight", draw, channels(x), out))
	return graph.Add(y, perChannel(s.weight("bias", draw, out), y))
}

// averagePool takes the mean over the spatial axes.
func averagePool(x *Node) *Node { return graph.ReduceMean(x, seq.From(1, x.Rank()-2)...) }
