package stages

import (
	"context"
	"math"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

var ccaKind = pipeline.Kind{
	Name: "cca", Version: 2, Settings: &cca{},
	Help: "Finds the pairs of directions along which two sets of features correlate most. " +
		"Judge them by the column `test`, which is from the test rows, or cross-validated when there is no split.",
	Makes: []string{"cca"}, Exports: []string{correlationsFile},
}

const (
	correlationsFile = "correlations.parquet"
	ccaFitFile       = "cca.json"
)

type cca struct {
	A        pipeline.Input `yaml:"a" accepts:"features" refer:"true" help:"the first trait's features"`
	B        pipeline.Input `yaml:"b" accepts:"features" refer:"true" help:"the second trait's features"`
	Split    pipeline.Input `yaml:"split" accepts:"split" refer:"true" optional:"true" help:"says which rows are fitted on and which are scored; without it all are fitted on"`
	FitOn    string         `yaml:"fit_on" default:"auto" enum:"auto,train,validation" help:"the rows to fit on; auto takes the validation rows if there are 1,000 and 50 for each feature, else the training rows"`
	Variance float64        `yaml:"variance" default:"1" above:"0" max:"1" help:"the share of each side's variance that PCA keeps first; the paper's code keeps 0.999"`
	Ridge    *float64       `yaml:"ridge" optional:"true" min:"0" max:"1e6" help:"added to each side's covariance, in units of a feature's mean variance; unless given, features ÷ rows − 0.01, and not below 0"`
}

// ccaFit is what a cca stage learned.
type ccaFit struct {
	analysis.CCA
	// FitOn is the part that was fitted on, or empty for all rows.
	FitOn string `json:"fit_on"`
}

// ccaPlan is what the checks of later stages know of a cca stage.
type ccaPlan struct{ hasSplit bool }

// checkHeldOut refuses, as the setting `cca`, a stage that was fitted on all its rows.
func checkHeldOut(pairs *pipeline.Input) error {
	if !pairs.Description().Detail.(ccaPlan).hasSplit {
		return pipeline.Errorf("cca", "that stage has no `split`, so no rows are held out to judge Ẑ on; give it the traits' split")
	}
	return nil
}

func (s *cca) Check(c *pipeline.Check) error {
	c.Output.Detail = ccaPlan{hasSplit: s.Split.Given()}
	if s.FitOn != "auto" && !s.Split.Given() {
		return pipeline.Errorf("fit_on", "there are no %s rows without a `split`; give one", s.FitOn)
	}
	return nil
}

func (s *cca) Memory() int64 { return pairedMemory(s.A.Artifact(), s.B.Artifact()) }

func (s *cca) Run(_ context.Context, job *pipeline.Job) error {
	features, err := readPairedFeatures(s.A.Artifact(), s.B.Artifact())
	if err != nil {
		return err
	}
	warnLeftOut(job, features.unpaired, "features on one side only")
	width := max(len(features.a.Columns()), len(features.b.Columns())) - 1
	var fit ccaFit
	fitRows, testRows, err := s.chooseRows(job, features.ids, width, &fit)
	if err != nil {
		return err
	}
	a, b, err := features.matrices(fitRows)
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
		test = analysis.CrossValidateCCA(a, b, options)
	} else if len(testRows) >= fewestScoredRows {
		if a, b, err = features.matrices(testRows); err != nil {
			return err
		}
		test = fit.Correlate(a, b)
	}
	if err := job.WriteJSON(ccaFitFile, fit); err != nil {
		return err
	}
	return writeCorrelations(job, fit.Correlations, test)
}

// fewestScoredRows is the fewest rows on which anything is fitted or scored.
const fewestScoredRows = analysis.FewestHeldOut

func (s *cca) chooseRows(job *pipeline.Job, ids []string, width int, fit *ccaFit) (fitRows, testRows []int, err error) {
	if !s.Split.Given() {
		return seq.UpTo(len(ids)), nil, nil
	}
	parts, err := readSplit(s.Split.Artifact())
	if err != nil {
		return nil, nil, err
	}
	if _, err := table.Common(ids, parts.IDs); err != nil {
		return nil, nil, pipeline.Errorf("split", "%w", err)
	}
	warnLeftOut(job, idsMissing(ids, parts.IDs), "no place in the split")
	if fit.FitOn = s.FitOn; s.FitOn == "auto" {
		if fit.FitOn = partTrain; len(parts.rowsIn(partValidation, ids)) >= max(1000, 50*width) {
			fit.FitOn = partValidation
		}
	}
	if fitRows = parts.rowsIn(fit.FitOn, ids); len(fitRows) < fewestScoredRows {
		return nil, nil, pipeline.Errorf("fit_on", "the split has %d %s rows with features, and CCA needs %d; give that part a larger share",
			len(fitRows), fit.FitOn, fewestScoredRows)
	}
	return fitRows, parts.rowsIn(partTest, ids), nil
}

// writeCorrelations prints only held-out correlations: those of the fitted rows
// are high even for noise.
func writeCorrelations(job *pipeline.Job, fit, test []float64) error {
	const printed = 5
	test = append(test, slices.Repeat([]float64{math.NaN()}, len(fit))...)[:len(fit)]
	components := make([]int, len(fit))
	for k := range components {
		if components[k] = k + 1; k < printed {
			job.Summarize("component", k+1, "test", test[k])
		}
	}
	t := table.New(table.Int("component", components), table.Float64("fit", fit), table.Float64("test", test))
	return t.WriteParquet(job.Path(correlationsFile))
}
