package uses

import (
	"context"
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
)

// A nuisance is a column, or another network's layers, that a network should be independent of.
type nuisance struct {
	name string
	// widths has the number of values in each part, which has a penalty of its own. Only a network has several.
	widths []int
	// values has a row of the given width for each image, with NaN for what is missing.
	width  int
	values []float32
}

func (v nuisance) row(row int) []float32 { return v.values[row*v.width:][:v.width] }

// measured has the rows' values in the last part.
func (v nuisance) measured(rows []int) (values []float32) {
	for _, row := range rows {
		values = append(values, v.row(row)[v.width-v.widths[len(v.widths)-1]:]...)
	}
	return values
}

// trait is a column's nuisance as a number, or as the class whose centred indicator is positive.
func (v nuisance) trait(rows []int) (y artifact.Scale, values []float64) {
	if y.SD = 1; v.width > 1 {
		y.Classes = make([]string, v.width)
	}
	for _, row := range rows {
		value := float64(v.row(row)[0])
		if y.HasClasses() {
			value = float64(slices.Index(v.row(row), slices.Max(v.row(row))))
		}
		values = append(values, value)
	}
	return y, values
}

func (s *trainIndependent) readNuisances(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples) ([]nuisance, error) {
	if network, ok := artifact.As[artifact.Network](&s.Against); ok {
		other, err := network.ReadFor(ctx, e.ImageSet)
		if err != nil {
			return nil, err
		}
		v := nuisance{name: "network"}
		for _, tap := range s.frozen {
			width, err := other.Spec.Columns(tap)
			if err != nil {
				return nil, err
			}
			v.widths, v.width = append(v.widths, width), v.width+width
		}
		v.values = make([]float32, 0, e.Len()*v.width)
		progress := job.Progress(int64(e.Len()), "images")
		err = device.ExtractSeveral(ctx, &other.Network, s.frozen, e.ImageSet, seq.UpTo(e.Len()), func(values []float32) error {
			v.values = append(v.values, values...)
			progress.Add(int64(len(values) / v.width))
			return nil
		})
		return []nuisance{v}, err
	}
	against := artifact.Table{Input: &s.Against}
	if s.formulas == nil {
		t, err := against.ReadAll()
		if err != nil {
			return nil, err
		}
		v, err := nuisanceOf("features", t, e)
		return []nuisance{v}, err
	}
	var nuisances []nuisance
	for _, f := range s.formulas {
		t, err := expression.Evaluate("columns", against, []*formula.Formula{f}, seq.Pick(e.IDs, e.Parts[artifact.Train]))
		if err != nil {
			return nil, err
		}
		v, err := nuisanceOf(f.Name(), t, e)
		if err != nil {
			return nil, err
		}
		nuisances = append(nuisances, v)
	}
	return nuisances, nil
}

// nuisanceOf lines a table's columns up with the images. It centres them and
// scales them alike, which changes no distance correlation and lets float32 hold them.
func nuisanceOf(name string, t *table.Table, e *training.Examples) (nuisance, error) {
	if _, err := table.Common(e.IDs, t.IDs()); err != nil {
		return nuisance{}, pipeline.Errorf("against", "matching it with the images: %w", err)
	}
	columns := t.Take(table.Lookup(e.IDs, t.IDs())).Without(table.ID).Columns()
	means, widest := make([]float64, len(columns)), 0.0
	for k, c := range columns {
		mean, sd, varies := formula.Spread(slices.DeleteFunc(c.Take(e.Parts[artifact.Train]).Numbers(), math.IsNaN))
		if means[k] = mean; varies {
			widest = max(widest, sd)
		}
	}
	if widest == 0 {
		return nuisance{}, pipeline.Errorf("against", "%s does not vary over the training rows, so there is nothing to be independent of", name)
	}
	v := nuisance{name, []int{len(columns)}, len(columns), make([]float32, e.Len()*len(columns))}
	for k, c := range columns {
		for row, value := range c.Numbers() {
			v.row(row)[k] = float32((value - means[k]) / widest)
		}
	}
	return v, nil
}

// withNuisances is the examples that have every nuisance, with those after the target.
func withNuisances(job *pipeline.Job, e *training.Examples, nuisances []nuisance) (complete *training.Examples, widths []int, err error) {
	complete = new(*e)
	complete.Parts = map[string][]int{}
	lacks := func(row int) bool {
		return slices.ContainsFunc(nuisances, func(v nuisance) bool {
			return slices.ContainsFunc(v.row(row), func(x float32) bool { return math.IsNaN(float64(x)) })
		})
	}
	var left []int
	for _, part := range artifact.Parts {
		for _, row := range e.Parts[part] {
			if lacks(row) {
				left = append(left, row)
			} else {
				complete.Parts[part] = append(complete.Parts[part], row)
			}
		}
	}
	artifact.WarnLeftOut(job, seq.Pick(e.IDs, left), "no value of what the features should be independent of")
	for _, v := range nuisances {
		complete.Data, widths = complete.Data.With(v.values), append(widths, v.widths...)
	}
	return complete, widths, checkPenalizable(complete, "against")
}
