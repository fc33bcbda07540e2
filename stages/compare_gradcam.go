package stages

import (
	"context"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer"
)

const (
	// mostDifferentiated bounds the rows of the statistic that Grad-CAM explains.
	mostDifferentiated = 1024
	// shortestCAM is the fewest pixels that make a useful map.
	shortestCAM = 8
)

// camLayer is the layer of one side that Grad-CAM draws.
func (s *compare) camLayer(side int, spec trainer.Spec) (trainer.Layer, error) {
	layers, err := spec.Layers()
	if err != nil {
		return trainer.Layer{}, err
	}
	layers = slices.DeleteFunc(layers, func(l trainer.Layer) bool { return len(l.Dims) == 1 })
	if s.CAMLayer != nil {
		return findLayer("cam_layer", layers, s.CAMLayer[min(side, len(s.CAMLayer)-1)])
	}
	for _, layer := range slices.Backward(layers) {
		if slices.Max(layer.Dims[:len(layer.Dims)-1]) >= shortestCAM {
			return layer, nil
		}
	}
	return layers[0], nil
}

// drawGradCAM shows, for each network, where its R* with the target comes from: by itself, and given the other.
func (s *compare) drawGradCAM(ctx context.Context, c *comparison, path string) error {
	sample := seq.Spread(len(c.rows), mostDifferentiated)
	rows := seq.Pick(c.rows, sample)
	e := explanation{device: c.device, set: images.Take(c.imageSet, rows), shown: seq.Spread(len(rows), shownImages)}
	g, err := newGallery(c.imageSet, seq.Pick(rows, e.shown))
	if err != nil {
		return err
	}
	if err := g.addMean(c.imageSet, rows); err != nil {
		return err
	}
	sampled := func(variable int) []float32 {
		return analysis.ToFloat32(analysis.TakeRows(c.variables[variable], sample))
	}
	page := g.sheet()
	for side, n := range c.sides {
		if e.layer, err = s.camLayer(side, n.Spec); err != nil {
			return err
		}
		alone, given, err := e.maps(ctx, &n.Network, sampled(n.features()), sampled(len(c.variables)-1), sampled(c.sides[1-side].features()))
		if err != nil {
			return err
		}
		// An image's two maps have one scale, so that what the other network accounts for goes dark.
		name, peaks := networkSettings[side], make([]float32, len(alone))
		for i := range peaks {
			peaks[i] = max(sheet.Peak(alone[i]), sheet.Peak(given[i]))
		}
		page.Rows = append(page.Rows, g.overlays(name, alone, peaks), g.overlays(name+" given "+networkSettings[1-side], given, peaks))
	}
	return page.Write(path)
}

// An explanation draws Grad-CAM maps of a statistic of all images in a set.
type explanation struct {
	device *trainer.Device
	set    images.Set
	shown  []int
	layer  trainer.Layer
}

// maps explains R* between a network's features x and y, by itself and given z.
// Each result has a map for every image that is shown, and then the mean map.
func (e explanation) maps(ctx context.Context, n *trainer.Network, x, y, z []float32) (alone, given [][]float32, err error) {
	// Distances see only how images differ, so a layer counts as far as it departs from its mean.
	usual := newMean(array.Len(e.layer.Dims))
	err = e.device.Extract(ctx, n, trainer.Tap{Layer: e.layer.Name}, e.set, seq.UpTo(e.set.Len()), func(values []float32) error {
		usual.add(values)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	var both [2][][]float32
	for i, z := range [][]float32{make([]float32, e.set.Len()), z} {
		gradient, err := e.device.SemiPartialGradient(e.set.Len(), x, y, z)
		if err != nil {
			return nil, nil, err
		}
		if both[i], err = e.gradCAM(ctx, n, usual.values(), gradient); err != nil {
			return nil, nil, err
		}
	}
	return both[0], both[1], nil
}

// gradCAM takes the statistic's gradient with respect to the features. Its maps have the images' size.
func (e explanation) gradCAM(ctx context.Context, n *trainer.Network, usual, gradient []float32) (maps [][]float32, err error) {
	pixels := array.Len(e.layer.Dims[:len(e.layer.Dims)-1])
	mean := newMean(pixels)
	readout, data := trainer.Readout{Network: n, Tap: trainer.Tap{Layer: trainer.FeaturesLayer}}, trainer.Data{Images: e.set}.With(gradient)
	err = e.device.GradCAM(ctx, readout, e.layer.Name, usual, data, seq.UpTo(e.set.Len()), func(values []float32) error {
		for coarse := range slices.Chunk(values, pixels) {
			if slices.Contains(e.shown, mean.rows) {
				maps = append(maps, n.Spec.Enlarge(e.layer, coarse))
			}
			mean.add(coarse)
		}
		return nil
	})
	return append(maps, n.Spec.Enlarge(e.layer, mean.values())), err
}
