package cpu

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapeinference"
	"github.com/gomlx/compute/shapes"
)

// A direction is which of a convolution's three tensors is computed from the other two.
type direction int

const (
	toOutput  direction = iota // y from x and the weights
	toInput                    // x from y and the weights: the transposed convolution
	toWeights                  // the weights, as (depth, height, width, x channel, y channel), from x and y
)

// A convolution is the work of a product node.
type convolution struct {
	geometry
	direction direction
	// weights has the axes (depth, height, width, x channel, y channel). It is
	// a window on the node's second input, unless that is y.
	weights window
}

// convArgs is the arguments of ConvGeneral.
type convArgs struct {
	input, kernel                            value
	axes                                     compute.ConvolveAxesConfig
	strides, inputDilations, kernelDilations []int
	paddings                                 [][2]int
	channelGroups, batchGroups               int
	shape                                    shapes.Shape
}

// ConvGeneral takes dense and depthwise convolutions of one to three spatial
// axes, and the two forms in which their gradients are written.
func (f *function) ConvGeneral(input, kernel compute.Value, axes compute.ConvolveAxesConfig,
	strides []int, paddings [][2]int, inputDilations, kernelDilations []int, channelGroups, batchGroups int,
) (compute.Value, error) {
	c := convArgs{
		input: valueOf(input), kernel: valueOf(kernel), axes: axes, paddings: paddings,
		strides: strides, inputDilations: inputDilations, kernelDilations: kernelDilations,
		channelGroups: max(1, channelGroups), batchGroups: max(1, batchGroups),
	}
	var err error
	c.shape, err = shapeinference.ConvGeneral(c.input.shape, c.kernel.shape, axes,
		strides, paddings, inputDilations, kernelDilations, c.channelGroups, c.batchGroups)
	if err != nil {
		return nil, err
	}
	in, out := c.input.dims(), c.shape.Dimensions
	perChannel := func(groups, axis int) bool {
		return groups == 1 || groups == in[axis] && in[axis] == out[axes.OutputChannels]
	}
	switch {
	case len(in) > 5 || !c.input.dtype.IsFloat():
		return nil, lacks("the op ConvGeneral on %s", c.input.shape)
	case !perChannel(c.channelGroups, axes.InputChannels) || !perChannel(c.batchGroups, axes.InputBatch):
		return nil, lacks("the op ConvGeneral with groups of more than one channel")
	case axes.InputChannels == 0 && ones(strides) && ones(inputDilations) && c.channelGroups == 1:
		return f.weightsGradient(c), nil
	case !ones(kernelDilations) || c.batchGroups > 1 || !ones(strides) && !ones(inputDilations):
		return nil, lacks("the op ConvGeneral with these dilations and groups")
	}
	return f.convolve(c), nil
}

func ones(factors []int) bool {
	return !slices.ContainsFunc(factors, func(n int) bool { return n > 1 })
}

// order lists a first axis, the spatial ones and a last.
func order(first int, spatial []int, last int) []int {
	return slices.Concat([]int{first}, spatial, []int{last})
}

// arrange moves axis i of x to places[i].
func (f *function) arrange(x value, places []int) value {
	from := make([]int, len(places))
	for i, place := range places {
		from[place] = i
	}
	return f.permute(x, from...)
}

func (c convArgs) lowPadding() (low extent) {
	for i, pad := range c.paddings {
		low[len(low)-len(c.paddings)+i] = pad[0]
	}
	return low
}

// convolve adds a convolution or, if the input is dilated, a transposed one.
func (f *function) convolve(c convArgs) value {
	a := c.axes
	input := f.permute(c.input, order(a.InputBatch, a.InputSpatial, a.InputChannels)...)
	places := order(a.OutputBatch, a.OutputSpatial, a.OutputChannels)
	dims := whole(c.shape.Dimensions).permuted(places).dims
	under, weights := f.source(c.kernel)
	weights = weights.permuted(slices.Concat(a.KernelSpatial, []int{a.KernelInputChannels, a.KernelOutputChannels}))
	for len(weights.dims) < 5 {
		weights.dims, weights.strides = slices.Insert(weights.dims, 0, 1), slices.Insert(weights.strides, 0, 0)
	}
	conv := &convolution{weights: weights,
		x: gridOf(input.dims()), y: gridOf(dims), depthwise: c.channelGroups > 1,
		kernel: spatial(weights.dims[:3]), stride: spatial(c.strides), pad: c.lowPadding()}
	if !ones(c.inputDilations) {
		conv.direction, conv.x, conv.y, conv.stride = toInput, conv.y, conv.x, spatial(c.inputDilations)
		for axis := range 3 {
			conv.weights.reverse(axis)
			conv.pad[axis+1] = conv.kernel[axis+1] - 1 - conv.pad[axis+1]
		}
		if !conv.depthwise {
			conv.weights = conv.weights.permuted([]int{0, 1, 2, 4, 3})
		}
	}
	return f.arrange(f.product(conv, shapes.Make(c.shape.DType, dims...), input, under), places)
}

// weightsGradient adds a convolution of x by y in which batch and channels have changed roles.
func (f *function) weightsGradient(c convArgs) value {
	a := c.axes
	x := f.permute(c.input, order(a.InputChannels, a.InputSpatial, a.InputBatch)...)
	y := f.permute(c.kernel, order(a.KernelInputChannels, a.KernelSpatial, a.KernelOutputChannels)...)
	places := slices.Concat(a.OutputSpatial, []int{a.OutputBatch, a.OutputChannels})
	dims := whole(c.shape.Dimensions).permuted(places).dims
	conv := &convolution{direction: toWeights,
		x: gridOf(x.dims()), y: gridOf(y.dims()), depthwise: c.batchGroups > 1,
		kernel: spatial(dims[:len(dims)-2]), stride: spatial(c.kernelDilations), pad: c.lowPadding()}
	return f.arrange(f.product(conv, shapes.Make(c.shape.DType, dims...), x, y), places)
}

func (f *function) product(conv *convolution, shape shapes.Shape, a, b value) value {
	conv.flatten()
	if conv.direction != toWeights {
		return f.add(node{kind: product, conv: conv}, shape, a, b)
	}
	sums := f.add(node{kind: product, conv: conv}, shapes.Make(dtypes.Float32, shape.Dimensions...), a, b)
	return f.as(sums, shape.DType)
}

// DotGeneral takes a product without batch axes as a convolution of single pixels.
func (f *function) DotGeneral(lhs compute.Value, lhsSummed, lhsBatch []int,
	rhs compute.Value, rhsSummed, rhsBatch []int, config compute.DotGeneralConfig,
) (compute.Value, error) {
	a, b := valueOf(lhs), valueOf(rhs)
	shape, err := shapeinference.DotGeneral(a.shape, lhsSummed, lhsBatch, b.shape, rhsSummed, rhsBatch, config)
	if err != nil {
		return nil, err
	}
	if !a.dtype.IsFloat() {
		return nil, lacks("the op DotGeneral on integers")
	}
	if len(lhsBatch) > 0 {
		return f.stackedProducts(f.stack(a, lhsSummed, lhsBatch), f.stack(b, rhsSummed, rhsBatch), shape), nil
	}
	left, right := f.matrix(a, lhsSummed), f.matrix(b, rhsSummed)
	// A single row takes the path that it would among others, so that its sums are in the same order.
	if single := left.dims()[1] == 1 && !slices.Contains(lhsSummed, 0); !single && left.kind != strided && right.kind != strided {
		return f.innerProducts(left, right, shape), nil
	}
	left = f.permute(left, 1, 0)
	under, w := f.source(right)
	conv := &convolution{
		geometry: matrixGeometry(left.dims()[0], w.dims[0], w.dims[1]),
		weights:  window{w.offset, append([]int{1, 1, 1}, w.dims...), append([]int{0, 0, 0}, w.strides...)},
	}
	return f.product(conv, shape, left, under), nil
}

// matrix is x with a row for each index of the summed axes.
func (f *function) matrix(x value, summed []int) value {
	one := f.stack(x, summed, nil)
	return one.reshape(one.dims()[1:]...)
}

// innerProducts is aᵀb.
func (f *function) innerProducts(a, b value, shape shapes.Shape) value {
	conv := &convolution{direction: toWeights, geometry: matrixGeometry(a.dims()[0], a.dims()[1], b.dims()[1])}
	return f.product(conv, shape, a, b)
}

// transposedProduct turns (aᵀb)ᵀ, which is how GoMLX writes a dense layer's gradient, into bᵀa.
func (f *function) transposedProduct(x value, order []int) (value, bool) {
	if x.kind != product || x.conv.direction != toWeights || !slices.Equal(order, []int{1, 0}) {
		return value{}, false
	}
	rows, m, n := x.conv.x.extent[0], x.dims()[0], x.dims()[1]
	if x.conv.geometry != matrixGeometry(rows, m, n) {
		return value{}, false
	}
	a, b := value{node: x.inputs[0]}.reshape(rows, m), value{node: x.inputs[1]}.reshape(rows, n)
	return f.innerProducts(b, a, shapes.Make(x.dtype, n, m)), true
}
