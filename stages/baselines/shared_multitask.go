package baselines

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// SharedMultitask is the kind shared_multitask.
var SharedMultitask = pipeline.Kind{
	Name: "shared_multitask", Version: 2, Settings: &sharedMultitask{},
	Help: "Gives a multi-task baseline's Ẑ for each point of a grid, for `icm` to score. " +
		"Ẑ is the features whose weight, over its head's largest, reaches T for both traits. It is fitted on the validation rows.",
	Makes:   []string{artifact.SortGrid},
	Exports: []string{artifact.ZFile},
}

type sharedMultitask struct {
	Model  artifact.Multitask `yaml:"model" refer:"true" help:"a train_multitask or train_adversarial stage"`
	Method string             `yaml:"method" default:"heads" enum:"heads,mtfl" help:"heads takes the model's own features and heads; mtfl first learns new ones by convex multi-task feature learning"`
	Gammas []float64          `yaml:"gammas" optional:"true" min:"1e-8" max:"1e6" length:"1-100" help:"the penalties that mtfl tries: 10 from 0.0001 to 10 in equal ratios, unless given"`
	thresholdGrid
	Variance float64 `yaml:"variance" default:"0.999" above:"0" max:"1" help:"the share of the chosen features' variance that PCA keeps, as in the paper's code"`
	artifact.ExportsGrid
}

func (s *sharedMultitask) Check(c *pipeline.Check) error {
	if s.Method != "mtfl" && s.Gammas != nil {
		return pipeline.Errorf("gammas", "is a setting of `method: mtfl`; give that too, or leave it out")
	}
	if s.Method == "mtfl" && s.Gammas == nil {
		s.Gammas = floats.LogSpan(make([]float64, 10), 1e-4, 10)
	}
	s.Gammas = slices.Compact(slices.Sorted(slices.Values(s.Gammas)))
	return s.thresholdGrid.Check(c)
}

func (s *sharedMultitask) Run(_ context.Context, job *pipeline.Job) error {
	fit, err := s.Model.Read()
	if err != nil {
		return err
	}
	features, traits := fit.Sample()
	if s.Gammas == nil {
		grid, err := s.choose(analysis.Multitask{Features: analysis.Identity(len(fit.Heads[0])), Heads: fit.Heads}, features, "")
		if err != nil {
			return err
		}
		return artifact.WriteGrid(job, s.Model.Split(), grid)
	}
	var grid []artifact.GridPoint
	for _, gamma := range s.Gammas {
		learned, err := analysis.FitMTFL(features, traits, gamma)
		if err != nil {
			return err
		}
		points, err := s.choose(learned, features, describeSetting("gamma", gamma)+" ")
		if err != nil {
			return err
		}
		grid = append(grid, points...)
	}
	return artifact.WriteGrid(job, s.Model.Split(), grid)
}

// choose gives a point for each threshold, with a prefix before its setting.
func (s *sharedMultitask) choose(model analysis.Multitask, features *mat.Dense, prefix string) (grid []artifact.GridPoint, err error) {
	for _, threshold := range s.Thresholds {
		z, err := model.Shared(features, threshold, s.Variance)
		if err != nil {
			return nil, err
		}
		grid = append(grid, artifact.GridPoint{Setting: prefix + describeSetting("threshold", threshold), Map: z})
	}
	return grid, nil
}
