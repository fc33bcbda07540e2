package stages

import (
	"errors"
	"fmt"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/formula"
)

// compileExpression reads a setting as an expression over the columns, and puts
// the setting in canonical form.
func compileExpression(setting string, text *string, columns []string) (*formula.Formula, error) {
	f, err := formula.Compile(*text, columns)
	if err != nil {
		return nil, settingError(setting, err)
	}
	*text = f.String()
	return f, nil
}

// checkExpression is [compileExpression] over an input, on whose columns the
// step then depends. It returns nil for a setting that was left out.
func checkExpression(setting string, text *string, data *pipeline.Input) (*formula.Formula, error) {
	if *text == "" {
		return nil, nil
	}
	f, err := compileExpression(setting, text, data.Description().Columns)
	if err == nil {
		readsColumns(data, f.Columns()...)
	}
	return f, err
}

// checkExpressions is [checkExpression] for a list.
func checkExpressions(setting string, texts []string, data *pipeline.Input) ([]*formula.Formula, error) {
	var formulas []*formula.Formula
	for i := range texts {
		f, err := checkExpression(setting, &texts[i], data)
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

// settingError blames a setting, and offers the nearest name for an unknown column.
func settingError(setting string, err error) error {
	if missing, ok := errors.AsType[*table.NoColumnError](err); ok {
		return pipeline.Unknown(setting, "column", missing.Name, missing.Columns)
	}
	return pipeline.Errorf(setting, "%w", err)
}

// readOperands reads the ids of a table or of features, and the columns that
// the formulas need. A formula may be nil.
func readOperands(a *pipeline.Artifact, formulas ...*formula.Formula) (*table.Table, error) {
	var columns []string
	for _, f := range formulas {
		if f != nil {
			columns = append(columns, f.Columns()...)
		}
	}
	return readRows(a, columns...)
}

// evalExpressions gives the ids and a column of numbers for each formula, or a
// column of 0 and 1 for each class of one that gives classes. The function z is
// fitted on the rows with fitIDs, or on all if that is nil.
func evalExpressions(setting string, a *pipeline.Artifact, formulas []*formula.Formula, fitIDs []string) (*table.Table, error) {
	operands, err := readOperands(a, formulas...)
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
		if err != nil {
			return nil, settingError(setting, err)
		}
		if c = c.Renamed(termName(f)); c.Kind() != table.KindText {
			result = result.With(c)
			continue
		}
		classes, err := classesOf(c, nil)
		if err != nil {
			return nil, settingError(setting, err)
		}
		result = result.With(c.Indicators(classes)...)
	}
	return result, nil
}

// termName is a formula's name as a column beside the ids.
func termName(f *formula.Formula) string {
	if f.Name() == table.ID {
		return "`id`"
	}
	return f.Name()
}

// maxClasses limits the distinct values of a text target or covariate.
const maxClasses = 1000

// classesOf lists the classes in some rows of a column, or in all if rows is nil.
func classesOf(c table.Column, rows []int) ([]string, error) {
	classes := c.Classes(rows)
	if len(classes) > maxClasses {
		return nil, fmt.Errorf("%s has %d distinct values, such as %q, and the limit is %d classes; choose a column of numbers or of fewer classes",
			c.Name(), len(classes), classes[0], maxClasses)
	}
	return classes, nil
}
