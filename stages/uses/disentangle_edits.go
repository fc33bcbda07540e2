package uses

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/gallery"
	"github.com/dcid/dcid/trainer"
)

const editsPicture = "edits.png"

// An edit is a way to draw an image again: with one attribute set to a value, or as it is.
type edit struct {
	name string
	// labels are a row's values for [losses.Disentangler.Redraw].
	labels []float32
}

// edits are the image as it is, and then each attribute at each of its values.
func (m *autoencoder) edits(values [][]float64) []edit {
	edits := []edit{{"drawn again", make([]float32, 2*len(m.Attributes))}}
	for i := range m.Attributes {
		for _, value := range values[i] {
			edits = append(edits, m.edit(i, value))
		}
	}
	return edits
}

// edit sets one of the attributes.
func (m *autoencoder) edit(attribute int, value float64) edit {
	a := m.Attributes[attribute]
	e := edit{describeValue(a, value), make([]float32, 2*len(m.Attributes))}
	copy(e.labels[2*attribute:], labelValues(a, value))
	return e
}

// examples has a few values of each attribute.
func (m *autoencoder) examples() (values [][]float64) {
	for _, a := range m.Attributes {
		values = append(values, a.Examples)
	}
	return values
}

// valueText is a class's name, or a number to so many digits.
func valueText(y artifact.Scale, value float64, digits int) string {
	if y.HasClasses() {
		return y.Classes[int(value)]
	}
	return fmt.Sprintf("%.*g", digits, value)
}

func describeValue(a artifact.Attribute, value float64) string {
	return a.Label + " = " + valueText(a.Scale, value, 6)
}

// redraw makes one edit to all of a set's images.
func (m *autoencoder) redraw(ctx context.Context, device *trainer.Device, set images.Set, e edit) (*images.Floats, error) {
	return m.redrawEach(ctx, device, set, slices.Repeat(e.labels, set.Len()))
}

// redrawEach takes the labels of an edit for each image.
func (m *autoencoder) redrawEach(ctx context.Context, device *trainer.Device, set images.Set, labels []float32) (*images.Floats, error) {
	drawn, err := m.apply(ctx, device, trainer.Data{Images: set}.With(labels), seq.UpTo(set.Len()), m.graphs().Redraw)
	return &images.Floats{Dims: set.Shape(), Values: drawn}, err
}

// showEdits writes a picture of some of the rows' images, with a line for each edit.
func (m *autoencoder) showEdits(ctx context.Context, device *trainer.Device, set *artifact.ImageSet, rows []int, edits []edit, path string) error {
	g, err := gallery.New(set, seq.Thin(rows, gallery.Size))
	if err != nil {
		return err
	}
	page := g.Sheet()
	for _, e := range edits {
		drawn, err := m.redraw(ctx, device, g.Floats, e)
		if err != nil {
			return err
		}
		page.Rows = append(page.Rows, g.Row(e.name, drawn))
	}
	return page.Write(path)
}
