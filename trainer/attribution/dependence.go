package attribution

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

const (
	// MaxDependenceRows bounds the images of a [Dependence], whose memory grows with their square.
	MaxDependenceRows = 1024
	// minCAMSide is the fewest pixels along an axis that make a useful map.
	minCAMSide = 8
)

// CAMLayers lists a network's layers that have pixels, and picks the default for
// Grad-CAM: the last main one that is large enough, or else the first.
func CAMLayers(spec arch.Spec) (layers []arch.Layer, preferred arch.Layer, err error) {
	if layers, err = spec.Layers(); err != nil {
		return nil, preferred, err
	}
	if layers = slices.DeleteFunc(layers, func(l arch.Layer) bool { return len(l.Dims) != len(spec.Input) }); len(layers) == 0 {
		return nil, preferred, fmt.Errorf("%s names no layer with pixels, which Grad-CAM needs; compare it without a `target`", spec.Model)
	}
	for _, layer := range slices.Backward(layers) {
		if !spec.IsMinor(layer) && slices.Max(layer.Dims[:len(layer.Dims)-1]) >= minCAMSide {
			return layers, layer, nil
		}
	}
	return layers, layers[max(0, slices.IndexFunc(layers, func(l arch.Layer) bool { return !spec.IsMinor(l) }))], nil
}

// A Dependence makes Grad-CAM maps of a distance correlation over all images of a set.
type Dependence struct {
	Device *trainer.Device
	Images images.Set
	// Shown lists the images that get a map of their own.
	Shown []int
	Layer arch.Layer
}

// Maps explains R* between a network's features x and y, by itself and given z.
// Each result has a map for every image that is shown, and then the mean map.
func (e Dependence) Maps(ctx context.Context, n *arch.Network, x, y, z []float32) (alone, given [][]float32, err error) {
	// Distances depend only on differences between images, so the baseline is the layer's mean.
	baseline := images.NewRunningMean(array.Len(e.Layer.Dims))
	err = e.Device.Extract(ctx, n, arch.Tap{Layer: e.Layer.Name}, e.Images, seq.UpTo(e.Images.Len()), func(values []float32) error {
		baseline.Add(values)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	var both [2][][]float32
	for i, z := range [][]float32{make([]float32, e.Images.Len()), z} {
		gradient, err := SemiPartialGradient(e.Device, e.Images.Len(), x, y, z)
		if err != nil {
			return nil, nil, err
		}
		if both[i], err = e.gradCAM(ctx, n, baseline.Values(), gradient); err != nil {
			return nil, nil, err
		}
	}
	return both[0], both[1], nil
}

// gradCAM takes the statistic's gradient with respect to the features. Its maps have the images' size.
func (e Dependence) gradCAM(ctx context.Context, n *arch.Network, baseline, gradient []float32) (maps [][]float32, err error) {
	pixels := array.Len(e.Layer.Dims[:len(e.Layer.Dims)-1])
	mean := images.NewRunningMean(pixels)
	readout, data := Readout{Network: n, Tap: arch.Tap{Layer: arch.FeaturesLayer}}, trainer.Data{Images: e.Images}.With(gradient)
	err = readout.GradCAM(ctx, e.Device, e.Layer.Name, baseline, data, seq.UpTo(e.Images.Len()), func(values []float32) error {
		for coarse := range slices.Chunk(values, pixels) {
			if slices.Contains(e.Shown, mean.Rows) {
				maps = append(maps, n.Spec.Enlarge(e.Layer, coarse))
			}
			mean.Add(coarse)
		}
		return nil
	})
	return append(maps, n.Spec.Enlarge(e.Layer, mean.Values())), err
}
