package baselines

import (
	"context"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// SharedSum is the kind shared_sum.
var SharedSum = pipeline.Kind{
	Name: "shared_sum", Version: 2, Settings: &sharedSum{},
	Help:    "Takes the sum of two standardised traits as Ẑ, for `icm` to score. It needs no images, and so is the floor that a method must beat.",
	Makes:   []string{artifact.SortGrid},
	Exports: []string{artifact.ZFile},
}

type sharedSum struct {
	Y1 artifact.Target `yaml:"y1" refer:"true" help:"the first trait"`
	Y2 artifact.Target `yaml:"y2" refer:"true" help:"the second trait"`
	artifact.ExportsGrid
}

func (s *sharedSum) Run(_ context.Context, job *pipeline.Job) error {
	y, err := artifact.ReadNumericTraits([2]artifact.Target{s.Y1, s.Y2}, s.Y1.Split())
	if err != nil {
		return err
	}
	sum := analysis.Map{Center: []float64{y[0].Mean, y[1].Mean}, Weights: [][]float64{{1 / y[0].SD, 1 / y[1].SD}}}
	return artifact.WriteGrid(job, s.Y1.Split(), []artifact.GridPoint{{Map: sum}})
}
