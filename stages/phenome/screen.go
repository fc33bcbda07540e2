package phenome

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
	"github.com/dcid/dcid/trainer/linear"
)

// Screen is the kind screen.
var Screen = pipeline.Kind{
	Name: "screen", Version: 1, Settings: &screen{}, Heavy: true,
	Help: "Tests one trait against many columns: how much of each correlation the images carry, with a false discovery rate. " +
		"One linear model in each fold predicts them all.",
	Makes:   []string{artifact.SortScreen},
	Exports: []string{artifact.ScreenFile.Name, artifact.LeftOutFile.Name},
}

// printedRows is how many of the best columns are printed.
const printedRows = 10

type screen struct {
	Data  artifact.Images  `yaml:"data" help:"the images, whose table holds the columns"`
	Split []artifact.Split `yaml:"split" help:"the split, or under over those of all folds; the test rows are scored"`
	Value string           `yaml:"value" help:"the trait: a column or an expression, of numbers or of two classes"`
	manyColumns

	value *formula.Formula
}

func (s *screen) Check(*pipeline.Check) (err error) {
	if err := s.Data.CheckGrid("data"); err != nil {
		return err
	}
	for _, split := range s.Split {
		if err := split.CheckHas("split", artifact.Test); err != nil {
			return err
		}
	}
	if s.Value == "" {
		return pipeline.Errorf("value", "is empty; give a column or an expression")
	}
	if s.value, err = expression.Check("value", &s.Value, s.Data.Table()); err != nil {
		return err
	}
	return s.check(s.Data.Table(), s.value)
}

// Memory counts five copies of the columns: as they are tested, fitted and predicted, and their garbage.
func (s *screen) Memory() int64 {
	rows := s.Data.Table().Rows()
	return linear.Memory(s.Data.Shape(), rows, true) + 5*8*int64(rows)*int64(len(s.terms))
}

func (s *screen) Run(ctx context.Context, job *pipeline.Job) error {
	set, err := s.Data.Open()
	if err != nil {
		return err
	}
	defer set.Close()
	rows, err := s.read(job, s.Data.Table(), slices.Sorted(slices.Values(set.IDs)), s.value)
	if err != nil {
		return err
	}
	trait, err := s.readTrait(job, rows.operands)
	if err != nil {
		return err
	}
	rows.operands = table.New(table.Text(table.ID, rows.operands.IDs())) // The columns have their own values.
	fit := newCrossFit(set, rows, trait)
	progress := job.Progress(int64(len(s.Split)), "folds")
	for _, split := range s.Split {
		parts, err := split.Read()
		if err != nil {
			return err
		}
		if err := fit.add(ctx, job, parts); err != nil {
			return err
		}
		progress.Add(1)
	}
	results, err := s.test(ctx, job, fit, trait.name)
	if err != nil {
		return err
	}
	for _, r := range results[:min(len(results), printedRows)] {
		job.Summarize("column", r.Column, "raw", r.Raw, "imaged", r.Imaged, "low", r.Low, "high", r.High, "p", r.P, "q", r.Q)
	}
	return artifact.ScreenFile.Write(job, results...)
}

func (s *screen) readTrait(job *pipeline.Job, operands *table.Table) (column, error) {
	c, err := evaluate(s.Data.Table(), s.value, operands, seq.UpTo(operands.Len()))
	var columns []column
	if err == nil {
		columns, err = asNumbers(s.value, c)
	}
	if err != nil {
		return column{}, expression.Blame("value", err)
	}
	if len(columns) == 0 {
		return column{}, pipeline.Errorf("value", "no row has a value of %s", s.value.Name())
	}
	if len(columns) > 1 {
		return column{}, pipeline.Errorf("value", "%s has %d classes, and a screen takes two; screen one against the others, as in %s", s.value.Name(), len(columns), columns[0].value)
	}
	rows := expression.LeaveOut(job, operands.IDs(), seq.UpTo(c.Len()), c.IsNull, "no value of "+s.value.Name())
	if len(rows) == 0 || floats.Min(seq.Pick(columns[0].values, rows)) == floats.Max(seq.Pick(columns[0].values, rows)) {
		return column{}, pipeline.Errorf("value", "%s does not vary over the %d rows that have it", s.value.Name(), len(rows))
	}
	return columns[0], nil
}

func (s *screen) test(ctx context.Context, job *pipeline.Job, fit *crossFit, trait string) ([]artifact.Screened, error) {
	all, p := make([]artifact.Screened, len(fit.columns)), make([]float64, len(fit.columns))
	groups, predictedTrait := fit.groups(), fit.predicted(0)
	if held := len(known(fit.targets[0], predictedTrait)); held < analysis.FewestGroups {
		return nil, pipeline.Errorf("split", "%s; hold out more, with `folds` in the split and `over` here", analysis.TooFew(held, "held-out row"))
	}
	progress := job.Progress(int64(len(all)), "columns")
	err := job.ForEach(ctx, len(all), func(i int) error {
		defer progress.Add(1)
		c := fit.columns[i]
		traits := analysis.Traits{Y: [2][]float64{fit.targets[0], c.values}, Groups: groups, Covariates: fit.covariates}
		rows := known(traits.Y[0], traits.Y[1], predictedTrait)
		r := traits.Take(rows).Screen([2][]float64{seq.Pick(predictedTrait, rows), seq.Pick(fit.predicted(1+i), rows)})
		p[i], all[i] = r.P, artifact.Screened{
			Column: c.name, Raw: r.Raw.Estimate, Imaged: r.Imaged.Estimate, Low: r.Imaged.Low, High: r.Imaged.High, P: r.P,
			RawLow: r.Raw.Low, RawHigh: r.Raw.High, PRaw: r.Raw.P, R2: r.R2[1], Rows: len(rows), Trait: s.label(trait), R2Trait: r.R2[0], Value: c.value,
		}
		return nil
	})
	q, order := rank(p, fit.names())
	for i := range all {
		all[i].Q = q[i]
	}
	warnUntested(job, fit.names(), p)
	return seq.Pick(all, order), err
}

func warnUntested(job *pipeline.Job, names []string, p []float64) {
	var untested []string
	for i, name := range names {
		if math.IsNaN(p[i]) {
			untested = append(untested, name)
		}
	}
	if len(untested) > 0 {
		job.Warnf("not tested, for not varying or for fewer than %d held-out subjects: %s", analysis.FewestGroups, artifact.SomeOf(untested))
	}
}
