package load

import (
	"cmp"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/suggest"
	"github.com/dcid/dcid/stages/artifact"
)

// usualIDs are the columns that identify rows when none is named.
var usualIDs = []string{table.ID, "participant_id"}

// What an index with no name is called, in a text file and in a data frame.
const (
	unnamedFirst = "column1"
	unnamedIndex = "index"
)

// A tableReader reads the tables that one setting names, and remembers the lines that were not rows.
type tableReader struct {
	*tableOptions
	setting    string
	headerOnly bool
	// keys are the columns besides the id, such as a session, that tell rows apart where a file has them.
	keys []string

	titles, summaries []string
}

func (o *tableOptions) reader(setting string, headerOnly bool, keys ...string) *tableReader {
	return &tableReader{tableOptions: o, setting: setting, headerOnly: headerOnly, keys: keys}
}

// A userTable is one file's rows, with their ids in the first column.
type userTable struct {
	path      string
	rows      *table.Table
	id        string // the name that the ids had in the file; empty for row numbers
	rowLabels string // the index that pandas or R wrote, if that is not the ids
	// counted is true if the ids only number the rows, as they lie or as they once lay in a data frame.
	counted bool
	// gap is a line that may be a row without values, on which the row numbers after it depend, or 0.
	gap int
}

// file reads a table as it is written. The columns named text keep their cells as they are.
func (r *tableReader) file(path string, text ...string) (*table.Table, error) {
	t, err := table.ReadFile(path, table.ReadOptions{
		Expect: r.ID, Text: slices.Concat(text, r.keys), Columns: r.Columns,
		Decimal: r.Decimal, Encoding: r.Encoding, HeaderOnly: r.headerOnly,
	})
	if err != nil {
		return nil, pipeline.Errorf(r.setting, "%w", err)
	}
	r.titles, r.summaries = append(r.titles, t.Skipped().Titles...), append(r.summaries, t.Skipped().Summaries...)
	return t, nil
}

// warn tells the user of the lines that were skipped.
func (r *tableReader) warn(job *pipeline.Job) {
	if len(r.titles) > 0 {
		job.Warnf("skipped %d of a table's first lines as titles or comments, starting with %.60q", len(r.titles), r.titles[0])
	}
	artifact.WarnLeftOut(job, r.summaries, "the label of a summary, at the foot of a table")
}

// one reads a file and finds its ids.
func (r *tableReader) one(path string) (*userTable, error) {
	idNames := usualIDs
	if r.ID != "" {
		idNames = []string{r.ID}
	}
	t, err := r.file(path, idNames...)
	if err != nil {
		return nil, err
	}
	name, err := r.idColumn(t, idNames)
	if err != nil {
		return nil, pipeline.Errorf("id", "%s: %w", path, err)
	}
	one := &userTable{path: path, id: cmp.Or(r.ID, name), counted: name == ""}
	if t.RowLabels() != name {
		one.rowLabels = t.RowLabels()
	}
	// A row of a table with words in it would have had its own.
	if name == "" && !slices.ContainsFunc(t.Columns(), isText) {
		one.gap = t.Skipped().Gap
	}
	t = r.respellKeys(t, name)
	ids := table.RowNumbers(t.Len())
	if name != "" {
		if err := t.CheckUnique(slices.Compact(append([]string{name}, keyColumns(t, r.keys)[1:]...))...); err != nil {
			return nil, pipeline.Errorf(r.setting, "%s: %w", path, err)
		}
		labels, _ := t.Column(name)
		one.counted = r.ID == "" && (name == unnamedFirst || name == unnamedIndex) && labels.Kind() == table.KindInt
		// R labels rows from 1. As ids, those would match an array's rows off by one.
		if one.counted && name == unnamedFirst && countsFromOne(labels.Strings()) {
			one.id = ""
		} else {
			ids = labels.Strings()
		}
	}
	if t.Len() == 0 && !r.headerOnly {
		return nil, pipeline.Errorf(r.setting, "%s has a header and no rows", path)
	}
	one.rows = t.Without(name).Prepend(table.Text(table.ID, ids))
	return one, nil
}

func isText(c table.Column) bool { return c.Kind() == table.KindText }

func countsFromOne(labels []string) bool {
	return slices.Equal(labels, table.RowNumbers(len(labels) + 1)[1:])
}

// idColumn is the first of the names that the table has, or else its row labels.
// FreeSurfer's stand in even for a named column, since its tables cannot be given one.
func (r *tableReader) idColumn(t *table.Table, names []string) (string, error) {
	for _, name := range names {
		if found, ok := table.FindName(t.Names(), name); ok {
			return found, nil
		}
	}
	if r.ID != "" && !table.IsFreeSurferHeading(t.RowLabels()) {
		return "", suggest.Unknown("column", r.ID, t.Names())
	}
	return t.RowLabels(), nil
}

// respellKeys makes the keys text, with the names that they were asked for by.
func (r *tableReader) respellKeys(t *table.Table, id string) *table.Table {
	for _, key := range r.keys {
		if found, ok := table.FindName(t.Names(), key); ok && found != id {
			values, _ := t.Strings(found)
			t = t.Without(found).With(table.Text(key, values))
		}
	}
	return t
}

// checkGap is for a stage that cannot tell by a count of images whether an empty line was a row.
func (u *userTable) checkGap() error {
	if u.gap == 0 {
		return nil
	}
	return pipeline.Errorf("id", "%s: line %d is empty, and the rows below it have no ids but their numbers; name the column of ids, or remove the line, or write NA in it if it is a row",
		u.path, u.gap)
}

// join joins the files by id, and by each of the keys that both sides have. The
// first column is the ids, which repeat only if there are such keys. A row that a
// file lacks is empty in that file's columns. It also gives the first file by itself.
func (r *tableReader) join(files []pipeline.File) (joined *table.Table, first *userTable, err error) {
	if first, err = r.one(files[0].Path); err != nil {
		return nil, nil, err
	}
	joined = first.rows
	for _, file := range files[1:] {
		next, err := r.one(file.Path)
		if err != nil {
			return nil, nil, err
		}
		if first.counted || next.counted {
			return nil, nil, pipeline.Errorf("id", "name the column by which to join %s and %s; their rows may be in different orders", first.path, next.path)
		}
		if joined, err = r.joinByKeys(joined, next.rows); err != nil {
			return nil, nil, pipeline.Errorf(r.setting, "joining %s to %s: %w", next.path, first.path, err)
		}
	}
	if first.id == "" || joined.Has(first.id) {
		return joined, first, nil
	}
	// The id column stays under its own name too, for patterns and expressions.
	return table.New(slices.Insert(slices.Clone(joined.Columns()), 1, table.Text(first.id, joined.IDs()))...), first, nil
}

func (r *tableReader) joinByKeys(left, right *table.Table) (*table.Table, error) {
	return table.Join(left, right, slices.DeleteFunc(keyColumns(right, r.keys), func(key string) bool { return !left.Has(key) })...)
}

// keyColumns is the id column and those of the keys that the table has.
func keyColumns(t *table.Table, keys []string) []string {
	return append([]string{table.ID}, slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return !t.Has(key) || key == table.ID
	})...)
}
