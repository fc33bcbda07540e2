package uses

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
)

// Redraw is the kind redraw.
var Redraw = pipeline.Kind{
	Name: "redraw", Version: 1, Settings: &redraw{},
	Help: "Draws images again with a trained disentangle model, as they are and with one attribute changed at a time. " +
		"The array has an image, in float32 and in the data's units, for each row of the table.",
	Exports: []string{editsFile, editsArray, editsPicture}, Heavy: true,
}

const (
	editsFile  = "edits.parquet"
	editsArray = "edits.npy"
)

type redraw struct {
	Model artifact.Disentangler `yaml:"model" help:"the encoder and generator"`
	Data  artifact.Images       `yaml:"data" help:"the images, which need no labels and need not be those that it was trained on"`
	Set   map[string][]string   `yaml:"set" optional:"true" length:"1-32" help:"the values to give each attribute, such as {age: [50, 80], sex: F}; by default four of each"`
	IDs   []string              `yaml:"ids" optional:"true" length:"1-" help:"the images to draw"`
	Count int                   `yaml:"count" default:"8" min:"1" help:"without ids, the most images to draw, spread evenly over the data"`
}

func (s *redraw) Check(*pipeline.Check) error {
	return s.Model.CheckImages("data", s.Data)
}

func (s *redraw) Run(ctx context.Context, job *pipeline.Job) error {
	stored, err := s.Model.Read(ctx)
	if err != nil {
		return err
	}
	model := &autoencoder{*stored}
	values, err := s.values(model)
	if err != nil {
		return err
	}
	set, err := s.Data.Open()
	if err != nil {
		return err
	}
	defer set.Close()
	if err := model.Spec.Takes(set.Shape()); err != nil {
		return pipeline.Errorf("data", "%v", err)
	}
	rows, err := s.rows(set)
	if err != nil {
		return err
	}
	device, err := training.OpenDevice(job)
	if err != nil {
		return err
	}
	defer device.Close()
	edits := model.edits(values)
	if err := writeEdited(ctx, job, device, model, images.Take(set, rows), edits); err != nil {
		return err
	}
	job.Summarize("images", len(rows), "edits", len(edits)-1)
	return errors.Join(editTable(seq.Pick(set.IDs, rows), edits).WriteParquet(job.Path(editsFile)),
		model.showEdits(ctx, device, set, rows, edits, job.Path(editsPicture)))
}

// values has those that the settings give to each of the model's attributes.
func (s *redraw) values(model *autoencoder) ([][]float64, error) {
	if len(s.Set) == 0 {
		return model.examples(), nil
	}
	var names []string
	for _, a := range model.Attributes {
		names = append(names, a.Label)
	}
	values := make([][]float64, len(names))
	for _, name := range slices.Sorted(maps.Keys(s.Set)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, pipeline.Unknown("set", "attribute", name, names)
		}
		for _, text := range s.Set[name] {
			value, err := parseValue(model.Attributes[i], text)
			if err != nil {
				return nil, err
			}
			values[i] = append(values[i], value)
		}
	}
	return values, nil
}

// parseValue reads a value in the attribute's own units, or finds a class's position.
func parseValue(a artifact.Attribute, text string) (float64, error) {
	if a.HasClasses() {
		if class := slices.Index(a.Classes, text); class >= 0 {
			return float64(class), nil
		}
		return 0, pipeline.Unknown("set", "class of "+a.Label+" called", text, a.Classes)
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, pipeline.Errorf("set", "%s takes numbers, and got %q", a.Label, text)
	}
	return value, nil
}

func (s *redraw) rows(set *artifact.ImageSet) ([]int, error) {
	if s.IDs == nil {
		return seq.Spread(set.Len(), s.Count), nil
	}
	return set.Find("ids", s.IDs)
}

// editTable names the rows of editsArray.
func editTable(ids []string, edits []edit) *table.Table {
	var names []string
	for _, e := range edits {
		names = append(names, slices.Repeat([]string{e.name}, len(ids))...)
	}
	return table.New(table.Text(table.ID, slices.Repeat(ids, len(edits))), table.Text("edit", names))
}

// writeEdited streams all images under the first edit into editsArray, then under the next.
func writeEdited(ctx context.Context, job *pipeline.Job, device *trainer.Device, model *autoencoder, set images.Set, edits []edit) error {
	file, err := os.Create(job.Path(editsArray))
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := npy.NewWriter(file, array.Float32, append([]int{len(edits) * set.Len()}, set.Shape()...)...)
	if err != nil {
		return err
	}
	progress := job.Progress(int64(len(edits)*set.Len()), "images")
	for _, e := range edits {
		for rows := range slices.Chunk(seq.UpTo(set.Len()), images.Holdable(set)) {
			drawn, err := model.redraw(ctx, device, images.Take(set, rows), e)
			if err != nil {
				return err
			}
			if set.Type() == images.Uint8 {
				for i, v := range drawn.Values {
					drawn.Values[i] = images.ToPixel(v)
				}
			}
			if _, err := w.Write(array.AsBytes(drawn.Values)); err != nil {
				return err
			}
			progress.Add(int64(len(rows)))
		}
	}
	return errors.Join(w.Close(), file.Close())
}
