package uses

import (
	"context"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/stages/gallery"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/attribution"
)

// camLayer is the layer of one side that Grad-CAM draws.
func (s *compare) camLayer(side int, spec arch.Spec) (arch.Layer, error) {
	layers, preferred, err := attribution.CAMLayers(spec)
	if err != nil || s.CAMLayer == nil {
		return preferred, err
	}
	return training.FindLayer("cam_layer", layers, s.CAMLayer[min(side, len(s.CAMLayer)-1)])
}

// drawGradCAM shows, for each network, where its R* with the target comes from: by itself, and given the other.
func (s *compare) drawGradCAM(ctx context.Context, c *comparison, path string) error {
	sample := seq.Spread(len(c.rows), attribution.MaxDependenceRows)
	rows := seq.Pick(c.rows, sample)
	e := attribution.Dependence{Device: c.device, Images: images.Take(c.ImageSet, rows), Shown: seq.Spread(len(rows), gallery.Size)}
	g, err := gallery.New(c.ImageSet, seq.Pick(rows, e.Shown))
	if err != nil {
		return err
	}
	if err := g.AddMean(c.ImageSet, rows); err != nil {
		return err
	}
	sampled := func(variable int) []float32 {
		return analysis.ToFloat32(analysis.TakeRows(c.variables[variable], sample))
	}
	page := g.Sheet()
	for side, n := range c.sides {
		if e.Layer, err = s.camLayer(side, n.Spec); err != nil {
			return err
		}
		alone, given, err := e.Maps(ctx, &n.Network, sampled(n.features()), sampled(len(c.variables)-1), sampled(c.sides[1-side].features()))
		if err != nil {
			return err
		}
		// An image's two maps have one scale, so that what the other network accounts for goes dark.
		name, peaks := networkSettings[side], make([]float32, len(alone))
		for i := range peaks {
			peaks[i] = max(sheet.Peak(alone[i]), sheet.Peak(given[i]))
		}
		page.Rows = append(page.Rows, g.Overlays(name, alone, peaks), g.Overlays(name+" given "+networkSettings[1-side], given, peaks))
	}
	return page.Write(path)
}
