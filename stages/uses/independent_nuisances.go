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

// A nuisance is one variable that the features should be independent of.
type nuisance struct {
	name  string
	width int
	// values has a row for each image, with NaN for what is missing.
	values []float32
}

func (v nuisance) row(row int) []float32 { return v.values[row*v.width:][:v.width] }

func (v nuisance) rows(rows []int) (values []float32) {
	for _, row := range rows {
		values = append(values, v.row(row)...)
	}
	return values
}

func (s *trainIndependent) readNuisances(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples) ([]nuisance, error) {
	if network, ok := artifact.As[artifact.Network](&s.Against); ok {
		other, err := network.ReadFor(ctx, e.ImageSet)
		if err != nil {
			return nil, err
		}
		values, err := training.LayerValues(ctx, device, &other.Network, s.tap(), e.ImageSet, seq.UpTo(e.Len()), job.Progress(int64(e.Len()), "images"))
		return []nuisance{{"network", len(values) / e.Len(), values}}, err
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
	v := nuisance{name, len(columns), make([]float32, e.Len()*len(columns))}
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
		complete.Data, widths = complete.Data.With(v.values), append(widths, v.width)
	}
	return complete, widths, checkPenalizable(complete, "against")
}
