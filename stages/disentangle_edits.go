package stages

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/images"
	"github.com/dcid/dcid/trainer"
)

const (
	editsPicture = "edits.png"
	// shownEdits is the most values of one attribute in the picture.
	shownEdits = 4
)

// drawEdits shows held-out images, drawn again as they are and then with one attribute set to each of some values.
func (d *disentangled) drawEdits(ctx context.Context, path string) error {
	_, rows := d.lastPart()
	g, err := newGallery(d.imageSet, seq.Thin(rows, shownImages))
	if err != nil {
		return err
	}
	page := g.sheet()
	addRow := func(name string, labels []float32) error {
		drawn, err := d.apply(ctx, trainer.Data{Images: g.Floats}.With(slices.Repeat(labels, g.Len())), seq.UpTo(g.Len()), d.Redraw)
		if err == nil {
			page.Rows = append(page.Rows, g.row(name, &images.Floats{Dims: g.Dims, Values: drawn}))
		}
		return err
	}
	if err := addRow("drawn again", make([]float32, 2*len(d.attributes))); err != nil {
		return err
	}
	for i, a := range d.attributes {
		for _, value := range a.examples() {
			labels := make([]float32, 2*len(d.attributes))
			copy(labels[2*i:], a.label(value))
			if err := addRow(a.describe(value), labels); err != nil {
				return err
			}
		}
	}
	return page.Write(path)
}

// examples are a few values from all along the labels.
func (a attribute) examples() []float64 {
	values := slices.Sorted(slices.Values(analysis.Take(a.values, a.taught)))
	if a.hasClasses() {
		values = slices.Compact(values)
	}
	var shown []float64
	for i := range shownEdits {
		shown = append(shown, values[(2*i+1)*len(values)/(2*shownEdits)])
	}
	return slices.Compact(shown)
}

func (a attribute) describe(value float64) string {
	if a.hasClasses() {
		return a.Label + " = " + a.Classes[int(value)]
	}
	return fmt.Sprintf("%s = %.3g", a.Label, value)
}
