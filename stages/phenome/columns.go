// Package phenome holds the kinds that relate a trait or a surrogate to many other columns.
package phenome

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// mostMatchedClasses bounds the classes of a text column that a wildcard takes in.
const mostMatchedClasses = 10

// manyColumns are the settings of a kind that tests columns one by one.
type manyColumns struct {
	Columns []string `yaml:"columns" length:"1-" help:"columns or expressions; * stands for any text in a name. Each uses the rows that have it, and text is tested class by class"`
	Adjust  []string `yaml:"adjust" optional:"true" help:"covariates that every correlation is conditional on: columns or expressions"`

	terms  []expression.Term
	adjust []*formula.Formula
}

// check compiles the settings. No wildcard matches a covariate or one of the others.
func (m *manyColumns) check(data artifact.Table, others ...*formula.Formula) (err error) {
	if m.adjust, err = expression.CheckAll("adjust", m.Adjust, data); err != nil {
		return err
	}
	if m.terms, err = expression.CheckTerms("columns", m.Columns, data); err != nil {
		return err
	}
	m.terms = slices.DeleteFunc(m.terms, func(term expression.Term) bool {
		return term.Matched && slices.ContainsFunc(slices.Concat(m.adjust, others), func(f *formula.Formula) bool { return f.Name() == term.Name() })
	})
	if len(m.terms) == 0 {
		return pipeline.Errorf("columns", "match only the trait and its covariates; name other columns")
	}
	return nil
}

// A column is numbers to test, with NaN in its gaps.
type column struct {
	name string
	// value is the expression that gives it.
	value  string
	values []float64
}

// A sample is the rows that have every covariate, with the columns to test.
type sample struct {
	operands   *table.Table
	covariates []covariates.Covariate
	columns    []column
}

// read gives those of the ids that the data have, with all covariates, in the same order.
func (m *manyColumns) read(job *pipeline.Job, data artifact.Table, ids []string, others ...*formula.Formula) (*sample, error) {
	t, err := expression.Operands(data, slices.Concat(expression.Formulas(m.terms), m.adjust, others)...)
	if err != nil {
		return nil, err
	}
	common, err := table.Common(ids, t.IDs())
	if err != nil {
		return nil, pipeline.Errorf("data", "%w", err)
	}
	artifact.WarnLeftOut(job, artifact.IDsMissing(ids, common), "no row in the data")
	rows, adjust := table.Lookup(common, t.IDs()), make([]table.Column, len(m.adjust))
	for i, f := range m.adjust {
		if adjust[i], err = evaluate(data, f, t, rows); err != nil {
			return nil, expression.Blame("adjust", err)
		}
		if rows = expression.LeaveOut(job, t.IDs(), rows, adjust[i].IsNull, "no value of "+f.Name()); len(rows) == 0 {
			return nil, pipeline.Errorf("adjust", "no row has a value of %s and of the covariates before it", f.Name())
		}
	}
	t.Keep(rows)
	s := &sample{operands: t}
	for _, c := range adjust {
		s.covariates = append(s.covariates, artifact.AsCovariate(c.Take(rows)))
	}
	return s, s.addColumns(job, data, m.terms)
}

func evaluate(data artifact.Table, f *formula.Formula, operands *table.Table, rows []int) (table.Column, error) {
	c, err := f.EvalRows(operands, rows, nil)
	if err == nil {
		err = expression.CheckCodes(data, f, operands, rows)
	}
	return c, err
}

// addColumns passes over a column that only a wildcard names, if it cannot be tested.
func (s *sample) addColumns(job *pipeline.Job, data artifact.Table, terms []expression.Term) error {
	var skipped []string
	var why error
	for _, term := range terms {
		c, err := evaluate(data, term.Formula, s.operands, seq.UpTo(s.operands.Len()))
		if err == nil && term.Matched && repeatsIDs(s.operands, term.Name()) {
			continue
		}
		if err == nil && term.Matched && c.Kind() == table.KindText && len(c.Classes(nil)) > mostMatchedClasses {
			err = fmt.Errorf("%s is text of more than %d classes", term.Name(), mostMatchedClasses)
		}
		if err != nil && term.Matched {
			skipped, why = append(skipped, term.Name()), cmp.Or(why, err)
			continue
		}
		var columns []column
		if err == nil {
			columns, err = asNumbers(term.Formula, c)
		}
		if err != nil {
			return expression.Blame("columns", err)
		}
		s.columns = append(s.columns, columns...)
	}
	if len(s.columns) == 0 {
		why = cmp.Or(why, errors.New("they are the traits themselves, or have no values"))
		return pipeline.Errorf("columns", "none of them can be tested: %v", why)
	}
	if len(skipped) > 0 {
		job.Warnf("passed over %s: %v", artifact.SomeOf(skipped), why)
	}
	return nil
}

func repeatsIDs(t *table.Table, name string) bool {
	c, err := t.Column(name)
	ids := t.IDs()
	return err == nil && c.String(0) == ids[0] && slices.Equal(c.Strings(), ids)
}

// asNumbers gives a column of numbers as it is, the second of two classes as 0 and 1, and more classes each so.
func asNumbers(f *formula.Formula, c table.Column) ([]column, error) {
	if c.Kind() != table.KindText {
		return []column{{f.Name(), f.String(), c.Numbers()}}, nil
	}
	classes, err := expression.Classes(c, nil)
	if len(classes) == 2 {
		classes = classes[1:]
	}
	var columns []column
	for i, indicator := range c.Indicators(classes) {
		columns = append(columns, column{f.Name() + "=" + classes[i], fmt.Sprintf("(%s) == %q", f, classes[i]), indicator.Numbers()})
	}
	return columns, err
}

// known lists the rows at which every column has a value.
func known(columns ...[]float64) []int {
	return slices.DeleteFunc(seq.UpTo(len(columns[0])), func(row int) bool {
		return slices.ContainsFunc(columns, func(c []float64) bool { return math.IsNaN(c[row]) })
	})
}

// label is a trait's name with its covariates.
func (m *manyColumns) label(name string) string {
	scale := artifact.Scale{Label: name}
	for _, f := range m.adjust {
		scale.Adjust = append(scale.Adjust, f.Name())
	}
	return scale.Name()
}

// rank gives the q-values of some tests, and their order: the smallest p-value first, and those not made last.
func rank(p []float64, names []string) (q []float64, order []int) {
	order = seq.UpTo(len(p))
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(-p[j], -p[i]), strings.Compare(names[i], names[j])) })
	return analysis.FalseDiscoveryRate(p), order
}

func (s *sample) names() (names []string) {
	for _, c := range s.columns {
		names = append(names, c.name)
	}
	return names
}

// discoveries counts the q-values at or under the level.
func discoveries(q []float64) int {
	return len(slices.DeleteFunc(slices.Clone(q), func(q float64) bool { return !(q <= analysis.Level) }))
}
