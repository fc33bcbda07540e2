package nn

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
)

// The layers in this file are for networks from elsewhere, which bring their own weights.

// Given is a tensor whose values come with the network. Training changes it unless it is fixed.
func (s Scope) Given(name string, fixed bool, dims ...int) *Node {
	if fixed {
		return s.tensor(s.running, name, Constant(0), dims)
	}
	return s.Weight(name, Constant(0), dims...)
}

// MatMul multiplies two matrices, or two stacks of them, in the scope's precision.
func (s Scope) MatMul(a, b *Node) *Node {
	if a.Rank() == 2 {
		return s.multiply(a, b, graph.DotProduct)
	}
	return graph.DotGeneral(a, []int{2}, []int{0}, b, []int{1}, []int{0})
}

// Convolve is a convolution by any kernel of (spatial axes…, in, out), whose channels are in so many groups.
func (s Scope) Convolve(x, kernel *Node, strides, dilations []int, pads [][2]int, groups int) *Node {
	// A [Filter] is a cube without gaps, so any other kernel is filled up with zeros.
	f, reach := Filter{Strides: strides, Pads: slices.Clone(pads)}, make([]int, len(strides))
	for axis, dilation := range dilations {
		reach[axis] = (kernel.Shape().Dimensions[axis]-1)*dilation + 1
	}
	f.Size = slices.Max(reach)
	if slices.Min(reach) < f.Size || slices.Max(dilations) > 1 {
		zeros := make([]compute.PadAxis, kernel.Rank())
		for axis, dilation := range dilations {
			zeros[axis] = compute.PadAxis{End: f.Size - reach[axis], Interior: dilation - 1}
			f.Pads[axis][1] += zeros[axis].End
		}
		kernel = graph.Pad(kernel, graph.ScalarZero(s.graph, kernel.DType()), zeros...)
	}
	return s.multiply(x, kernel, func(x, kernel *Node) *Node {
		if groups == 1 || groups == Channels(x) && groups == Channels(kernel) {
			return f.convolve(x, kernel, groups)
		}
		parts, kernels := graph.Split(x, -1, groups), graph.Split(kernel, -1, groups)
		for i, part := range parts {
			parts[i] = f.convolve(part, kernels[i], 1)
		}
		return graph.Concatenate(parts, -1)
	})
}
