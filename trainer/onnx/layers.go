package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/trace"
)

// mainLayers is how many inner layers stand for a network where none is named.
const mainLayers = 10

// describe names the recording's layers. The names are those of its results.
func (c *conversion) describe(r *trace.Recording, names []string) (*arch.Imported, error) {
	im, p := &arch.Imported{Program: r.Program, UnitPixels: !c.in.AsSeen}, r.Program
	grids := map[string]bool{fmt.Sprint(c.in.Shape[:len(c.in.Shape)-1]): true}
	for _, op := range p {
		if op.Kind == trace.Conv || op.Kind == trace.MaxPool {
			grids[fmt.Sprint(op.Dims[1:len(op.Dims)-1])] = true
		}
	}
	layerOf := func(name string, op int) arch.ImportedLayer {
		return arch.ImportedLayer{Name: name, Op: op, Axes: c.pixelAxes(p[op].Dims, grids), Minor: true}
	}
	for i, op := range r.Results {
		if op < 0 {
			continue
		}
		layer := layerOf(names[i], op)
		if layer.Name == c.outputName() {
			im.Output = &layer
		}
		if layer.Name == arch.FeaturesLayer {
			im.Features = layer
		} else if layer.Name != arch.OutputLayer {
			im.Layers = append(im.Layers, layer)
		}
	}
	if im.Output == nil {
		return nil, fmt.Errorf("its output %q is not float32 values that depend on the image", c.outputName())
	}
	if im.Features.Name == "" {
		im.Features = layerOf(arch.FeaturesLayer, featuresOf(p, im.Output.Op))
	}
	if varying := p.Varying(); slices.ContainsFunc(p, func(op trace.Op) bool { return op.Kind == trace.Conv && varying[op.In[1]] }) {
		return nil, errors.New("dcid lacks the op Conv with a kernel that depends on the image")
	}
	needed := p.Needed(im.Features.Op, im.Output.Op)
	im.Layers = slices.DeleteFunc(im.Layers, func(l arch.ImportedLayer) bool { return !needed[l.Op] })
	markMain(im)
	return im, nil
}

// pixelAxes is the order that puts a value's channels last, or nil if it has no pixels. ONNX does
// not say which axes those are, so they are told by the grids that convolutions have made.
func (c *conversion) pixelAxes(dims []int, grids map[string]bool) []int {
	rank := len(dims)
	if rank != len(c.in.Shape)+1 || dims[0] != 1 {
		return nil
	}
	first, last := grids[fmt.Sprint(dims[2:])], grids[fmt.Sprint(dims[1:rank-1])]
	switch {
	case first && (!last || !c.channelsLast()):
		return channelsLast(rank)
	case last:
		return seq.UpTo(rank)
	}
	return nil
}

func isProduct(op trace.Op) bool { return op.Kind == trace.Conv || op.Kind == trace.MatMul }

// bottlenecks marks the ops through which all of the image passes on its way to a result.
func bottlenecks(p trace.Program, result int) []bool {
	marks, varying, needed, earliest := make([]bool, len(p)), p.Varying(), p.Needed(result), result
	for i, op := range slices.Backward(p) {
		if !needed[i] || !varying[i] {
			continue
		}
		marks[i] = earliest >= i
		for _, in := range op.In {
			if varying[in] {
				earliest = min(earliest, in)
			}
		}
	}
	return marks
}

// featuresOf is the vector that the last dense layer reads, or else the output itself.
func featuresOf(p trace.Program, output int) int {
	needed, varying, whole := p.Needed(output), p.Varying(), bottlenecks(p, output)
	for i, op := range slices.Backward(p) {
		if !needed[i] || !varying[i] || !isProduct(op) {
			continue
		}
		if in := op.In[0]; whole[in] && p[in].Size() == p[in].Dims[len(p[in].Dims)-1] {
			return in
		}
		break
	}
	return output
}

// markMain picks the ends of the network's blocks, spread evenly over its depth. A block ends
// at the last bottleneck before the next product, or before its values change shape.
func markMain(im *arch.Imported) {
	p, whole := im.Program, bottlenecks(im.Program, im.Features.Op)
	var ends []*arch.ImportedLayer
	previous := 0
	for i := range im.Layers {
		layer := &im.Layers[i]
		if !whole[layer.Op] || layer.Op < previous || layer.Op == im.Features.Op {
			continue
		}
		if slices.ContainsFunc(p[previous+1:layer.Op+1], isProduct) {
			ends = append(ends, layer)
		} else if last := len(ends) - 1; last >= 0 && slices.Equal(p[ends[last].Op].Dims, p[layer.Op].Dims) {
			ends[last] = layer
		}
		previous = layer.Op
	}
	count := min(mainLayers, len(ends))
	for i := range count {
		ends[i*(len(ends)-1)/max(1, count-1)].Minor = false
	}
}
