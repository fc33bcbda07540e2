package load

import (
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// tableOptions are the settings of every kind that reads users' tables.
type tableOptions struct {
	ID       string   `yaml:"id" optional:"true" help:"the column that identifies rows; by default id, participant_id or the index that pandas wrote, and failing those the row numbers from 0"`
	Where    string   `yaml:"where" optional:"true" help:"a condition that rows must meet to be kept"`
	Columns  []string `yaml:"columns" optional:"true" help:"the columns to read, of a table too wide to read whole; by default all"`
	Decimal  string   `yaml:"decimal" optional:"true" enum:"point,comma" help:"the decimal mark, for a text file that leaves it in doubt"`
	Encoding string   `yaml:"encoding" optional:"true" help:"the encoding of a text file that is not UTF-8 and has no byte-order mark, such as windows-1252"`

	filter *formula.Formula
}

// checkColumns makes sure that the tables have what `columns` names. Header
// gives their joined columns under some options.
func (o *tableOptions) checkColumns(header func(*tableOptions) (*table.Table, error)) (*table.Table, error) {
	t, err := header(o)
	if err != nil {
		return nil, err
	}
	for _, name := range o.Columns {
		if _, ok := table.FindName(t.Names(), name); !ok {
			unlimited := *o
			unlimited.Columns = nil
			if all, err := header(&unlimited); err == nil {
				t = all
			}
			return nil, pipeline.Unknown("columns", "column", name, t.Names())
		}
	}
	return t, nil
}

// checkTables gives the columns that [tableReader.join] will. Setting is the one that names the files.
func (o *tableOptions) checkTables(setting string, files []pipeline.File) ([]string, error) {
	t, err := o.checkColumns(func(o *tableOptions) (*table.Table, error) {
		t, _, err := o.reader(setting, true).join(files)
		return t, err
	})
	if err != nil {
		return nil, err
	}
	return t.Names(), nil
}

// checkWhere compiles the row filter over the columns that it will be given.
func (o *tableOptions) checkWhere(columns []string) (err error) {
	if o.Where == "" {
		return nil
	}
	if o.filter, err = expression.Compile("where", &o.Where, columns); err == nil && o.filter.Fits() {
		err = pipeline.Errorf("where", "z is fitted on training rows, and there is no split yet; put this condition in a target's `where`")
	}
	return err
}

// filterRows keeps the rows of t that meet `where`, and tells which they were.
func (o *tableOptions) filterRows(job *pipeline.Job, t *table.Table) (*table.Table, []int, error) {
	all := seq.UpTo(t.Len())
	if o.filter == nil {
		return t, all, nil
	}
	rows, err := expression.Filter(job, o.filter, t, all, nil)
	if err != nil {
		return nil, nil, err
	}
	return t.Take(rows), rows, nil
}
