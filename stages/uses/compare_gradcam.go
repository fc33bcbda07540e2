package uses

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/gallery"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/attribution"
)

const captionDigits = 4

// camLayer is the layer of one side that Grad-CAM draws.
func (s *compare) camLayer(side int, spec arch.Spec) (arch.Layer, error) {
	layers, preferred, err := attribution.CAMLayers(spec)
	if err != nil || s.CAMLayer == nil {
		return preferred, err
	}
	return training.FindLayer("cam_layer", layers, s.CAMLayer[min(side, len(s.CAMLayer)-1)])
}

// Export implements [pipeline.Exporter]. The picture names the stages, which nothing in the store may do.
func (*compare) Export(_ context.Context, a *pipeline.Artifact, dir string) error {
	page, drawn, err := artifact.Comparison{Input: a.Input()}.GradCAM()
	if !drawn || err != nil {
		return err
	}
	return page.Write(filepath.Join(dir, artifact.GradCAMPicture))
}

// drawGradCAM shows, for each network, where its R* with the target comes from: by itself, and given the other side.
func (s *compare) drawGradCAM(ctx context.Context, job *pipeline.Job, c *comparison) error {
	sample := seq.Spread(len(c.ids), attribution.MaxDependenceRows)
	rows := table.Lookup(seq.Pick(c.ids, sample), c.set.IDs)
	e := attribution.Dependence{Device: c.device, Images: images.Take(c.set, rows), Shown: seq.Spread(len(rows), gallery.Size)}
	g, err := gallery.New(c.set, seq.Pick(rows, e.Shown))
	if err != nil {
		return err
	}
	if err := g.AddMean(c.set, rows); err != nil {
		return err
	}
	sampled := func(variable int) []float32 {
		return analysis.ToFloat32(analysis.TakeRows(c.variables[variable], sample))
	}
	page, shown := g.Sheet(), seq.Pick(sample, e.Shown)
	page.Rows[0].Captions = c.truths(shown)
	for side, n := range c.sides {
		if n.Predictor == nil {
			continue
		}
		if e.Layer, err = s.camLayer(side, n.Spec); err != nil {
			return err
		}
		alone, given, err := e.Maps(ctx, &n.Network, sampled(n.features()), sampled(len(c.variables)-1), sampled(c.sides[1-side].features()))
		if err != nil {
			return err
		}
		// An image's two maps have one scale, so that what the other side accounts for goes dark.
		name, peaks := artifact.SideNames[side], make([]float32, len(alone))
		for i := range peaks {
			peaks[i] = max(sheet.Peak(alone[i]), sheet.Peak(given[i]))
		}
		own := g.Overlays(name, alone, peaks)
		own.Captions = c.predictions(job, side, shown)
		page.Rows = append(page.Rows, own, g.Overlays(name+" given "+artifact.SideNames[1-side], given, peaks))
	}
	return artifact.WriteGradCAM(job, page)
}

// truths has the trait's value in some of the compared rows.
func (c *comparison) truths(rows []int) (captions []string) {
	if c.trait == nil {
		return nil
	}
	for _, value := range c.trait.At(seq.Pick(c.ids, rows)) {
		captions = append(captions, "true: "+valueText(c.trait.Scale, value, captionDigits))
	}
	return captions
}

// predictions has what a network says of those rows. Outputs that have no names are given by number.
func (c *comparison) predictions(job *pipeline.Job, side int, rows []int) (captions []string) {
	n := c.sides[side]
	if c.trait != nil {
		assumeClasses(job, n.Predictor, networkSettings[side], c.trait.Classes)
	}
	outputs := analysis.TakeRows(c.variables[n.first+slices.Index(n.layers, arch.OutputLayer)], rows)
	predicted, _ := n.Target.Predict(analysis.ToFloat32(outputs))
	for i := range rows {
		if n.Target.Outputs() == n.Spec.Outputs {
			captions = append(captions, "says: "+valueText(n.Target, predicted[i], captionDigits))
		} else {
			captions = append(captions, fmt.Sprint("says: output ", floats.MaxIdx(outputs.RawRowView(i))))
		}
	}
	return captions
}
