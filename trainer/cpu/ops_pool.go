package cpu

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapeinference"
)

// poolGeometry ties a channels-last tensor to its pooled form. The arguments are for all axes.
func poolGeometry(x, y, window, strides []int, pads [][2]int) (geometry, error) {
	last := len(x) - 1
	if last < 2 || last > 4 || len(strides) != len(x) || window[0]*window[last] > 1 || x[0] != y[0] || x[last] != y[last] {
		return geometry{}, lacks("pooling other than over the pixels of images with their channels last")
	}
	g := geometry{x: gridOf(x), y: gridOf(y), kernel: spatial(window[1:last]), stride: spatial(strides[1:last])}
	if len(pads) > 0 {
		g.pad = convArgs{paddings: pads[1:last]}.lowPadding()
	}
	return g, nil
}

// ReduceWindow takes max pooling. Average pooling is a depthwise convolution.
func (f *function) ReduceWindow(operand compute.Value, by compute.ReduceOpType, window, strides, inputDilations, dilations []int, pads [][2]int) (compute.Value, error) {
	x := valueOf(operand)
	shape, err := shapeinference.ReduceWindow(x.shape, window, strides, inputDilations, dilations, pads)
	if err != nil {
		return nil, err
	}
	if by != compute.ReduceOpMax || !ones(slices.Concat(inputDilations, dilations)) {
		return nil, lacks("the op ReduceWindow, but for max pooling without dilation")
	}
	g, err := poolGeometry(x.dims(), shape.Dimensions, window, strides, pads)
	if err != nil {
		return nil, err
	}
	return f.routine(shape, func(fr *frame) func(*team) { return newPooler(fr, g).forward() }, x), nil
}

// SelectAndScatterMax is max pooling's gradient. Of equal values the first gets it, as in PyTorch.
func (f *function) SelectAndScatterMax(operand, source compute.Value, window, strides []int, pads [][2]int) (compute.Value, error) {
	x, dy := valueOf(operand), valueOf(source)
	shape, err := shapeinference.SelectAndScatter(x.shape, dy.shape, window, strides, pads)
	if err != nil {
		return nil, err
	}
	g, err := poolGeometry(x.dims(), dy.dims(), window, strides, pads)
	if err != nil {
		return nil, err
	}
	return f.routine(shape, func(fr *frame) func(*team) { return newPooler(fr, g).backward() }, x, dy), nil
}
