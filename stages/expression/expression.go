// Package expression compiles and evaluates the settings that are formulas over an input's columns.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/formula"
)

// Compile reads a setting as an expression over the columns, and puts
// the setting in canonical form.
func Compile(setting string, text *string, columns []string) (*formula.Formula, error) {
	f, err := formula.Compile(*text, columns)
	if err != nil {
		return nil, Blame(setting, err)
	}
	*text = f.String()
	return f, nil
}

// Check is [Compile] over an input, on whose columns the
// step then depends. It returns nil for a setting that was left out.
func Check(setting string, text *string, data artifact.Table) (*formula.Formula, error) {
	if *text == "" {
		return nil, nil
	}
	f, err := Compile(setting, text, data.Columns())
	if err == nil {
		data.Use(f.Columns()...)
	}
	return f, err
}

// CheckAll is [Check] for a list.
func CheckAll(setting string, texts []string, data artifact.Table) ([]*formula.Formula, error) {
	var formulas []*formula.Formula
	for i := range texts {
		f, err := Check(setting, &texts[i], data)
		if err != nil {
			return nil, err
		}
		if f == nil {
			return nil, pipeline.Errorf(setting, "item %d is empty; give a column or an expression", i+1)
		}
		formulas = append(formulas, f)
	}
	return formulas, nil
}

// Blame blames a setting, and offers the nearest name for an unknown column.
func Blame(setting string, err error) error {
	if missing, ok := errors.AsType[*table.NoColumnError](err); ok {
		return pipeline.Unknown(setting, "column", missing.Name, missing.Columns)
	}
	return pipeline.Errorf(setting, "%w", err)
}

// Operands reads the ids of a table or of features, and the columns that
// the formulas need. A formula may be nil.
func Operands(data artifact.Table, formulas ...*formula.Formula) (*table.Table, error) {
	var columns []string
	for _, f := range formulas {
		if f != nil {
			columns = append(columns, f.Columns()...)
		}
	}
	return data.Read(columns...)
}

// Evaluate gives the ids and a column of numbers for each formula, or a
// column of 0 and 1 for each class of one that gives classes. The function z is
// fitted on the rows with fitIDs, or on all if that is nil.
func Evaluate(setting string, data artifact.Table, formulas []*formula.Formula, fitIDs []string) (*table.Table, error) {
	operands, err := Operands(data, formulas...)
	if err != nil {
		return nil, err
	}
	var fitRows []int
	for _, row := range table.Lookup(fitIDs, operands.IDs()) {
		if row >= 0 {
			fitRows = append(fitRows, row)
		}
	}
	result := table.New(table.Text(table.ID, operands.IDs()))
	for _, f := range formulas {
		c, err := f.Eval(operands, fitRows)
		if err == nil {
			err = CheckCodes(data, f, operands, seq.UpTo(operands.Len()))
		}
		if err != nil {
			return nil, Blame(setting, err)
		}
		if c = c.Renamed(TermName(f)); c.Kind() != table.KindText {
			result = result.With(c)
			continue
		}
		classes, err := Classes(c, nil)
		if err != nil {
			return nil, Blame(setting, err)
		}
		result = result.With(c.Indicators(classes)...)
	}
	return result, nil
}

// CheckCodes refuses a formula that would calculate, in these rows of its
// operands, with what looks like a code for a missing value.
func CheckCodes(data artifact.Table, f *formula.Formula, operands *table.Table, rows []int) error {
	if !data.MayHoldCodes() {
		return nil
	}
	for _, name := range f.Quantities() {
		c, err := operands.Column(name)
		if err != nil {
			return err
		}
		if codes := c.Take(rows).SuspectedCodes(); len(codes) > 0 {
			return fmt.Errorf("%s holds values that stand apart from its others, as codes for a missing value do; where the table is loaded, "+
				"write `missing: [%s]` if they are such codes in every column, or `missing: []` if they are true values; or leave their rows out with `where`",
				name, strings.Join(table.Float64("", codes).Strings(), ", "))
		}
	}
	return nil
}

// TermName is a formula's name as a column beside the ids.
func TermName(f *formula.Formula) string {
	if f.Name() == table.ID {
		return "`id`"
	}
	return f.Name()
}

// maxClasses limits the distinct values of a text target or covariate.
const maxClasses = 1000

// Classes lists the classes in some rows of a column, or in all if rows is nil.
func Classes(c table.Column, rows []int) ([]string, error) {
	classes := c.Classes(rows)
	if len(classes) > maxClasses {
		return nil, fmt.Errorf("%s has %d distinct values, such as %q, and the limit is %d classes; choose a column of numbers or of fewer classes",
			c.Name(), len(classes), classes[0], maxClasses)
	}
	return classes, nil
}

// Filter applies a stage's `where` to some rows, and reports those that it left out.
func Filter(job *pipeline.Job, filter *formula.Formula, t *table.Table, rows, fitRows []int) ([]int, error) {
	passed, failed, err := filter.Filter(t, rows, fitRows)
	if err != nil {
		return nil, Blame("where", err)
	}
	if len(passed) == 0 {
		return nil, pipeline.Errorf("where", "none of the %d rows has %s", len(rows), filter)
	}
	artifact.WarnLeftOut(job, table.SortIDs(seq.Pick(t.IDs(), failed)), fmt.Sprint("values that do not meet ", filter))
	return passed, nil
}

// LeaveOut removes the rows that fail, and reports them.
func LeaveOut(job *pipeline.Job, ids []string, rows []int, fails func(row int) bool, why string) []int {
	var failed []string
	for _, row := range rows {
		if fails(row) {
			failed = append(failed, ids[row])
		}
	}
	artifact.WarnLeftOut(job, failed, why)
	return slices.DeleteFunc(rows, fails)
}
