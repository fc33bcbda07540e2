package stages

import (
	"cmp"
	"context"

	"github.com/dcid/dcid/pipeline"
)

var sharedThresholdsKind = pipeline.Kind{
	Name: "shared_thresholds", Version: 1, Settings: &sharedThresholds{},
	Help: "Gives the paper's Ẑ for each of several thresholds at once, for `icm` to score. " +
		"Each is that of `shared` with the same `threshold`, without its verdict and surrogates.",
	Makes: []string{"estimates"}, Exports: []string{sharedFile},
}

type sharedThresholds struct {
	CCA pipeline.Input `yaml:"cca" accepts:"cca" refer:"true" help:"the canonical pairs, from a stage that has a split"`
	thresholdGrid
	exportsEstimates
}

func (s *sharedThresholds) Check(c *pipeline.Check) error {
	return cmp.Or(checkHeldOut(&s.CCA), s.thresholdGrid.Check(c))
}

func (s *sharedThresholds) Run(_ context.Context, job *pipeline.Job) error {
	var pairs ccaFit
	if err := s.CCA.Artifact().ReadJSON(ccaFitFile, &pairs); err != nil {
		return err
	}
	var grid []gridPoint
	for _, threshold := range s.Thresholds {
		grid = append(grid, gridPoint{describeSetting("threshold", threshold), pairs.PairsAbove(threshold)})
	}
	return writeGrid(job, grid)
}
