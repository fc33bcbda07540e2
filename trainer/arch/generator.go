package arch

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/nn"
)

// Generate decodes an image of the input's shape from each row of codes, by
// upsampling a coarse one four times.
func (spec Spec) Generate(s nn.Scope, codes *nn.Node) *nn.Node {
	widths := []int{spec.Scaled(64), spec.Scaled(64), spec.Scaled(32), spec.Scaled(16)}
	// The image's shape comes last, and each one before it has half the pixels along every axis.
	dims := [][]int{spec.Input}
	for _, width := range slices.Backward(widths) {
		var coarser []int
		for _, dim := range dims[0][:len(spec.Input)-1] {
			coarser = append(coarser, (dim+1)/2)
		}
		dims = slices.Insert(dims, 0, append(coarser, width))
	}
	x := s.DenseBlock("dense", codes, spec.Scaled(256))
	x = s.DenseBlock("coarse", x, array.Len(dims[0]))
	x = graph.Reshape(x, append([]int{nn.BatchSize(x)}, dims[0]...)...)
	for i, finer := range dims[1:len(widths)] {
		unit := s.In(fmt.Sprint("double", i+1))
		x = unit.BatchNorm(unit.Upsample(x, finer), nn.ReLU)
	}
	last := s.In("image")
	x = last.Upsample(x, spec.Input)
	return graph.Add(x, nn.PerChannel(last.Weight("bias", nn.Constant(0), nn.Channels(x)), x))
}
