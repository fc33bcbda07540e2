// Package formula evaluates expressions over the columns of a table, such as
// z(scale) + z(floor_hue) or Age >= 40 and Sex == "F".
//
// An exact column name wins over any other reading, so 23100-2.0 is a column
// if the table has one of that name. Backticks quote a name. A missing value
// makes the result missing.
package formula

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
)

// MaxLength is the most bytes that an expression may have.
const MaxLength = 20_000

// A Formula is an expression in canonical form, tied to some columns' names.
type Formula struct {
	root    *node
	columns []string
	text    string
}

// Compile reads an expression over a table that has the named columns. For a
// name that is not among them it returns a [table.NoColumnError].
func Compile(source string, columns []string) (*Formula, error) {
	if len(source) > MaxLength {
		return nil, fmt.Errorf("the expression is longer than the limit of %d bytes", MaxLength)
	}
	root, err := parse(strings.TrimSpace(source), columns)
	if err != nil {
		return nil, err
	}
	f := &Formula{root: root, text: printer{columns}.print(root, 0)}
	root.walk(func(n *node) {
		if n.op == opColumn {
			f.columns = append(f.columns, n.text)
		}
	})
	if len(f.columns) == 0 {
		return nil, &table.NoColumnError{Name: source, Columns: columns}
	}
	if err := root.checkConditions(columns); err != nil {
		return nil, err
	}
	slices.Sort(f.columns)
	f.columns = slices.Compact(f.columns)
	return f, nil
}

// Column is the formula that gives a column as it is.
func Column(name string) *Formula {
	root := &node{op: opColumn, text: name}
	return &Formula{root: root, columns: []string{name}, text: root.String()}
}

// String is the canonical form: the same for all spellings of one expression,
// so a + b is b + a. The formula is evaluated in that order too, so that equal
// forms give equal bits.
func (f *Formula) String() string { return f.text }

// Name is what to call the result: a column's own name, or else the canonical form.
func (f *Formula) Name() string {
	n := f.root
	if n.op == opClass {
		n = n.args[0]
	}
	if n.op == opColumn {
		return n.text
	}
	return f.text
}

// Columns lists the columns that the formula reads, sorted.
func (f *Formula) Columns() []string { return f.columns }

// Quantities lists the columns that the formula takes as they are. It leaves
// out those that it compares with something or takes for classes.
func (f *Formula) Quantities() []string {
	names := slices.Clone(f.columns)
	f.root.walk(func(n *node) {
		if n.isComparison() || n.op == opClass {
			n.walk(func(leaf *node) {
				names = slices.DeleteFunc(names, func(name string) bool { return leaf.op == opColumn && name == leaf.text })
			})
		}
	})
	return names
}

// Fits reports whether the formula learns something from rows, as z does.
func (f *Formula) Fits() bool {
	fits := false
	f.root.walk(func(n *node) { fits = fits || n.op == opZ })
	return fits
}

// Eval computes the formula for every row of t. The mean and the standard
// deviation in z are those of fitRows, or of all rows if that is nil.
//
// The result is a column of float64, of bool for a condition, or of text for
// classes. A column of words is classes. One that holds numbers with some words
// among them, such as 89+, is an error that names the row.
func (f *Formula) Eval(t *table.Table, fitRows []int) (table.Column, error) {
	return f.EvalRows(t, seq.UpTo(t.Len()), fitRows)
}

// EvalRows is [Formula.Eval] for some rows only. The
// others are missing, and what they hold causes no error.
func (f *Formula) EvalRows(t *table.Table, rows, fitRows []int) (table.Column, error) {
	if fitRows == nil {
		fitRows = rows
	}
	e := &evaluation{table: t, fitRows: fitRows}
	c := e.column(f.Name(), e.bind(f.root), rows)
	return c, e.err
}

// Condition is [Formula.EvalRows] for a formula that must be true or false.
func (f *Formula) Condition(t *table.Table, rows, fitRows []int) (table.Column, error) {
	c, err := f.EvalRows(t, rows, fitRows)
	if err == nil && c.Kind() != table.KindBool {
		err = notCondition(f.text)
	}
	return c, err
}

// Filter divides some rows into those for which a condition is true, and those
// for which it is false or missing. See [Formula.Eval] for fitRows.
func (f *Formula) Filter(t *table.Table, rows, fitRows []int) (passed, failed []int, err error) {
	c, err := f.Condition(t, rows, fitRows)
	if err != nil {
		return nil, nil, err
	}
	for _, row := range rows {
		if v, _ := c.Float(row); v == 1 {
			passed = append(passed, row)
		} else {
			failed = append(failed, row)
		}
	}
	return passed, failed, nil
}

func notCondition(text string) error {
	return fmt.Errorf("%s is not a condition; compare it with something, as in %[1]s == 1", text)
}
