package traits

import (
	"context"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// Target is the kind target.
var Target = pipeline.Kind{
	Name: "target", Version: 2, Settings: &target{},
	Help: "Makes a trait from a column or an expression, and can regress covariates out of it. " +
		"All that it learns comes from the training rows. Rows without a value are left out.",
	Makes:   []string{artifact.SortTarget},
	Exports: []string{artifact.TargetFile, artifact.LeftOutFile.Name},
}

type target struct {
	Data   artifact.Table `yaml:"data" help:"the table that holds the columns"`
	Split  artifact.Split `yaml:"split" refer:"true" help:"the split whose training rows everything is fitted on"`
	Value  string         `yaml:"value" help:"a column or an expression; a column of words, or class(column), gives classes"`
	Adjust []string       `yaml:"adjust" optional:"true" help:"covariates to regress out: columns or expressions; a number gets a smooth curve, and text a mean for each class"`
	Where  string         `yaml:"where" optional:"true" help:"a condition that rows must meet to have this trait"`

	value, filter *formula.Formula
	adjust        []*formula.Formula
}

func (s *target) Check(c *pipeline.Check) (err error) {
	if s.Value == "" {
		return pipeline.Errorf("value", "is empty; give a column or an expression")
	}
	if s.value, err = expression.Check("value", &s.Value, s.Data); err != nil {
		return err
	}
	if s.filter, err = expression.Check("where", &s.Where, s.Data); err != nil {
		return err
	}
	if s.adjust, err = expression.CheckAll("adjust", s.Adjust, s.Data); err != nil {
		return err
	}
	slices.SortFunc(s.adjust, func(a, b *formula.Formula) int { return strings.Compare(a.String(), b.String()) })
	s.adjust = slices.CompactFunc(s.adjust, func(a, b *formula.Formula) bool { return a.String() == b.String() })
	slices.Sort(s.Adjust)
	s.Adjust = slices.Compact(s.Adjust)
	artifact.DescribeTarget(c, artifact.Scale{Label: s.value.Name(), Adjust: s.covariateNames()})
	return nil
}

func (s *target) covariateNames() (names []string) {
	for _, f := range s.adjust {
		names = append(names, f.Name())
	}
	return names
}

func (s *target) Run(_ context.Context, job *pipeline.Job) error {
	rows, err := s.evaluate(job)
	if err != nil {
		return err
	}
	fit := &artifact.TargetRows{Label: s.value.Name(), SD: 1, IDs: rows.ids, Value: rows.columns[0], Rule: rows.rule}
	if fit.Value.Kind() == table.KindText {
		err = s.fitClasses(rows, fit)
	} else {
		err = s.fitNumbers(rows, fit)
	}
	if err != nil {
		return err
	}
	job.Summarize("trait", fit.Name(), "rows", len(rows.ids), "left_out", rows.leftOut)
	return fit.Write(job)
}

// targetRows are the rows that have a trait.
type targetRows struct {
	ids      []string
	columns  []table.Column // the value, then the covariates
	training []int
	leftOut  int
	// classes counts those of a trait of classes, also in the rows that no training row has the class of.
	classes int
	rule    artifact.TraitRule
}

func (s *target) evaluate(job *pipeline.Job) (*targetRows, error) {
	formulas := append([]*formula.Formula{s.value}, s.adjust...)
	t, err := expression.Operands(s.Data, append(formulas, s.filter)...)
	if err != nil {
		return nil, err
	}
	parts, err := s.Split.Read()
	if err != nil {
		return nil, err
	}
	kept, training, err := s.selectRows(job, t, parts)
	if err != nil {
		return nil, err
	}
	r, ids := &targetRows{}, t.IDs()
	if s.filter != nil {
		if r.rule.Where, err = s.filter.Frozen(t, parts.RowsIn(artifact.Train, ids)); err != nil {
			return nil, expression.Blame("where", err)
		}
	}
	frozen := make([]string, len(formulas))
	settings := append([]string{"value"}, slices.Repeat([]string{"adjust"}, len(s.adjust))...)
	for i, f := range formulas {
		c, err := f.EvalRows(t, kept, training)
		if err == nil {
			err = expression.CheckCodes(s.Data, f, t, kept)
		}
		if err == nil {
			frozen[i], err = f.Frozen(t, training)
		}
		if err != nil {
			return nil, expression.Blame(settings[i], err)
		}
		before := len(training)
		if training = slices.DeleteFunc(training, c.IsNull); len(training) == 0 {
			return nil, pipeline.Errorf(settings[i], "none of the %d training rows has a value of %s", before, c.Name())
		}
		kept = expression.LeaveOut(job, ids, kept, c.IsNull, "no value of "+c.Name())
		r.columns = append(r.columns, c.Renamed(expression.TermName(f)))
	}
	r.rule.Value, r.rule.Adjust = frozen[0], frozen[1:]
	if value := r.columns[0]; value.Kind() == table.KindText {
		r.classes = len(value.Classes(kept))
	}
	// Only now are the training rows settled, and with them the classes that they have.
	for i, c := range r.columns {
		if c.Kind() != table.KindText {
			continue
		}
		classes, err := expression.Classes(c, training)
		if err != nil {
			return nil, expression.Blame(settings[i], err)
		}
		kept = leaveOutUnseen(job, ids, kept, c, classes, i > 0)
	}
	for i, c := range r.columns {
		r.columns[i] = c.Take(kept)
	}
	r.ids = seq.Pick(ids, kept)
	r.training, r.leftOut = parts.RowsIn(artifact.Train, r.ids), t.Len()-len(kept)
	return r, nil
}

// selectRows lists the rows that are in the split and meet `where`, and the training rows among them.
func (s *target) selectRows(job *pipeline.Job, t *table.Table, parts *artifact.Partition) (kept, training []int, err error) {
	ids := t.IDs()
	common, err := table.Common(ids, parts.IDs)
	if err != nil {
		return nil, nil, pipeline.Errorf("split", "%w", err)
	}
	kept, training = table.Lookup(common, ids), parts.RowsIn(artifact.Train, ids)
	artifact.WarnLeftOut(job, artifact.IDsMissing(ids, common), "no place in the split")
	if s.filter == nil {
		return kept, training, nil
	}
	kept, err = expression.Filter(job, s.filter, t, kept, training)
	return kept, slices.DeleteFunc(training, func(row int) bool {
		_, passed := slices.BinarySearch(kept, row)
		return !passed
	}), err
}

// fitClasses makes two classes that have covariates a number, 0 or 1, so that a network
// learns what the covariates leave. More classes are learned as they are, and their scores adjusted.
func (s *target) fitClasses(rows *targetRows, fit *artifact.TargetRows) error {
	classes := fit.Value.Classes(rows.training)
	if len(classes) < 2 {
		return s.constant(len(rows.training))
	}
	if rows.classes == 2 {
		if fit.Scores = (map[string]float64{classes[0]: 0, classes[1]: 1}); len(s.adjust) > 0 {
			fit.Value = fit.Value.Indicators(classes)[1]
			return s.fitNumbers(rows, fit)
		}
	}
	if fit.Classes = classes; len(s.adjust) == 0 {
		return nil
	}
	indicators := fit.Value.Indicators(classes)
	all, err := s.regressOut(rows, fit, indicators...)
	if err != nil {
		return err
	}
	fit.Indicators, fit.Rule.Classes = table.New(table.Text(table.ID, rows.ids)), classes
	left := false
	for k, indicator := range indicators {
		adjusted := all[k]
		mean, sd, _ := formula.Spread(seq.Pick(adjusted, rows.training))
		if sd < negligible {
			adjusted = slices.Repeat([]float64{mean}, len(adjusted))
		}
		fit.Indicators, left = fit.Indicators.With(table.Float64(indicator.Name(), adjusted)), left || sd >= negligible
	}
	if !left {
		return nothingLeft(fit.Label)
	}
	return nil
}

// negligible is the share of a trait's spread that counts as rounding error.
const negligible = 1e-8

func nothingLeft(trait string) error {
	return pipeline.Errorf("adjust", "the covariates leave nothing of %s; remove the one that it follows from", trait)
}

// fitNumbers adjusts a trait of numbers and learns its scale.
func (s *target) fitNumbers(rows *targetRows, fit *artifact.TargetRows) error {
	raw := fit.Value.Numbers()
	fit.Value = table.Float64("", raw)
	var varies bool
	if fit.Mean, fit.SD, varies = formula.Spread(seq.Pick(raw, rows.training)); !varies {
		return s.constant(len(rows.training))
	}
	if len(s.adjust) == 0 {
		return nil
	}
	all, err := s.regressOut(rows, fit, fit.Value)
	if err != nil {
		return err
	}
	adjusted, rawSD := all[0], fit.SD
	if fit.Mean, fit.SD, _ = formula.Spread(seq.Pick(adjusted, rows.training)); fit.SD < negligible*rawSD {
		return nothingLeft(fit.Label)
	}
	fit.Value, fit.Raw = table.Float64("", adjusted), raw
	return nil
}

// regressOut records the covariates and their effects in the fit, and gives the responses less those.
func (s *target) regressOut(rows *targetRows, fit *artifact.TargetRows, responses ...table.Column) (adjusted [][]float64, err error) {
	fit.Adjust, fit.Covariates = s.covariateNames(), table.New(table.Text(table.ID, rows.ids))
	for i, c := range rows.columns[1:] {
		fit.Covariates = fit.Covariates.With(c.Renamed(covariateName(i)))
	}
	for _, y := range responses {
		adjusted = append(adjusted, y.Numbers())
	}
	columns := artifact.AdjustmentColumns(rows.columns[1:])
	if fit.Rule.Adjustment, err = covariates.Fit(columns, rows.training, adjusted...); err != nil {
		return nil, pipeline.Errorf("adjust", "%w", err)
	}
	for k, y := range adjusted {
		adjusted[k] = fit.Rule.Adjustment.Apply(k, y, columns)
	}
	return adjusted, nil
}

func (s *target) constant(trainingRows int) error {
	return pipeline.Errorf("value", "%s does not vary over the %d training rows that have it, so there is nothing to learn",
		s.value.Name(), trainingRows)
}
