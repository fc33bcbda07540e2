package trainer

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"
)

// A model is an architecture: from a batch of images to their features.
type model struct {
	axes  int // of its images, without the channels
	build func(s Scope, x *Node, spec Spec) *Node
	// lead is where the middle of a convolution's first window lies in its input: 0 if that is padded by half a window.
	lead float64
}

var models = map[string]model{
	"encoder2d":   {axes: 2, build: encoder2d, lead: 1.5},
	"resnet2d":    {axes: 2, build: resnet},
	"cnn3d":       {axes: 3, build: cnn3d},
	"mobilenet3d": {axes: 3, build: mobilenet3d},
	"resnet3d":    {axes: 3, build: resnet},
}

// scaled applies the width to a number of channels.
func (spec Spec) scaled(channels int) int { return max(1, int(float64(channels)*spec.Width)) }

// unit is a convolution, batch norm and an activation.
func (s Scope) unit(name string, x *Node, out int, f filter, act activation) *Node {
	return s.In(name).norm(s.In(name).conv(x, out, f), act)
}

func (s Scope) denseUnit(name string, x *Node, out int) *Node {
	return s.In(name).norm(s.In(name).dense(x, out), relu)
}

// encoder2d is the network of the paper's Shapes3D benchmark. It pads only an
// axis that has become shorter than the kernel, which at 64×64 none does.
func encoder2d(s Scope, x *Node, spec Spec) *Node {
	const size = 4
	for i, out := range []int{32, 32, 64, 64} {
		f := filter{size: size, strides: []int{2, 2}}
		for _, dim := range spatialDims(x) {
			missing := max(0, size-dim)
			f.pads = append(f.pads, [2]int{missing / 2, missing - missing/2})
		}
		name := fmt.Sprint("conv", i+1)
		x = s.mark(name, s.unit(name, x, spec.scaled(out), f, relu))
	}
	x = graph.Reshape(x, rowCount(x), -1)
	x = s.mark("dense", s.denseUnit("dense", x, spec.scaled(256)))
	return s.denseUnit("features", x, spec.Features)
}

// cnn3d is a small network for small cohorts.
func cnn3d(s Scope, x *Node, spec Spec) *Node {
	for i, out := range []int{8, 16, 32, 32} {
		name := fmt.Sprint("conv", i+1)
		x = s.mark(name, s.unit(name, x, spec.scaled(out), centred(3, 2, 2, 2), relu))
	}
	return s.denseUnit("features", averagePool(x), spec.Features)
}

var pointwise = centred(1, 1, 1, 1)

// mobilenet3d is the 3D MobileNetV2 of the paper's MRI study.
func mobilenet3d(s Scope, x *Node, spec Spec) *Node {
	x = s.mark("stem", s.unit("stem", x, spec.scaled(32), centred(3, 1, 2, 2), relu6))
	for i, stage := range []struct{ expansion, channels, blocks, stride int }{
		{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1},
	} {
		name, stride := fmt.Sprint("stage", i+1), stage.stride
		for block := range stage.blocks {
			x = s.In(fmt.Sprint(name, ".", block+1)).invertedResidual(x, stage.expansion, spec.scaled(stage.channels), stride)
			stride = 1
		}
		s.mark(name, x)
	}
	return averagePool(s.unit("features", x, spec.Features, pointwise, relu6))
}

func (s Scope) invertedResidual(x *Node, expansion, out, stride int) *Node {
	y := x
	if expansion > 1 {
		y = s.unit("expand", y, expansion*channels(x), pointwise, relu6)
	}
	y = s.In("depthwise").norm(s.In("depthwise").depthwise(y, centred(3, stride, stride, stride)), relu6)
	y = s.unit("project", y, out, pointwise, identity)
	if stride == 1 && out == channels(x) {
		return graph.Add(x, y)
	}
	return y
}
