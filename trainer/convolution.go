package trainer

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
)

// A filter is a convolution's shape along each spatial axis.
type filter struct {
	size    int
	strides []int
	pads    [][2]int
}

// centred is a filter of odd size that is padded by half of it.
func centred(size int, strides ...int) filter {
	return filter{size, strides, slices.Repeat([][2]int{{size / 2, size / 2}}, len(strides))}
}

// axes describes channels-last tensors and a kernel of (spatial axes…, in, out).
func (f filter) axes() compute.ConvolveAxesConfig {
	n := len(f.strides)
	return compute.ConvolveAxesConfig{
		InputSpatial: seq.From(1, n), InputChannels: n + 1,
		KernelSpatial: seq.UpTo(n), KernelInputChannels: n, KernelOutputChannels: n + 1,
		OutputSpatial: seq.From(1, n), OutputChannels: n + 1,
	}
}

// convolve is dense if groups is 1, and depthwise if it is the number of channels.
//
// It has its own gradients. GoMLX's gradient of x is off by one pixel for a
// kernel of even size, and it differentiates each group as a convolution by itself.
func (f filter) convolve(x, kernel *Node, groups int) *Node {
	if groups > 1 && x.Graph().Backend().Name() != "cpu" {
		return f.depthwiseByTaps(x, kernel)
	}
	y := graph.ConvGeneral(x, kernel, f.axes(), f.strides, f.pads, nil, nil, groups, 1)
	return withGradient(y, []*Node{x, kernel}, func(dy *Node) []*Node {
		return []*Node{f.toInput(x, kernel, dy, groups), f.toKernel(x, dy, groups)}
	})
}

// unread is how many of the padded x's last values along a spatial axis no window reaches.
func (f filter) unread(x *Node, axis int) int {
	return (x.Shape().Dimensions[axis+1] + f.pads[axis][0] + f.pads[axis][1] - f.size) % f.strides[axis]
}

// backPads is the padding with which dy, spread out by the strides, convolves to the shape of x.
func (f filter) backPads(x *Node) [][2]int {
	pads := make([][2]int, len(f.pads))
	for axis, pad := range f.pads {
		pads[axis] = [2]int{f.size - 1 - pad[0], f.size - 1 - pad[1] + f.unread(x, axis)}
	}
	return pads
}

// toInput convolves the spread-out dy with the reversed kernel.
func (f filter) toInput(x, kernel, dy *Node, groups int) *Node {
	axes := f.axes()
	if groups == 1 {
		axes.KernelInputChannels, axes.KernelOutputChannels = axes.KernelOutputChannels, axes.KernelInputChannels
	}
	return graph.ConvGeneral(dy, graph.Reverse(kernel, axes.KernelSpatial...), axes, nil, f.backPads(x), f.strides, nil, groups, 1)
}

// toKernel convolves x with dy, summing over the batch as if it were the channels.
func (f filter) toKernel(x, dy *Node, groups int) *Node {
	pads := make([][2]int, len(f.pads))
	for axis, pad := range f.pads {
		pads[axis] = [2]int{pad[0], pad[1] - f.unread(x, axis)}
	}
	axes, n := f.axes(), len(f.strides)
	axes.InputBatch, axes.InputChannels = n+1, 0
	axes.KernelSpatial, axes.KernelInputChannels = seq.From(1, n), 0
	axes.OutputSpatial, axes.OutputBatch = seq.UpTo(n), n
	return graph.ConvGeneral(x, dy, axes, nil, pads, nil, f.strides, 1, groups)
}
