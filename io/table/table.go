// Package table holds small typed tables, matches their rows by id, and reads
// and writes them as Parquet, Arrow IPC and delimited text.
//
// The formats share this package with the type, since their readers fill its
// columns in place.
//
// Tables and columns share their storage, so they are cheap to slice by column.
// They are immutable and safe for concurrent use, but for [Table.Replace] and what is built on it.
package table

import (
	"fmt"
	"slices"
)

// ID is the name of the column that identifies rows. Its values are text.
const ID = "id"

// A Table is a list of columns of one length, with distinct names.
type Table struct {
	columns []Column
	index   map[string]int

	// Of a table that [ReadFile] gave.
	rowLabels string
	skipped   Skipped
}

// New makes a table. It panics if two columns differ in length or share a name.
func New(columns ...Column) *Table {
	t := &Table{columns: columns, index: make(map[string]int, len(columns))}
	for i, c := range columns {
		if t.Has(c.name) {
			panic(fmt.Sprintf("table: two columns named %q", c.name))
		}
		if c.Len() != t.Len() {
			panic(fmt.Sprintf("table: column %q has %d rows, not %d", c.name, c.Len(), t.Len()))
		}
		t.index[c.name] = i
	}
	return t
}

// Len is the number of rows.
func (t *Table) Len() int {
	if len(t.columns) == 0 {
		return 0
	}
	return t.columns[0].Len()
}

// Columns is the table's columns, in order.
func (t *Table) Columns() []Column { return t.columns }

// Names is the columns' names, in order.
func (t *Table) Names() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return names
}

// Has reports whether the table has a column of that name.
func (t *Table) Has(name string) bool {
	_, ok := t.index[name]
	return ok
}

// Column finds a column by its exact name.
func (t *Table) Column(name string) (Column, error) {
	i, ok := t.index[name]
	if !ok {
		return Column{}, &NoColumnError{Name: name, Columns: t.Names()}
	}
	return t.columns[i], nil
}

// A NoColumnError says that a column was asked for and is not there.
type NoColumnError struct {
	Name    string
	Columns []string // the columns that there are
}

func (e *NoColumnError) Error() string {
	const shown = 12
	if len(e.Columns) > shown {
		return fmt.Sprintf("no column %q; there are %q and %d more", e.Name, e.Columns[:shown], len(e.Columns)-shown)
	}
	return fmt.Sprintf("no column %q; there are %q", e.Name, e.Columns)
}

// Strings is a column of any kind as text. A missing value is empty.
func (t *Table) Strings(name string) ([]string, error) {
	c, err := t.Column(name)
	if err != nil {
		return nil, err
	}
	return c.Strings(), nil
}

// Floats is a column of any kind as numbers. A missing value is NaN, and text
// that is not a number is an error that names its row.
func (t *Table) Floats(name string) ([]float64, error) {
	c, err := t.Column(name)
	if err != nil {
		return nil, err
	}
	if c.kind == KindFloat64 {
		return c.float64s, nil
	}
	values := make([]float64, c.Len())
	for row := range values {
		var ok bool
		if values[row], ok = c.Float(row); !ok {
			return nil, t.NotNumber(c, row)
		}
	}
	return values, nil
}

// NotNumber is the error for a cell of text where a number is needed.
func (t *Table) NotNumber(c Column, row int) error {
	return fmt.Errorf("column %q, %s: %q is not a number; correct the cell, empty it, or leave the row out with `where`",
		c.name, t.DescribeRow(row), c.String(row))
}

// DescribeRow names a row in a message: by its number from 1, and its id.
func (t *Table) DescribeRow(row int) string {
	if i, ok := t.index[ID]; ok {
		return fmt.Sprintf("row %d (id %s)", row+1, t.columns[i].String(row))
	}
	return fmt.Sprintf("row %d", row+1)
}

// With is the table with more columns. One whose name is taken replaces the old one.
func (t *Table) With(columns ...Column) *Table {
	all := slices.Clone(t.columns)
	for _, c := range columns {
		if i, ok := t.index[c.name]; ok {
			all[i] = c
		} else {
			all = append(all, c)
		}
	}
	return New(all...)
}

// Without is the table less the named columns, if it has them.
func (t *Table) Without(names ...string) *Table {
	return New(slices.DeleteFunc(slices.Clone(t.columns), func(c Column) bool {
		return slices.Contains(names, c.name)
	})...)
}

// Take is the given rows, in that order. The row −1 gives missing values.
func (t *Table) Take(rows []int) *Table {
	columns := make([]Column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = c.Take(rows)
	}
	return &Table{columns: columns, index: t.index}
}
