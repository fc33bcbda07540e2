package inference

import (
	"context"
	"errors"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/subjects"
)

// CCA is the kind cca.
var CCA = pipeline.Kind{
	Name: "cca", Version: 3, Settings: &cca{},
	Help: "Finds the pairs of directions along which two sets of features correlate most. " +
		"Judge them by the column `test`, which is from the test rows, or cross-validated when there is no split.",
	Makes:   []string{artifact.SortPairs},
	Exports: []string{artifact.PairsFile.Name},
}

type cca struct {
	A        artifact.Features `yaml:"a" refer:"true" help:"the first trait's features"`
	B        artifact.Features `yaml:"b" refer:"true" help:"the second trait's features"`
	Split    artifact.Split    `yaml:"split" refer:"true" optional:"true" help:"says which rows are fitted on and which are scored; without it all are fitted on"`
	FitOn    string            `yaml:"fit_on" default:"auto" enum:"auto,train,validation" help:"the rows to fit on; auto takes the validation rows if there are 1,000 and 50 for each feature, and else the training rows; of a network that has memorised those it takes their out-of-fold features and the validation rows"`
	Variance float64           `yaml:"variance" default:"1" above:"0" max:"1" help:"the share of each side's variance that PCA keeps first; the paper's code keeps 0.999"`
	Ridge    *float64          `yaml:"ridge" optional:"true" min:"0" max:"1e6" help:"added to each side's covariance, in units of a feature's mean variance; unless given, features ÷ rows − 0.01, and not below 0"`
}

func (s *cca) Check(*pipeline.Check) error {
	if s.FitOn != "auto" && !s.Split.Given() {
		return pipeline.Errorf("fit_on", "there are no %s rows without a `split`; give one", s.FitOn)
	}
	return s.Split.CheckHas("fit_on", s.FitOn)
}

func (s *cca) Memory() int64 { return artifact.AnalysisMemory(s.A, s.B) }

func (s *cca) Run(_ context.Context, job *pipeline.Job) error {
	features, err := artifact.ReadPaired([2]artifact.Features{s.A, s.B})
	if err != nil {
		return err
	}
	artifact.WarnLeftOut(job, features.Unpaired, "features on one side only")
	width := max(len(features.A.Columns()), len(features.B.Columns())) - 1
	var fit artifact.PairsFit
	fitRows, testRows, err := s.chooseRows(job, features, width, &fit)
	if err != nil {
		return err
	}
	a, b, err := features.FitMatrices(fitRows)
	if err != nil {
		return err
	}
	options := analysis.CCAOptions{Variance: s.Variance}
	if s.Ridge != nil {
		options.Ridge = *s.Ridge
	} else {
		options.Ridge = analysis.AutoRidge(a, b)
	}
	if fit.CCA, err = analysis.FitCCA(a, b, options); err != nil {
		return err
	}
	if len(fit.Correlations) == 0 {
		job.Warnf("the features of one side are constant on the %d fitted rows, so there are no canonical pairs", len(fitRows))
	}

	var test []float64
	if !s.Split.Given() {
		if test, err = crossValidate(job, features, options); err != nil {
			return err
		}
	} else if len(testRows) >= analysis.FewestHeldOut {
		if a, b, err = features.Matrices(testRows); err != nil {
			return err
		}
		test = fit.Correlate(a, b)
	}
	// Only held-out correlations are printed: those of the fitted rows are high even for noise.
	const printed = 5
	rows := fit.Rows(test)
	for _, row := range rows[:min(len(rows), printed)] {
		job.Summarize("component", row.Component, "test", row.Test)
	}
	return errors.Join(artifact.Learn(job, seq.Pick(features.IDs, fitRows)), fit.Write(job, rows))
}

// crossValidate uses one row of each subject that no network has learned from.
func crossValidate(job *pipeline.Job, features *artifact.PairedFeatures, options analysis.CCAOptions) ([]float64, error) {
	ids := features.IDs
	groups, _ := analysis.Number(partition.Link(ids, subjects.InIDs(features.A)...))
	learned, err := artifact.Learned(job, ids, groups)
	if err != nil {
		return nil, err
	}
	rows, err := artifact.HeldOut(job, "a", ids, firstOfEach(groups), learned)
	if err != nil {
		return nil, err
	}
	a, b, err := features.Matrices(rows)
	if err != nil {
		return nil, err
	}
	return analysis.CrossValidateCCA(a, b, options), nil
}

func (s *cca) chooseRows(job *pipeline.Job, features *artifact.PairedFeatures, width int, fit *artifact.PairsFit) (fitRows, testRows []int, err error) {
	ids := features.IDs
	if !s.Split.Given() {
		return seq.UpTo(len(ids)), nil, nil
	}
	parts, err := s.Split.Read()
	if err != nil {
		return nil, nil, err
	}
	if _, err := table.Common(ids, parts.IDs); err != nil {
		return nil, nil, pipeline.Errorf("split", "%w", err)
	}
	artifact.WarnLeftOut(job, artifact.IDsMissing(ids, parts.IDs), "no place in the split")
	if fit.FitOn = s.FitOn; s.FitOn == "auto" {
		fit.FitOn = autoRows(job, features, parts, width)
	}
	if fitRows = features.FitRows(parts, fit.FitOn); len(fitRows) < analysis.FewestHeldOut {
		return nil, nil, pipeline.Errorf("fit_on", "the split has %d %s rows with features, and CCA needs %d; give that part a larger share",
			len(fitRows), fit.FitOn, analysis.FewestHeldOut)
	}
	return fitRows, parts.RowsIn(artifact.Test, ids), nil
}

// autoRows chooses what to fit on, for features of the given width.
func autoRows(job *pipeline.Job, features *artifact.PairedFeatures, parts *artifact.Partition, width int) string {
	// Unmemorised rows serve if they are so many, or such a share of the rows that are not test rows.
	const enough, enoughShare = 400, 0.25
	train, validation := parts.RowsIn(artifact.Train, features.IDs), parts.RowsIn(artifact.Validation, features.IDs)
	unmemorized := len(features.FitRows(parts, artifact.Unmemorized))
	switch {
	case len(validation) >= max(1000, 50*width):
		return artifact.Validation
	case !features.HasMemorized():
		return artifact.Train
	case unmemorized >= max(analysis.FewestHeldOut, min(enough, int(enoughShare*float64(len(train)+len(validation))))):
		return artifact.Unmemorized
	}
	job.Warnf("it is fitted on rows that the networks were trained on, since only %d others can be used, which hides the signal of a noisy trait; "+
		"use train with `recipe: auto`, or give the split %d validation rows", unmemorized, enough)
	return artifact.Train
}
