package stages

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/model"
	"github.com/dcid/dcid/pipeline"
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
	if !s.CCA.Description().Detail.(ccaPlan).hasSplit {
		return pipeline.Errorf("cca", "that stage has no `split`, so no rows are held out for a verdict; give it the traits' split")
	}
	return nil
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
	verdict, err := judge(fit.Traits, dependence, []*table.Table{held})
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
	fit := &sharedFit{Format: sharedFormat}
	var errs [3]error
	if s.Method == methodThreshold {
		fit.Shared, errs[0] = analysis.FitThreshold(pairs, sample, *s.Threshold)
	} else {
		fit.Shared, errs[0] = analysis.FitShared(pairs, sample)
	}
	fit.Readout1, errs[1] = analysis.FitReadout(sample.A, sample.Y1)
	fit.Readout2, errs[2] = analysis.FitReadout(sample.B, sample.Y2)
	return fit, errors.Join(errs[:]...)
}

// A traitStudy is two traits with their features and their split.
type traitStudy struct {
	features *pairedFeatures
	traits   [2]*storedTarget
	split    *storedSplit
	// values has each trait on the features' rows, and NaN where it is missing.
	values [2][]float64
}

func (s *shared) readStudy() (*traitStudy, error) {
	pairs := s.CCA.Artifact()
	features, err := readPairedFeatures(pairs.Ref("a"), pairs.Ref("b"))
	if err != nil {
		return nil, err
	}
	study := &traitStudy{features: features}
	for i, in := range []*pipeline.Input{&s.Y1, &s.Y2} {
		y, err := readNumericTrait([]string{"y1", "y2"}[i], in.Artifact(), pairs.Ref("split"))
		if err != nil {
			return nil, err
		}
		study.traits[i] = y
		study.values[i] = table.Float64("", y.Values).Take(table.Lookup(features.ids, y.IDs)).Numbers()
	}
	study.split, err = readSplit(pairs.Ref("split"))
	return study, err
}

// sample is the rows of a part that have features and both traits.
func (s *traitStudy) sample(part string) (analysis.Sample, error) {
	var rows []int
	for _, row := range s.split.rowsIn(part, s.features.ids) {
		if !math.IsNaN(s.values[0][row] + s.values[1][row]) {
			rows = append(rows, row)
		}
	}
	if len(rows) < fewestScoredRows {
		return analysis.Sample{}, pipeline.Errorf("y2", "%d %s rows have features and both traits, and the fit needs %d; check the traits' missing values",
			len(rows), part, fewestScoredRows)
	}
	a, b, err := s.features.matrices(rows)
	return analysis.Sample{
		A: a, B: b, Y1: seq.Pick(s.values[0], rows), Y2: seq.Pick(s.values[1], rows),
		Groups: s.groupsOf(seq.Pick(s.features.ids, rows)),
	}, err
}

// groupsOf numbers the groups of ids that are all in the split.
func (s *traitStudy) groupsOf(ids []string) []int {
	groups, _ := analysis.Number(seq.Pick(s.split.Groups, table.Lookup(ids, s.split.IDs)))
	return groups
}

// columns are what is known of the features' rows.
func (s *traitStudy) columns() []table.Column {
	inSplit := table.Lookup(s.features.ids, s.split.IDs)
	return []table.Column{
		table.Text("part", s.split.Parts).Take(inSplit), table.Text("group", s.split.Groups).Take(inSplit),
		table.Float64("y1", s.values[0]), table.Float64("y2", s.values[1]),
	}
}

// dependenceP tests the traits on every row that has both, in whichever part and
// with or without features, given the covariates that either was adjusted for.
func (s *traitStudy) dependenceP() (float64, error) {
	ids, err := table.Common(s.traits[0].IDs, s.traits[1].IDs)
	if err != nil {
		return 0, err
	}
	var values [2][]float64
	var covariates []*mat.Dense
	for i, y := range s.traits {
		values[i] = seq.Pick(y.Values, table.Lookup(ids, y.IDs))
		terms, err := y.covariates()
		if err != nil {
			return 0, err
		}
		if terms == nil || len(terms.Columns()) == 1 {
			continue
		}
		design, err := terms.Take(table.Lookup(ids, terms.IDs())).Matrix()
		if err != nil {
			return 0, err
		}
		covariates = append(covariates, design)
	}
	return analysis.DependenceP(values[0], values[1], s.groupsOf(ids), analysis.SideBySide(covariates...))
}
