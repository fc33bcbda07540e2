package stages

import (
	"cmp"
	"context"
	"errors"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/model"
)

var sharedKind = pipeline.Kind{
	Name: "shared", Version: 2, Settings: &shared{},
	Help: "Estimates Ẑ, the signal that two traits share, and says whether there is one. " +
		"It is fitted on the rows that its `cca` was fitted on.",
	Makes: []string{"shared"}, Exports: []string{sharedFile, verdictFile, model.File},
}

const (
	methodThreshold = "threshold"
	// paperThreshold is that of the paper's brain study.
	paperThreshold = 0.2
)

type shared struct {
	CCA       pipeline.Input `yaml:"cca" accepts:"cca" refer:"true" help:"the canonical pairs, from a stage that has a split"`
	Y1        pipeline.Input `yaml:"y1" accepts:"target" help:"the trait of the features a"`
	Y2        pipeline.Input `yaml:"y2" accepts:"target" help:"the trait of the features b"`
	Method    string         `yaml:"method" optional:"true" enum:"weighted,threshold" help:"weighted keeps each pair as far as both traits depend on it; threshold is the paper's, and the default only when a threshold is given"`
	Threshold *float64       `yaml:"threshold" optional:"true" min:"0" max:"1" help:"for the paper's method, the canonical correlation that a pair must exceed: 0.2 unless given"`
	adjustsVerdicts
}

func (s *shared) Check(*pipeline.Check) error {
	if s.Method == methodThreshold || s.Method == "" && s.Threshold != nil {
		s.Method, s.Threshold = methodThreshold, cmp.Or(s.Threshold, new(paperThreshold))
	} else {
		s.Method, s.Threshold = "weighted", nil
	}
	return checkHeldOut(&s.CCA)
}

func (s *shared) Memory() int64 {
	return pairedMemory(s.CCA.Artifact().Ref("a"), s.CCA.Artifact().Ref("b"))
}

func (s *shared) Run(ctx context.Context, job *pipeline.Job) error {
	var pairs ccaFit
	if err := s.CCA.Artifact().ReadJSON(ccaFitFile, &pairs); err != nil {
		return err
	}
	study, err := s.readStudy()
	if err != nil {
		return err
	}
	sample, err := study.sample(pairs.FitOn)
	if err != nil {
		return err
	}
	fit, err := s.fit(pairs.CCA, sample)
	if err != nil {
		return err
	}
	fit.Traits = [2]targetFit{study.traits[0].targetFit, study.traits[1].targetFit}
	z, outputs, err := fit.apply(ctx, study.features)
	if err != nil {
		return err
	}
	held := outputs.With(study.columns()...)
	dependence, err := study.dependenceP()
	if err != nil {
		return err
	}
	verdict, err := judge(fit.Traits, dependence, analysis.Pool{fit.fold(held)})
	if err != nil {
		return err
	}
	job.Summarize(append([]any{"components", fit.FromA.Outputs()}, verdict.summary("reason", verdict.Reason)...)...)
	return errors.Join(
		job.WriteJSON(sharedFitFile, fit),
		z.WriteParquet(job.Path(sharedFile)),
		held.WriteParquet(job.Path(sharedRowsFile)),
		verdict.table().WriteParquet(job.Path(verdictFile)),
	)
}

func (s *shared) fit(pairs analysis.CCA, sample analysis.Sample) (*sharedFit, error) {
	var estimate analysis.Shared
	var err error
	if s.Method == methodThreshold {
		estimate, err = analysis.FitThreshold(pairs, sample, *s.Threshold)
	} else {
		estimate, err = analysis.FitShared(pairs, sample)
	}
	if err != nil {
		return nil, err
	}
	fit, err := analysis.FitReadouts(estimate, sample)
	return &sharedFit{Format: sharedFormat, Fit: fit}, err
}
