package artifact

import (
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

// TableFile holds the rows of an artifact of [SortTable].
const TableFile = "table.parquet"

// idsPart is the part of an artifact that its ids are.
const idsPart = "ids"

// columnPart, before a column's name, is the part that the column is.
const columnPart = "column/"

// A Table is rows with ids: a cohort's columns, or [Features]. The step depends
// on all of it, unless it calls [Table.Use].
type Table struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Table) Sort() pipeline.Sort { return whole(SortTable, SortFeatures) }

type tableDescription struct {
	columns []string
	rows    int
}

// DescribeTable gives the columns of a table or of features, the ids first, and
// an upper bound on the rows. Either is zero if it is not known.
func DescribeTable(c *pipeline.Check, columns []string, rows int) {
	pipeline.Describe(c, tableDescription{columns, rows})
}

// Columns are the names of the columns, the ids first.
func (t Table) Columns() []string { return pipeline.Described[tableDescription](t.Input).columns }

// Rows is an upper bound on the number of rows, or 0 if none is known.
func (t Table) Rows() int { return pipeline.Described[tableDescription](t.Input).rows }

type mayHoldCodes bool

// DescribeCodes tells whether the table may hold codes for missing values that its user has not listed.
func DescribeCodes(c *pipeline.Check, unlisted bool) { pipeline.Describe(c, mayHoldCodes(unlisted)) }

// MayHoldCodes is what [DescribeCodes] was told.
func (t Table) MayHoldCodes() bool { return bool(pipeline.Described[mayHoldCodes](t.Input)) }

// Use declares, from Check, that the step reads the ids and these columns. It
// then runs again only when a column that it uses has changed.
func (t Table) Use(columns ...string) { t.Reads(columnParts(columns)...) }

// UseAll makes the step depend on all of the artifact, whatever else it has declared.
func (t Table) UseAll() { t.Reads(pipeline.Everything) }

func columnParts(columns []string) []string {
	parts := []string{idsPart}
	for _, name := range columns {
		parts = append(parts, columnPart+name)
	}
	return parts
}

// ColumnsRead lists the columns that a finished step declared through [Table.Use].
func ColumnsRead(step *pipeline.Step) (names []string) {
	for _, in := range step.Record.Inputs {
		for part := range in.Parts {
			if name, ok := strings.CutPrefix(part, columnPart); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

func (t Table) file() string {
	if t.Is(SortTable) {
		return TableFile
	}
	return FeaturesFile
}

// Read gives the ids and the named columns.
func (t Table) Read(columns ...string) (*table.Table, error) {
	return table.ReadParquet(t.Artifact().Path(t.file(), columnParts(columns)...), append([]string{table.ID}, columns...)...)
}

// ReadAll gives every column.
func (t Table) ReadAll() (*table.Table, error) { return table.ReadParquet(t.Artifact().Path(t.file())) }

// WriteTable stores an artifact of [SortTable].
func WriteTable(job *pipeline.Job, t *table.Table) error { return writeWithParts(job, TableFile, t) }

// writeWithParts stores a table that has ids, and makes each column a part with a digest of its own.
func writeWithParts(job *pipeline.Job, file string, t *table.Table) error {
	written := make(chan error)
	go func() { written <- t.WriteParquet(job.Path(file)) }()
	for i, hash := range table.Hash(t, store.NewHash) {
		name := t.Columns()[i].Name()
		if job.SetPart(columnPart+name, hash.Digest()); name == table.ID {
			job.SetPart(idsPart, hash.Digest())
		}
	}
	return <-written
}
