package nn

import (
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

func (s Scope) kernel(f Filter, in, out int) *Node {
	dims := append(slices.Repeat([]int{f.Size}, len(f.Strides)), in, out)
	return s.Weight("weight", Uniform(array.Len(dims)/out), dims...)
}

// multiply applies op to x and the weights in the scope's precision.
func (s Scope) multiply(x, weights *Node, op func(x, weights *Node) *Node) *Node {
	y := op(graph.ConvertDType(x, s.products), graph.ConvertDType(weights, s.products))
	return graph.ConvertDType(y, dtypes.Float32)
}

// Conv is a convolution to out channels. It has no bias, since batch norm usually follows.
func (s Scope) Conv(x *Node, out int, f Filter) *Node {
	return s.multiply(x, s.kernel(f, Channels(x), out), func(x, kernel *Node) *Node { return f.convolve(x, kernel, 1) })
}

// Depthwise convolves each channel with a kernel of its own.
func (s Scope) Depthwise(x *Node, f Filter) *Node {
	return s.multiply(x, s.kernel(f, 1, Channels(x)), func(x, kernel *Node) *Node { return f.convolve(x, kernel, Channels(x)) })
}

// Dense is a fully connected layer. It has no bias, since batch norm usually follows.
func (s Scope) Dense(x *Node, out int) *Node {
	return s.multiply(x, s.Weight("weight", Uniform(Channels(x)), Channels(x), out), graph.DotProduct)
}

// Linear is a dense layer with a bias, in float32.
func (s Scope) Linear(x *Node, out int) *Node {
	draw := Uniform(Channels(x))
	y := graph.DotProduct(x, s.Weight("weight", draw, Channels(x), out))
	return graph.Add(y, PerChannel(s.Weight("bias", draw, out), y))
}

// AveragePool takes the mean over the spatial axes.
func AveragePool(x *Node) *Node { return graph.ReduceMean(x, seq.From(1, x.Rank()-2)...) }

// ConvBlock is a convolution, batch norm and an activation, in the scope of the given name.
func (s Scope) ConvBlock(name string, x *Node, out int, f Filter, act Activation) *Node {
	return s.In(name).BatchNorm(s.In(name).Conv(x, out, f), act)
}

// DenseBlock is a dense layer, batch norm and a ReLU, in the scope of the given name.
func (s Scope) DenseBlock(name string, x *Node, out int) *Node {
	return s.In(name).BatchNorm(s.In(name).Dense(x, out), ReLU)
}

// Upsample is a transposed convolution with a stride of 2, to images of the given shape.
func (s Scope) Upsample(y *Node, dims []int) *Node {
	f := Filter{Size: 4}
	for _, dim := range dims[:len(dims)-1] {
		f.Strides, f.Pads = append(f.Strides, 2), append(f.Pads, [2]int{1, 1 + dim%2})
	}
	// Half of the taps along each axis meet a value.
	inputs := Channels(y) << len(f.Strides)
	kernel := s.Weight("weight", Uniform(inputs), append(slices.Repeat([]int{f.Size}, len(f.Strides)), dims[len(dims)-1], Channels(y))...)
	return s.multiply(y, kernel, func(y, kernel *Node) *Node {
		x := f.toInput(graph.Zeros(y.Graph(), BatchShape(y.DType(), BatchSize(y), dims)), kernel, y, 1)
		return withGradient(x, []*Node{y, kernel}, func(dx *Node) []*Node {
			return []*Node{f.convolve(dx, kernel, 1), f.toKernel(dx, y, 1)}
		})
	})
}

// ScaledLinear is [Scope.Linear] at factor times the learning rate. Adam moves a
// weight equally far whatever its gradient's scale, so weights that are stored
// divided by the factor move that many times as far.
func (s Scope) ScaledLinear(x *Node, out int, factor float64) *Node {
	draw := func(r *rand.Rand) float32 { return Uniform(Channels(x))(r) / float32(factor) }
	y := graph.DotProduct(x, s.Weight("weight", draw, Channels(x), out))
	return graph.MulScalar(graph.Add(y, PerChannel(s.Weight("bias", draw, out), y)), factor)
}
