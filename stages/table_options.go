package stages

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dcid/dcid/formula"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/suggest"
)

// usualIDs are the columns that identify rows when none is named.
var usualIDs = []string{table.ID, "participant_id"}

// unnamedFirst is what a first column with no name is called.
const unnamedFirst = "column1"

// tableOptions are the settings of every kind that reads users' tables.
type tableOptions struct {
	ID      string   `yaml:"id" optional:"true" help:"the column that identifies rows; by default id, participant_id or the index that pandas wrote, and failing those the row numbers from 0"`
	Where   string   `yaml:"where" optional:"true" help:"a condition that rows must meet to be kept"`
	Columns []string `yaml:"columns" optional:"true" help:"the columns to read, of a table too wide to read whole; by default all"`
	Decimal string   `yaml:"decimal" optional:"true" enum:"point,comma" help:"the decimal mark, for a text file that leaves it in doubt"`

	filter *formula.Formula
}

// checkTables reads the files' headers, and returns the columns that
// [tableOptions.readTables] will give. Setting is the one that names the files.
func (o *tableOptions) checkTables(setting string, files []pipeline.File, keys ...string) ([]string, error) {
	t, err := o.join(setting, files, keys, true)
	if err != nil {
		return nil, err
	}
	for _, name := range o.Columns {
		if _, ok := table.FindName(t.Names(), name); !ok {
			all := tableOptions{ID: o.ID}
			columns, _ := all.checkTables(setting, files, keys...)
			return nil, pipeline.Unknown("columns", "column", name, columns)
		}
	}
	return t.Names(), nil
}

// readTables joins the files by id, and by each of the further keys, such as a
// session, that both sides have. The first column is the ids, which repeat only
// if there are such keys. A row that a file lacks is empty in that file's columns.
func (o *tableOptions) readTables(setting string, files []pipeline.File, keys ...string) (*table.Table, error) {
	return o.join(setting, files, keys, false)
}

func (o *tableOptions) join(setting string, files []pipeline.File, keys []string, headerOnly bool) (*table.Table, error) {
	var joined *table.Table
	var firstID string
	for i, file := range files {
		one, err := o.readOne(setting, file.Path, keys, headerOnly)
		if err != nil {
			return nil, err
		}
		t, id := one.rows, one.id
		if i == 0 {
			joined, firstID = t, id
			continue
		}
		if (id == "" || firstID == "") && (id != firstID || t.Len() != joined.Len()) {
			return nil, pipeline.Errorf("id", "name the column by which to join %s and %s", files[0].Path, file.Path)
		}
		on := slices.DeleteFunc(keyColumns(t, keys), func(key string) bool { return !joined.Has(key) })
		if joined, err = table.Join(joined, t, on...); err != nil {
			return nil, pipeline.Errorf(setting, "joining %s to %s: %w", file.Path, files[0].Path, err)
		}
	}
	if firstID == "" || joined.Has(firstID) {
		return joined, nil
	}
	// The id column stays under its own name too, for patterns and expressions.
	return table.New(slices.Insert(slices.Clone(joined.Columns()), 1, table.Text(firstID, joined.IDs()))...), nil
}

// A userTable is one file's rows, with their ids in the first column.
type userTable struct {
	rows      *table.Table
	id        string // the name that the ids had in the file; empty for row numbers
	rowLabels string // the index that pandas or R wrote, if that is not the ids
}

// readOne reads a file. Its keys get the spelling that they were asked for by.
func (o *tableOptions) readOne(setting, path string, keys []string, headerOnly bool) (*userTable, error) {
	text := usualIDs
	if o.ID != "" {
		text = []string{o.ID}
	}
	t, err := table.ReadFile(path, table.ReadOptions{
		Expect: o.ID, Text: slices.Concat(text, keys), Columns: o.Columns, Decimal: o.Decimal, HeaderOnly: headerOnly,
	})
	if err != nil {
		return nil, pipeline.Errorf(setting, "%w", err)
	}
	name, err := o.idColumn(t)
	if err != nil {
		return nil, pipeline.Errorf("id", "%s: %w", path, err)
	}
	one := &userTable{id: cmp.Or(o.ID, name)}
	if t.RowLabels() != name {
		one.rowLabels = t.RowLabels()
	}
	for _, key := range keys {
		if found, ok := table.FindName(t.Names(), key); ok && found != name {
			values, _ := t.Strings(found)
			t = t.Without(found).With(table.Text(key, values))
		}
	}
	ids := table.RowNumbers(t.Len())
	if name != "" {
		on := append([]string{name}, keyColumns(t, keys)[1:]...)
		if err := t.CheckUnique(slices.Compact(on)...); err != nil {
			return nil, pipeline.Errorf(setting, "%s: %w", path, err)
		}
		// R labels rows from 1. As ids, those would match an array's rows off by one.
		if labels, _ := t.Strings(name); o.ID != "" || name != unnamedFirst || !countsFromOne(labels) {
			ids = labels
		}
	}
	if t.Len() == 0 && !headerOnly {
		return nil, pipeline.Errorf(setting, "%s has a header and no rows", path)
	}
	one.rows = t.Without(name).Prepend(table.Text(table.ID, ids))
	return one, nil
}

func countsFromOne(labels []string) bool {
	return slices.Equal(labels, table.RowNumbers(len(labels) + 1)[1:])
}

func (o *tableOptions) idColumn(t *table.Table) (string, error) {
	if o.ID != "" {
		name, ok := table.FindName(t.Names(), o.ID)
		if !ok {
			return "", suggest.Unknown("column", o.ID, t.Names())
		}
		return name, nil
	}
	for _, usual := range usualIDs {
		if name, ok := table.FindName(t.Names(), usual); ok {
			return name, nil
		}
	}
	return t.RowLabels(), nil
}

// keyColumns is the id column and those of the keys that the table has.
func keyColumns(t *table.Table, keys []string) []string {
	return append([]string{table.ID}, slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return !t.Has(key) || key == table.ID
	})...)
}

// checkWhere compiles the row filter over the columns that it will be given.
func (o *tableOptions) checkWhere(columns []string) (err error) {
	if o.Where == "" {
		return nil
	}
	if o.filter, err = compileExpression("where", &o.Where, columns); err == nil && o.filter.Fits() {
		err = pipeline.Errorf("where", "z is fitted on training rows, and there is no split yet; put this condition in a target's `where`")
	}
	return err
}

// filterRows keeps the rows of t that meet `where`, and tells which they were.
func (o *tableOptions) filterRows(job *pipeline.Job, t *table.Table) (*table.Table, []int, error) {
	if o.filter == nil {
		return t, seq.UpTo(t.Len()), nil
	}
	rows, err := filterBy(job, o.filter, t, nil)
	if err != nil {
		return nil, nil, err
	}
	return t.Take(rows), rows, nil
}

// filterBy applies a stage's `where`, and reports what it left out.
func filterBy(job *pipeline.Job, filter *formula.Formula, t *table.Table, fitRows []int) ([]int, error) {
	rows, err := filter.Filter(t, fitRows)
	if err != nil {
		return nil, settingError("where", err)
	}
	if len(rows) == 0 {
		return nil, pipeline.Errorf("where", "none of the %d rows has %s", t.Len(), filter)
	}
	warnLeftOut(job, idsOutside(t.IDs(), rows), fmt.Sprint("values that do not meet ", filter))
	return rows, nil
}

// idsOutside is the ids of all but the given rows, which are in rising order.
func idsOutside(ids []string, rows []int) []string {
	var outside []string
	for row, id := range ids {
		if len(rows) > 0 && rows[0] == row {
			rows = rows[1:]
		} else {
			outside = append(outside, id)
		}
	}
	return outside
}
