package arch

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
)

// encoder2d is the network of the paper's Shapes3D benchmark. It pads only an axis that has become
// shorter than the kernel. So it is blind to the last 2 rows and columns at 64×64, and to 6 at 28×28.
func encoder2d(s nn.Scope, x *nn.Node, spec Spec) *nn.Node {
	return halvingEncoder(s, x, spec, false)
}

// cnn2d is encoder2d with each odd axis padded, so that it sees every pixel.
func cnn2d(s nn.Scope, x *nn.Node, spec Spec) *nn.Node {
	return halvingEncoder(s, x, spec, true)
}

func halvingEncoder(s nn.Scope, x *nn.Node, spec Spec, padOdd bool) *nn.Node {
	const size = 4
	for i, out := range []int{32, 32, 64, 64} {
		f := nn.Filter{Size: size, Strides: []int{2, 2}}
		for _, dim := range nn.SpatialDims(x) {
			missing := max(0, size-dim)
			if padOdd {
				missing = max(missing, dim%2)
			}
			f.Pads = append(f.Pads, [2]int{missing / 2, missing - missing/2})
		}
		name := fmt.Sprint("conv", i+1)
		x = s.Mark(name, s.ConvBlock(name, x, spec.Scaled(out), f, nn.ReLU))
	}
	x = nn.Flatten(x)
	x = s.Mark("dense", s.DenseBlock("dense", x, spec.Scaled(256)))
	return s.DenseBlock("features", x, spec.Features)
}

// cnn3d is a small network for small cohorts.
func cnn3d(s nn.Scope, x *nn.Node, spec Spec) *nn.Node {
	for i, out := range []int{8, 16, 32, 32} {
		name := fmt.Sprint("conv", i+1)
		x = s.Mark(name, s.ConvBlock(name, x, spec.Scaled(out), nn.Centred(3, 2, 2, 2), nn.ReLU))
	}
	return s.DenseBlock("features", nn.AveragePool(x), spec.Features)
}

var pointwise = nn.Centred(1, 1, 1, 1)

// mobilenet3d is the 3D MobileNetV2 of the paper's MRI study.
func mobilenet3d(s nn.Scope, x *nn.Node, spec Spec) *nn.Node {
	x = s.Mark("stem", s.ConvBlock("stem", x, spec.Scaled(32), nn.Centred(3, 1, 2, 2), nn.ReLU6))
	for i, stage := range []struct{ expansion, channels, blocks, stride int }{
		{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1},
	} {
		name, stride := fmt.Sprint("stage", i+1), stage.stride
		for block := range stage.blocks {
			x = invertedResidual(s.In(fmt.Sprint(name, ".", block+1)), x, stage.expansion, spec.Scaled(stage.channels), stride)
			stride = 1
		}
		s.Mark(name, x)
	}
	return nn.AveragePool(s.ConvBlock("features", x, spec.Features, pointwise, nn.ReLU6))
}

func invertedResidual(s nn.Scope, x *nn.Node, expansion, out, stride int) *nn.Node {
	y := x
	if expansion > 1 {
		y = s.ConvBlock("expand", y, expansion*nn.Channels(x), pointwise, nn.ReLU6)
	}
	y = s.In("depthwise").BatchNorm(s.In("depthwise").Depthwise(y, nn.Centred(3, stride, stride, stride)), nn.ReLU6)
	y = s.ConvBlock("project", y, out, pointwise, nn.Identity)
	if stride == 1 && out == nn.Channels(x) {
		return graph.Add(x, y)
	}
	return y
}

// Linear names the architecture whose features are linear in the voxels.
const Linear = "linear"

func linear(s nn.Scope, x *nn.Node, spec Spec) *nn.Node {
	return s.In("features").Linear(nn.Flatten(x), spec.Features)
}
