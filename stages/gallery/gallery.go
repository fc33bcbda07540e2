// Package gallery draws a few of an artifact's images side by side, for a stage's picture.
package gallery

import (
	"image"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/stages/artifact"
)

// Size is the number of examples in a stage's picture.
const Size = 8

// A Gallery is a few of a set's images, to be drawn side by side.
type Gallery struct {
	*images.Floats
	sheet.View
	// Headings has a label for each image.
	Headings []string
}

// New loads the images of some rows.
func New(set *artifact.ImageSet, rows []int) (*Gallery, error) {
	loaded, err := images.Load(set, rows)
	if err != nil {
		return nil, err
	}
	const axial = 2
	view := sheet.View{Shape: set.Shape(), Low: images.Black, High: images.White, Across: axial}
	if set.Type() == images.Float32 {
		view.Low, view.High = sheet.Contrast(loaded.Values)
	}
	return &Gallery{loaded, view, seq.Pick(set.IDs, rows)}, nil
}

// AddMean appends the mean of some of a set's images.
func (g *Gallery) AddMean(set images.Set, rows []int) error {
	mean := images.NewRunningMean(array.Len(g.Dims))
	for _, row := range rows {
		image, err := images.Load(set, []int{row})
		if err != nil {
			return err
		}
		mean.Add(image.Values)
	}
	g.Values, g.Headings = append(g.Values, mean.Values()...), append(g.Headings, "mean")
	return nil
}

// Sheet has the images in its first row.
func (g *Gallery) Sheet() sheet.Sheet {
	return sheet.Sheet{Columns: g.Headings, Rows: []sheet.Row{g.Row("image", g.Floats)}}
}

// Row shows the images of another set in the same way.
func (g *Gallery) Row(label string, set *images.Floats) sheet.Row {
	return g.each(label, func(i int) image.Image { return g.Picture(set.Image(i)) })
}

// Overlays shows a heat map over each image, each up to its peak.
func (g *Gallery) Overlays(label string, maps [][]float32, peaks []float32) sheet.Row {
	return g.each(label, func(i int) image.Image { return g.Overlay(g.Image(i), maps[i], peaks[i]) })
}

func (g *Gallery) each(label string, picture func(i int) image.Image) sheet.Row {
	row := sheet.Row{Label: label}
	for i := range g.Len() {
		row.Pictures = append(row.Pictures, picture(i))
	}
	return row
}
