package arch

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
)

// resnet is the smallest of the residual networks that He, Zhang, Ren and Sun
// made for CIFAR-10: a stem and three blocks. For an image that is longer than
// CIFAR's 32 pixels, the stem has a stride of 2.
func resnet(s nn.Scope, x *nn.Node, spec Spec) *nn.Node {
	stride := 1
	if slices.Max(nn.SpatialDims(x)) > 32 {
		stride = 2
	}
	x = s.Mark("stem", s.ConvBlock("stem", x, spec.Scaled(16), nn.Isotropic(3, stride, x), nn.ReLU))
	for i, out := range []int{16, 32, 64} {
		name := fmt.Sprint("stage", i+1)
		x = s.Mark(name, residualBlock(s.In(name), x, spec.Scaled(out), min(i+1, 2)))
	}
	return s.DenseBlock("features", nn.AveragePool(x), spec.Features)
}

func residualBlock(s nn.Scope, x *nn.Node, out, stride int) *nn.Node {
	y := s.ConvBlock("first", x, out, nn.Isotropic(3, stride, x), nn.ReLU)
	y = s.ConvBlock("second", y, out, nn.Isotropic(3, 1, x), nn.Identity)
	if stride > 1 {
		x = s.ConvBlock("shortcut", x, out, nn.Isotropic(1, stride, x), nn.Identity)
	}
	return nn.ReLU.Apply(graph.Add(x, y))
}
