package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/subjects"
)

// rows is [tableReader.join], with the visit in each id if `id` is a list.
func (r *tableReader) rows(files []pipeline.File) (*table.Table, *userTable, error) {
	t, first, err := r.join(files)
	if err != nil || len(r.visitIDs()) == 0 {
		return t, first, err
	}
	subject, ids := t.IDs(), slices.Clone(t.IDs())
	for _, name := range r.visitIDs() {
		visits, err := t.Strings(name)
		if err != nil {
			return nil, nil, pipeline.Unknown("id", "column", name, t.Names())
		}
		appendToIDs(ids, visits)
	}
	if _, named := subjects.FindColumn(t.Names()); !named {
		t = t.With(table.Text(subjects.Column, subject))
	}
	return t.With(table.Text(table.ID, ids)), first, nil
}

func appendToIDs(ids, values []string) {
	for row := range ids {
		if values[row] != "" {
			ids[row] += "_" + values[row]
		}
	}
}

// join joins the files by id, and by each of the keys that both sides have. The
// first column is the ids, which may repeat. A row that a file lacks is empty in
// that file's columns. It also tells of the first file.
func (r *tableReader) join(files []pipeline.File) (joined *table.Table, first *userTable, err error) {
	if joined, first, err = r.one(files[0].Path); err != nil {
		return nil, nil, err
	}
	for _, file := range files[1:] {
		t, next, err := r.one(file.Path)
		if err != nil {
			return nil, nil, err
		}
		if first.counted || next.counted {
			return nil, nil, pipeline.Errorf("id", "name the column by which to join %s and %s; their rows may be in different orders", first.path, next.path)
		}
		if joined, err = r.joinByKeys(joined, t); err != nil {
			return nil, nil, pipeline.Errorf(r.setting, "joining %s to %s: %w", next.path, first.path, err)
		}
	}
	if first.id == "" || joined.Has(first.id) {
		return joined, first, nil
	}
	// The id column stays under its own name too, for patterns and expressions.
	return table.New(slices.Insert(slices.Clone(joined.Columns()), 1, table.Text(first.id, joined.IDs()))...), first, nil
}

// joinByKeys uses both tables up. Where they have a column of one name, a table
// of visits keeps the name against one of subjects: its age is that at the scan.
func (r *tableReader) joinByKeys(left, right *table.Table) (*table.Table, error) {
	keys := keyColumns(right, r.keys)
	shared := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !left.Has(key) })
	isFiner := len(keys) > len(keyColumns(left, r.keys)) || left.CheckUnique(shared...) == nil && right.CheckUnique(shared...) != nil
	return table.Join(left, right, table.JoinOptions{On: shared, RightKeepsNames: isFiner})
}

// keyColumns is the id column and those of the keys that the table has.
func keyColumns(t *table.Table, keys []string) []string {
	columns := []string{table.ID}
	for _, key := range keys {
		if t.Has(key) && !slices.Contains(columns, key) {
			columns = append(columns, key)
		}
	}
	return columns
}

// keepRows is [tableOptions.selectRows] in place. The rows that stay must have distinct ids.
func (r *tableReader) keepRows(job *pipeline.Job, t *table.Table) (rows []int, err error) {
	if rows, err = r.selectRows(job, t); err != nil {
		return nil, err
	}
	t.Keep(rows)
	ids := t.IDs()
	for row := 1; row < len(ids); row++ {
		if ids[row] == ids[row-1] {
			return nil, r.repeatError(t, ids[row])
		}
	}
	return rows, nil
}

// repeatError names the rows of a file that repeat an id, and a column of t that may be their visit.
func (r *tableReader) repeatError(t *table.Table, id string) error {
	fault, name := fmt.Sprintf("several rows have the id %q", id), table.ID
	for _, file := range slices.Backward(r.read) {
		rows := slices.DeleteFunc(seq.UpTo(len(file.ids)), func(row int) bool { return table.PlainID(file.ids[row]) != table.PlainID(id) })
		if name = file.id; len(rows) > 1 {
			fault = fmt.Sprintf("%s: rows %d and %d have the same %s, %q", file.path, rows[0]+1, rows[1]+1, file.id, id)
		}
	}
	visit, ok := subjects.FindVisit(t)
	if !ok {
		return pipeline.Errorf(r.setting, "%s; keep one of them with `where`, or give each its own", fault)
	}
	list := slices.Concat([]string{name}, r.visitIDs(), []string{visit})
	return pipeline.Errorf(r.setting, "%s; if they are visits, write `id: [%s]`, or keep one of them with `where`", fault, strings.Join(list, ", "))
}
