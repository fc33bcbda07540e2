package baselines

import (
	"cmp"
	"context"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// SharedThresholds is the kind shared_thresholds.
var SharedThresholds = pipeline.Kind{
	Name: "shared_thresholds", Version: 2, Settings: &sharedThresholds{},
	Help: "Gives the paper's Ẑ for each of several thresholds at once, for `icm` to score. " +
		"Each is that of `shared` with the same `threshold`, without its verdict and surrogates.",
	Makes:   []string{artifact.SortGrid},
	Exports: []string{artifact.ZFile},
}

type sharedThresholds struct {
	CCA artifact.Pairs `yaml:"cca" refer:"true" help:"the canonical pairs, from a stage that has a split"`
	thresholdGrid
	artifact.ExportsGrid
}

func (s *sharedThresholds) Check(c *pipeline.Check) error {
	return cmp.Or(s.CCA.CheckHeldOut("cca"), s.thresholdGrid.Check(c))
}

func (s *sharedThresholds) Run(_ context.Context, job *pipeline.Job) error {
	pairs, err := s.CCA.Read()
	if err != nil {
		return err
	}
	var grid []artifact.GridPoint
	for _, threshold := range s.Thresholds {
		grid = append(grid, artifact.GridPoint{Setting: describeSetting("threshold", threshold), Map: pairs.PairsAbove(threshold)})
	}
	return artifact.WriteGrid(job, s.CCA.Split(), grid)
}
