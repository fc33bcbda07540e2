package load

import (
	"context"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Table is the kind load_table.
var Table = pipeline.Kind{
	Name: "load_table", Version: 2, Settings: &loadTable{},
	Help: "Reads a table of traits and covariates, or joins several by id. " +
		"A file is CSV, TSV, Excel, Parquet or Arrow IPC.",
	Makes:   []string{artifact.SortTable},
	Exports: []string{artifact.TableFile, artifact.LeftOutFile.Name},
}

type loadTable struct {
	Path []pipeline.File `yaml:"path" length:"1-" help:"the file, or a list of files to join"`
	tableOptions
}

func (s *loadTable) Check(c *pipeline.Check) error {
	columns, err := s.checkTables("path", s.Path)
	if err != nil {
		return err
	}
	return s.describe(c, columns, 0)
}

func (s *loadTable) Run(_ context.Context, job *pipeline.Job) error {
	reader := s.reader("path", false)
	t, first, err := reader.rows(s.Path)
	if err != nil {
		return err
	}
	if ids, found := ownIDs(t, first); found {
		t = t.With(table.Text(table.ID, ids))
	} else if err := first.checkGap(); err != nil {
		return err
	}
	reader.warn(job)
	if _, err = reader.keepRows(job, t); err != nil {
		return err
	}
	job.Summarize("rows", t.Len(), "columns", len(t.Columns())-1)
	return artifact.WriteTable(job, t)
}

// ownIDs finds the only column that is named as ids are and tells the rows apart, in a file whose rows are only counted.
// Rows that have it are not to be matched by position.
func ownIDs(t *table.Table, file *userTable) (ids []string, found bool) {
	if !file.counted {
		return nil, false
	}
	columns := slices.DeleteFunc(slices.Clone(t.Without(table.ID).Columns()), func(c table.Column) bool {
		return !table.NamedAsLabel(c.Name()) || table.NamedAsIndex(c.Name()) || !holdsIDs(c)
	})
	if len(columns) != 1 {
		return nil, false
	}
	return withoutPointZero(columns[0].Strings()), true
}
