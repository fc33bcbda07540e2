package nn

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
)

// Recorder names the backend that records a graph, and does not run it.
const Recorder = "recorder"

// A Filter is the geometry of a convolution.
type Filter struct {
	// Size is the kernel's length along every spatial axis.
	Size int
	// Strides and Pads have an entry for each spatial axis. A pad is the zeros before and after.
	Strides []int
	Pads    [][2]int
}

// Centred is a filter of odd size that is padded by half its size on each side.
func Centred(size int, strides ...int) Filter {
	return Filter{size, strides, slices.Repeat([][2]int{{size / 2, size / 2}}, len(strides))}
}

// Isotropic is a centred filter with one stride along every spatial axis of x.
func Isotropic(size, stride int, x *Node) Filter {
	return Centred(size, slices.Repeat([]int{stride}, x.Rank()-2)...)
}

// axes describes channels-last tensors and a kernel of (spatial axes…, in, out).
func (f Filter) axes() compute.ConvolveAxesConfig {
	n := len(f.Strides)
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
func (f Filter) convolve(x, kernel *Node, groups int) *Node {
	if backend := x.Graph().Backend().Name(); groups > 1 && backend != "cpu" && backend != Recorder {
		return f.depthwiseByTaps(x, kernel)
	}
	y := graph.ConvGeneral(x, kernel, f.axes(), f.Strides, f.Pads, nil, nil, groups, 1)
	return withGradient(y, []*Node{x, kernel}, func(dy *Node) []*Node {
		return []*Node{f.toInput(x, kernel, dy, groups), f.toKernel(x, dy, groups)}
	})
}

// unread is how many of the padded x's last values along a spatial axis no window reaches.
func (f Filter) unread(x *Node, axis int) int {
	return (x.Shape().Dimensions[axis+1] + f.Pads[axis][0] + f.Pads[axis][1] - f.Size) % f.Strides[axis]
}

// backPads is the padding with which dy, dilated by the strides, convolves to the shape of x.
func (f Filter) backPads(x *Node) [][2]int {
	pads := make([][2]int, len(f.Pads))
	for axis, pad := range f.Pads {
		pads[axis] = [2]int{f.Size - 1 - pad[0], f.Size - 1 - pad[1] + f.unread(x, axis)}
	}
	return pads
}

// toInput convolves the dilated dy with the reversed kernel.
func (f Filter) toInput(x, kernel, dy *Node, groups int) *Node {
	axes := f.axes()
	if groups == 1 {
		axes.KernelInputChannels, axes.KernelOutputChannels = axes.KernelOutputChannels, axes.KernelInputChannels
	}
	return graph.ConvGeneral(dy, graph.Reverse(kernel, axes.KernelSpatial...), axes, nil, f.backPads(x), f.Strides, nil, groups, 1)
}

// toKernel convolves x with dy, summing over the batch as if it were the channels.
func (f Filter) toKernel(x, dy *Node, groups int) *Node {
	pads := make([][2]int, len(f.Pads))
	for axis, pad := range f.Pads {
		pads[axis] = [2]int{pad[0], pad[1] - f.unread(x, axis)}
	}
	axes, n := f.axes(), len(f.Strides)
	axes.InputBatch, axes.InputChannels = n+1, 0
	axes.KernelSpatial, axes.KernelInputChannels = seq.From(1, n), 0
	axes.OutputSpatial, axes.OutputBatch = seq.UpTo(n), n
	return graph.ConvGeneral(x, dy, axes, nil, pads, nil, f.Strides, 1, groups)
}
