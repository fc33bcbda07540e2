package inference

import (
	"cmp"
	"context"
	"errors"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
)

// Shared is the kind shared.
var Shared = pipeline.Kind{
	Name: "shared", Version: 3, Settings: &shared{}, Headings: artifact.VerdictHeadings,
	Help: "Estimates Ẑ, the signal that two traits share, and says whether there is one. " +
		"It is fitted on the rows that its `cca` was fitted on.",
	Makes:   []string{artifact.SortShared},
	Exports: []string{artifact.ZFile, artifact.VerdictFile.Name, model.File},
}

const (
	methodThreshold = "threshold"
	// paperThreshold is that of the paper's brain study.
	paperThreshold = 0.2
)

type shared struct {
	CCA       artifact.Pairs  `yaml:"cca" refer:"true" help:"the canonical pairs, from a stage that has a split"`
	Y1        artifact.Target `yaml:"y1" help:"the trait of the features a"`
	Y2        artifact.Target `yaml:"y2" help:"the trait of the features b"`
	Method    string          `yaml:"method" optional:"true" enum:"weighted,threshold" help:"weighted keeps each pair as far as both traits depend on it; threshold is the paper's, and the default only when a threshold is given"`
	Threshold *float64        `yaml:"threshold" optional:"true" min:"0" max:"1" help:"for the paper's method, the canonical correlation that a pair must exceed: 0.2 unless given"`
	artifact.AdjustsVerdicts
}

func (s *shared) Check(c *pipeline.Check) error {
	if s.Method == methodThreshold || s.Method == "" && s.Threshold != nil {
		s.Method, s.Threshold = methodThreshold, cmp.Or(s.Threshold, new(paperThreshold))
	} else {
		s.Method, s.Threshold = "weighted", nil
	}
	return cmp.Or(s.CCA.CheckHeldOut("cca"), artifact.DescribeShared(c, [2]artifact.Target{s.Y1, s.Y2}, s.CCA.Split()))
}

func (s *shared) Memory() int64 {
	features := s.CCA.Features()
	return artifact.AnalysisMemory(features[:]...)
}

func (s *shared) Run(ctx context.Context, job *pipeline.Job) error {
	pairs, err := s.CCA.Read()
	if err != nil {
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
	fit.Traits = [2]artifact.Scale{study.traits[0].Scale, study.traits[1].Scale}
	for side, target := range study.targets {
		if fit.Rules[side], err = target.Rule(); err != nil {
			return err
		}
	}
	rows, err := study.apply(ctx, fit)
	if err != nil {
		return err
	}
	fold, err := fit.Fold(rows)
	if err != nil {
		return err
	}
	tested, err := artifact.ReadTestedTraits(study.targets, study.split)
	if err != nil {
		return err
	}
	verdict, err := tested.Judge(fit.Traits, analysis.Pool{fold})
	if err != nil {
		return err
	}
	row := artifact.NewVerdict(verdict, fit.Traits)
	job.Summarize(row.Summary("components", fit.FromA.Outputs())...)
	return errors.Join(fit.Write(job, rows), tested.Write(job), artifact.VerdictFile.Write(job, row))
}

func (s *shared) fit(pairs analysis.CCA, sample analysis.Sample) (*artifact.SharedFit, error) {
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
	return &artifact.SharedFit{Fit: fit}, err
}
