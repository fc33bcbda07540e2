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

	read                     []*userTable
	titles, summaries, codes []string
}

func (o *tableOptions) reader(setting string, headerOnly bool, keys ...string) *tableReader {
	return &tableReader{tableOptions: o, setting: setting, headerOnly: headerOnly, keys: slices.Concat(keys, o.visitIDs())}
}

// A userTable tells of one file.
type userTable struct {
	path      string
	ids       []string // of its rows, in their order
	id        string   // the name that the ids had in the file; empty for row numbers
	rowLabels string   // the index that pandas or R wrote, if that is not the ids
	// counted is true if the ids only number the rows, as they lie or as they once lay in a data frame.
	counted bool
	// gap is a line that may be a row without values, on which the row numbers after it depend, or 0.
	gap int
}

// file reads a table as it is written. The columns named text keep their cells as they are.
func (r *tableReader) file(path string, text ...string) (*table.Table, error) {
	t, err := table.ReadFile(path, table.ReadOptions{
		Expect: r.subjectID(), Text: slices.Concat(text, r.keys), Columns: r.Columns,
		Sheet: r.Sheet, Decimal: r.Decimal, Encoding: r.Encoding, HeaderOnly: r.headerOnly,
	})
	if err != nil {
		return nil, pipeline.Errorf(r.setting, "%w", err)
	}
	r.titles, r.summaries = append(r.titles, t.Skipped().Titles...), append(r.summaries, t.Skipped().Summaries...)
	r.dropCodes(t, slices.Concat(text, r.keys))
	return t, nil
}

// warn tells the user of the lines that were skipped, and of the codes that were found.
func (r *tableReader) warn(job *pipeline.Job) {
	if len(r.titles) > 0 {
		job.Warnf("skipped %d of a table's first lines as titles or comments, starting with %.60q", len(r.titles), r.titles[0])
	}
	artifact.WarnLeftOut(job, r.summaries, "the label of a summary, at the foot of a table")
	if len(r.codes) > 0 {
		job.Warnf("took codes for missing values, which `missing: []` would keep: %s", artifact.SomeOf(r.codes))
	}
}

// one reads a file, and makes its ids the first column.
func (r *tableReader) one(path string) (*table.Table, *userTable, error) {
	idNames := usualIDs
	if r.subjectID() != "" {
		idNames = r.ID[:1]
	}
	t, err := r.file(path, idNames...)
	if err != nil {
		return nil, nil, err
	}
	if t.Len() == 0 && !r.headerOnly {
		return nil, nil, pipeline.Errorf(r.setting, "%s has a header and no rows", path)
	}
	name, err := r.idColumn(t, idNames)
	if err != nil {
		return nil, nil, pipeline.Errorf("id", "%s: %w", path, err)
	}
	one := &userTable{path: path, id: cmp.Or(r.subjectID(), name), counted: name == ""}
	if t.RowLabels() != name {
		one.rowLabels = t.RowLabels()
	}
	// A row of a table with words in it would have had its own.
	if name == "" && !slices.ContainsFunc(t.Columns(), isText) {
		one.gap = t.Skipped().Gap
	}
	if labels, err := t.Column(name); err == nil {
		if row := slices.Index(labels.Strings(), ""); row >= 0 {
			return nil, nil, pipeline.Errorf(r.setting, "%s: row %d has no %s; fill it in or remove the row", path, row+1, name)
		}
		one.counted = r.subjectID() == "" && (name == unnamedFirst || name == unnamedIndex) && labels.Kind() == table.KindInt
		// R labels rows from 1. As ids, those would match an array's rows off by one.
		if one.counted && name == unnamedFirst && countsFromOne(labels.Strings()) {
			one.id = ""
		} else {
			one.ids = withoutPointZero(labels.Strings())
		}
	}
	if one.ids == nil {
		one.ids = table.RowNumbers(t.Len())
	}
	r.read = append(r.read, one)
	return r.respellKeys(t, name).Without(name).Prepend(table.Text(table.ID, one.ids)), one, nil
}

// withoutPointZero undoes what a column of floats does to ids, if it did so to all of them.
func withoutPointZero(ids []string) []string {
	whole := make([]string, len(ids))
	for row, id := range ids {
		if whole[row] = table.TrimPointZero(id); whole[row] == id {
			return ids
		}
	}
	return whole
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
	if r.subjectID() != "" && !table.IsFreeSurferHeading(t.RowLabels()) {
		return "", suggest.Unknown("column", r.subjectID(), t.Names())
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
