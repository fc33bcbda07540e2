package stages

import (
	"context"
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/formula"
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

func (s *trainIndependent) readNuisances(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) ([]nuisance, error) {
	a := s.Against.Artifact()
	if a.Is("network") {
		other, err := readNetwork(ctx, a)
		if err != nil {
			return nil, err
		}
		values, err := other.layerValues(ctx, device, s.tap(), e.imageSet, seq.UpTo(e.Len()), job.Progress(int64(e.Len()), "images"))
		return []nuisance{{"network", len(values) / e.Len(), values}}, err
	}
	if s.formulas == nil {
		t, err := table.ReadParquet(a.Path(featuresFile))
		if err != nil {
			return nil, err
		}
		v, err := nuisanceOf("features", t, e)
		return []nuisance{v}, err
	}
	var nuisances []nuisance
	for _, f := range s.formulas {
		t, err := evalExpressions("columns", a, []*formula.Formula{f}, seq.Pick(e.IDs, e.parts[partTrain]))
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
func nuisanceOf(name string, t *table.Table, e *examples) (nuisance, error) {
	if _, err := table.Common(e.IDs, t.IDs()); err != nil {
		return nuisance{}, pipeline.Errorf("against", "matching it with the images: %w", err)
	}
	columns := t.Take(table.Lookup(e.IDs, t.IDs())).Without(table.ID).Columns()
	means, widest := make([]float64, len(columns)), 0.0
	for k, c := range columns {
		mean, sd, varies := formula.Spread(slices.DeleteFunc(c.Take(e.parts[partTrain]).Numbers(), math.IsNaN))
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
func withNuisances(job *pipeline.Job, e *examples, nuisances []nuisance) (complete *examples, widths []int, err error) {
	complete = new(*e)
	complete.parts = map[string][]int{}
	lacks := func(row int) bool {
		return slices.ContainsFunc(nuisances, func(v nuisance) bool {
			return slices.ContainsFunc(v.row(row), func(x float32) bool { return math.IsNaN(float64(x)) })
		})
	}
	var left []int
	for _, part := range []string{partTrain, partValidation, partTest} {
		for _, row := range e.parts[part] {
			if lacks(row) {
				left = append(left, row)
			} else {
				complete.parts[part] = append(complete.parts[part], row)
			}
		}
	}
	warnLeftOut(job, seq.Pick(e.IDs, left), "no value of what the features should be independent of")
	for _, v := range nuisances {
		complete.data, widths = complete.data.With(v.values), append(widths, v.width)
	}
	return complete, widths, complete.checkPenalizable("against")
}
