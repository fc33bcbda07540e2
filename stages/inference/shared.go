package inference

import (
	"cmp"
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/footprint"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
	"github.com/dcid/dcid/trainer/towers"
)

// Shared is the kind shared.
var Shared = pipeline.Kind{
	Name: "shared", Version: 5, Settings: &shared{}, Headings: artifact.VerdictHeadings,
	Help: "Estimates Ẑ, the signal that two traits share, and says whether there is one and whether the data determine it. " +
		"It is fitted on the rows that its `cca` was fitted on. Where the features leave Ẑ in doubt, it also learns from the images of the training and validation rows.",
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
	Method    string          `yaml:"method" optional:"true" enum:"weighted,threshold" help:"weighted is dcid's estimator; threshold is the paper's, and the default only when a threshold is given"`
	Threshold *float64        `yaml:"threshold" optional:"true" min:"0" max:"1" help:"for the paper's method, the canonical correlation that a pair must exceed: 0.2 unless given"`
	Retrain   bool            `yaml:"retrain" default:"true" help:"where the features leave Ẑ in doubt and 2,000 rows have images, check and improve it by a second round of training"`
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
	bytes := artifact.AnalysisMemory(features[:]...)
	if s.Method == methodThreshold || !hasImages(s.CCA) {
		return bytes
	}
	set, err := imagesOf(s.CCA).Open()
	if err != nil { // The step itself reports it.
		return bytes
	}
	defer set.Close()
	var footprints, retraining int64
	if set.Len() >= analysis.FewestImages {
		footprints = footprint.Memory(set.Len())
	}
	if s.Retrain && set.Len() >= towers.FewestRows {
		retraining, _ = towers.Memory(set)
	}
	return bytes + max(footprints, retraining)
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
	fit, readings, err := s.fit(ctx, job, pairs, study)
	if err != nil {
		return err
	}
	fit.Traits = [2]artifact.Scale{study.traits[0].Scale, study.traits[1].Scale}
	for side, target := range study.targets {
		if fit.Rules[side], err = target.Rule(); err != nil {
			return err
		}
	}
	rows, err := study.apply(ctx, fit, readings)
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
	row := artifact.NewVerdict(verdict, fit.Traits).Identifying(analysis.Pool{fold}.ScoreSurrogates(verdict, analysis.DefaultTolerance))
	job.Summarize(row.Summary("components", fit.FromA.Outputs())...)
	return errors.Join(fit.Write(job, rows), tested.Write(job), artifact.VerdictFile.Write(job, row))
}

// fit gives the estimate, and its readings for all rows if it has any.
func (s *shared) fit(ctx context.Context, job *pipeline.Job, pairs *artifact.PairsFit, study *traitStudy) (*artifact.SharedFit, *mat.Dense, error) {
	sample, ids, err := study.sample(pairs.FitOn)
	if err != nil {
		return nil, nil, err
	}
	if s.Method == methodThreshold {
		fit, err := analysis.FitThreshold(pairs.CCA, sample, *s.Threshold)
		return &artifact.SharedFit{Fit: fit}, nil, err
	}
	images := &imageStudy{traitStudy: study, job: job, pairs: s.CCA}
	defer images.close()
	var access analysis.Images
	if hasImages(s.CCA) {
		access.Sample = func() (analysis.ImageSample, error) { return images.imageSample(ctx) }
	}
	if hasImages(s.CCA) && s.Retrain {
		access.Retrain = func(correlation float64) ([]int, *mat.Dense, error) { return images.retrain(ctx, ids, correlation) }
	}
	fit, err := analysis.FitShared(pairs.CCA, sample, access)
	if err != nil {
		return nil, nil, err
	}
	if err := images.keep(fit); err != nil {
		return nil, nil, err
	}
	readings, err := images.read(ctx, study.features.IDs)
	return &artifact.SharedFit{Fit: fit}, readings, err
}
