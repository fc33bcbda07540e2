package trainer

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
)

// resnet is the smallest of the residual networks that He, Zhang, Ren and Sun
// made for CIFAR-10: a stem and three blocks. For an image that is longer than
// CIFAR's 32 pixels, the stem has a stride of 2.
func resnet(s Scope, x *Node, spec Spec) *Node {
	stride := 1
	if slices.Max(spatialDims(x)) > 32 {
		stride = 2
	}
	x = s.mark("stem", s.unit("stem", x, spec.scaled(16), evenly(3, stride, x), relu))
	for i, out := range []int{16, 32, 64} {
		name := fmt.Sprint("stage", i+1)
		x = s.mark(name, s.In(name).residualBlock(x, spec.scaled(out), min(i+1, 2)))
	}
	return s.denseUnit("features", averagePool(x), spec.Features)
}

// evenly is a centred filter with one stride along every spatial axis of x.
func evenly(size, stride int, x *Node) filter {
	return centred(size, slices.Repeat([]int{stride}, x.Rank()-2)...)
}

func (s Scope) residualBlock(x *Node, out, stride int) *Node {
	y := s.unit("first", x, out, evenly(3, stride, x), relu)
	y = s.unit("second", y, out, evenly(3, 1, x), identity)
	if stride > 1 {
		x = s.unit("shortcut", x, out, evenly(1, stride, x), identity)
	}
	return relu.activate(graph.Add(x, y))
}
