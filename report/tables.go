package report

import (
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// read is a stored table, or nil if the artifact has none with these columns.
func (b *builder) read(a *pipeline.Artifact, file string, columns ...string) *table.Table {
	if !a.Has(file) || !b.ok(b.ctx.Err()) {
		return nil
	}
	t, err := table.ReadParquet(a.Path(file))
	if !b.ok(err) {
		return nil
	}
	for _, name := range columns {
		if !t.Has(name) {
			return nil
		}
	}
	return t
}

// column is a column that [builder.read] was asked for.
func column(t *table.Table, name string) table.Column {
	c, _ := t.Column(name)
	return c
}

// rowsWhere keeps the rows that have the value in the named column.
func rowsWhere(t *table.Table, name, value string) *table.Table {
	var rows []int
	for row, text := range column(t, name).Strings() {
		if text == value {
			rows = append(rows, row)
		}
	}
	return t.Take(rows)
}
