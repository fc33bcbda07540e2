package stages

import (
	"context"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

var sharedSumKind = pipeline.Kind{
	Name: "shared_sum", Version: 1, Settings: &sharedSum{},
	Help:  "Takes the sum of two standardised traits as Ẑ, for `icm` to score. It needs no images, and so is the floor that a method must beat.",
	Makes: []string{"estimates"}, Exports: []string{sharedFile},
}

type sharedSum struct {
	Y1 pipeline.Input `yaml:"y1" accepts:"target" refer:"true" help:"the first trait"`
	Y2 pipeline.Input `yaml:"y2" accepts:"target" refer:"true" help:"the second trait"`
	exportsEstimates
}

func (s *sharedSum) Run(_ context.Context, job *pipeline.Job) error {
	_, y, err := readBothTraits(s.Y1.Artifact(), s.Y2.Artifact())
	if err != nil {
		return err
	}
	sum := analysis.Map{Center: []float64{y[0].Mean, y[1].Mean}, Weights: [][]float64{{1 / y[0].SD, 1 / y[1].SD}}}
	return writeGrid(job, []gridPoint{{Map: sum}})
}

// readBothTraits gives id, y1 and y2 for the rows that have both.
func readBothTraits(first, second *pipeline.Artifact) (both *table.Table, y [2]*storedTarget, err error) {
	settings := [2]string{"y1", "y2"}
	for i, a := range []*pipeline.Artifact{first, second} {
		if y[i], err = readNumericTrait(settings[i], a, first.Ref("split")); err != nil {
			return nil, y, err
		}
	}
	ids, err := table.Common(y[0].IDs, y[1].IDs)
	if err != nil {
		return nil, y, pipeline.Errorf("y2", "%w", err)
	}
	both = table.New(table.Text(table.ID, ids))
	for i, setting := range settings {
		both = both.With(table.Float64(setting, seq.Pick(y[i].Values, table.Lookup(ids, y[i].IDs))))
	}
	return both, y, nil
}
