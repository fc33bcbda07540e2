package stages

import (
	"image"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

// shownImages is the number of examples in a stage's picture.
const shownImages = 8

// A gallery is a few of a set's images, to be drawn side by side.
type gallery struct {
	*images.Floats
	sheet.View
	headings []string
}

func newGallery(set *imageSet, rows []int) (*gallery, error) {
	loaded, err := images.Load(set, rows)
	if err != nil {
		return nil, err
	}
	const axial = 2
	view := sheet.View{Shape: set.Shape(), Low: -0.5, High: 0.5, Across: axial}
	if set.Type() == images.Float32 {
		view.Low, view.High = sheet.Contrast(loaded.Values)
	}
	return &gallery{loaded, view, seq.Pick(set.IDs, rows)}, nil
}

// addMean appends the mean of some of a set's images.
func (g *gallery) addMean(set images.Set, rows []int) error {
	mean := images.NewRunningMean(array.Len(g.Dims))
	for _, row := range rows {
		image, err := images.Load(set, []int{row})
		if err != nil {
			return err
		}
		mean.Add(image.Values)
	}
	g.Values, g.headings = append(g.Values, mean.Values()...), append(g.headings, "mean")
	return nil
}

// sheet has the images in its first row.
func (g *gallery) sheet() sheet.Sheet {
	return sheet.Sheet{Columns: g.headings, Rows: []sheet.Row{g.row("image", g.Floats)}}
}

// row shows the images of another set in the same way.
func (g *gallery) row(label string, set *images.Floats) sheet.Row {
	return g.each(label, func(i int) image.Image { return g.Picture(set.Image(i)) })
}

// overlays shows a heat map over each image, each up to its peak.
func (g *gallery) overlays(label string, maps [][]float32, peaks []float32) sheet.Row {
	return g.each(label, func(i int) image.Image { return g.Overlay(g.Image(i), maps[i], peaks[i]) })
}

func (g *gallery) each(label string, picture func(i int) image.Image) sheet.Row {
	row := sheet.Row{Label: label}
	for i := range g.Len() {
		row.Pictures = append(row.Pictures, picture(i))
	}
	return row
}
