package traits

import (
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// A Rule computes a study's trait in another cohort.
type Rule struct {
	artifact.TraitRule
	scale  artifact.Scale
	data   artifact.Table
	filter *formula.Formula
	// formulas are the value, then the covariates.
	formulas []*formula.Formula
}

// CheckRule makes the step depend on the columns that the rule needs, and blames a setting if one is missing.
// The scale's scores are what the trait's classes count as.
func CheckRule(setting string, rule artifact.TraitRule, scale artifact.Scale, data artifact.Table) (*Rule, error) {
	r := &Rule{TraitRule: rule, scale: scale, data: data}
	var err error
	if r.filter, err = expression.Check(setting, &r.Where, data); err == nil {
		r.formulas, err = expression.CheckAll(setting, append([]string{rule.Value}, rule.Adjust...), data)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; the study's trait is %s", err, scale.Name())
	}
	return r, nil
}

// A Measured trait is what a [Rule] gives.
type Measured struct {
	// Trait has the values as the study's networks predict them.
	artifact.Trait
	// Unadjusted has the ids, the trait as it was measured and then its covariates, for [artifact.NewTestedTraits].
	Unadjusted *table.Table
}

// Measure applies the rule to every row that has the columns, and reports the others.
func (r *Rule) Measure(job *pipeline.Job) (*Measured, error) {
	t, err := expression.Operands(r.data, append(slices.Clone(r.formulas), r.filter)...)
	if err != nil {
		return nil, err
	}
	rows, ids := seq.UpTo(t.Len()), t.IDs()
	if r.filter != nil {
		if rows, err = expression.Filter(job, r.filter, t, rows, nil); err != nil {
			return nil, err
		}
	}
	columns, names := make([]table.Column, len(r.formulas)), append([]string{r.scale.Label}, r.scale.Adjust...)
	for i, f := range r.formulas {
		if columns[i], err = f.EvalRows(t, rows, nil); err == nil {
			err = expression.CheckCodes(r.data, f, t, rows)
		}
		if err != nil {
			return nil, err
		}
		columns[i] = columns[i].Renamed(names[i])
		rows = expression.LeaveOut(job, ids, rows, columns[i].IsNull, "no value of "+names[i])
	}
	for i, c := range columns {
		classes := r.classes(i)
		if len(rows) > 0 && (classes != nil) != (c.Kind() == table.KindText) {
			return nil, fmt.Errorf("%s has values such as %q, and in the study it was %s; code it as there", names[i], c.String(rows[0]), describeClasses(classes))
		}
		if classes != nil {
			rows = leaveOutUnseen(job, ids, rows, c, classes, i > 0)
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("no row has %s as the study had it, %s", r.scale.Name(), describeClasses(r.classes(0)))
	}
	for i, c := range columns {
		columns[i] = c.Take(rows)
	}
	return r.measured(seq.Pick(ids, rows), columns), nil
}

// classes are those that the study knew of the value, for 0, or of a covariate.
func (r *Rule) classes(i int) []string {
	if i > 0 {
		return r.Adjustment.Bases[i-1].Classes
	}
	return slices.Sorted(maps.Keys(r.scale.Scores))
}

func describeClasses(classes []string) string {
	if classes == nil {
		return "a number"
	}
	return "one of " + artifact.SomeOf(classes)
}

func (r *Rule) measured(ids []string, columns []table.Column) *Measured {
	value, adjust := columns[0], artifact.AdjustmentColumns(columns[1:])
	m := &Measured{Scale: r.scale, IDs: ids}
	if value.Kind() != table.KindText {
		m.Values = value.Numbers()
	} else {
		for _, class := range value.Strings() {
			m.Values = append(m.Values, r.scale.Scores[class])
		}
	}
	if len(r.scale.Scores) <= 2 {
		value = table.Float64("", m.Values)
	}
	m.Unadjusted = table.New(table.Text(table.ID, ids), value.Renamed("value"))
	for i, c := range columns[1:] {
		m.Unadjusted = m.Unadjusted.With(c.Renamed(covariateName(i)))
	}
	switch {
	case r.Adjustment == nil:
	case r.Classes == nil:
		m.Values = r.Adjustment.Apply(0, m.Values, adjust)
	default:
		m.Values = make([]float64, len(ids))
		for k, indicator := range columns[0].Indicators(r.Classes) {
			floats.AddScaled(m.Values, r.scale.Scores[r.Classes[k]], r.Adjustment.Apply(k, indicator.Numbers(), adjust))
		}
	}
	return m
}

func covariateName(i int) string { return fmt.Sprint("covariate", i+1) }

// leaveOutUnseen removes the rows with a class in c that no training row has. A covariate's stay if they are enough for a mean of their own.
func leaveOutUnseen(job *pipeline.Job, ids []string, rows []int, c table.Column, classes []string, isCovariate bool) []int {
	unseen := covariates.Unseen(c.Take(rows).Strings(), slices.Sorted(slices.Values(classes)))
	return expression.LeaveOut(job, ids, rows, func(row int) bool {
		alike := len(unseen[c.String(row)])
		return alike > 0 && (!isCovariate || alike < covariates.FewestUnseen)
	}, fmt.Sprintf("a class of %s that no training row has", c.Name()))
}
