package trainer

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/io/array"
)

// generator draws an image of the input's shape from each row of codes, by
// doubling a coarse one four times.
func generator(s Scope, codes *Node, spec Spec) *Node {
	widths := []int{spec.scaled(64), spec.scaled(64), spec.scaled(32), spec.scaled(16)}
	// The image's shape comes last, and each one before it has half the pixels along every axis.
	dims := [][]int{spec.Input}
	for _, width := range slices.Backward(widths) {
		var coarser []int
		for _, dim := range dims[0][:len(spec.Input)-1] {
			coarser = append(coarser, (dim+1)/2)
		}
		dims = slices.Insert(dims, 0, append(coarser, width))
	}
	x := s.denseUnit("dense", codes, spec.scaled(256))
	x = s.denseUnit("coarse", x, array.Len(dims[0]))
	x = graph.Reshape(x, append([]int{rowCount(x)}, dims[0]...)...)
	for i, finer := range dims[1:len(widths)] {
		unit := s.In(fmt.Sprint("double", i+1))
		x = unit.norm(unit.double(x, finer), relu)
	}
	last := s.In("image")
	x = last.double(x, spec.Input)
	return graph.Add(x, perChannel(last.weight("bias", always(0), channels(x)), x))
}

// double is a transposed convolution with a stride of 2, to images of the given shape.
func (s Scope) double(y *Node, dims []int) *Node {
	f := filter{size: 4}
	for _, dim := range dims[:len(dims)-1] {
		f.strides, f.pads = append(f.strides, 2), append(f.pads, [2]int{1, 1 + dim%2})
	}
	// Half of the taps along each axis meet a value.
	inputs := channels(y) << len(f.strides)
	kernel := s.weight("weight", uniform(inputs), append(slices.Repeat([]int{f.size}, len(f.strides)), dims[len(dims)-1], channels(y))...)
	return s.multiply(y, kernel, func(y, kernel *Node) *Node {
		x := f.toInput(graph.Zeros(y.Graph(), batchOf(y.DType(), rowCount(y), dims)), kernel, y, 1)
		return withGradient(x, []*Node{y, kernel}, func(dx *Node) []*Node {
			return []*Node{f.convolve(dx, kernel, 1), f.toKernel(dx, y, 1)}
		})
	})
}
