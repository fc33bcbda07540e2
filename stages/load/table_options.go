package load

import (
	"cmp"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// tableOptions are the settings of every kind that reads users' tables.
type tableOptions struct {
	ID       []string  `yaml:"id" optional:"true" help:"the column that identifies rows, or a list with the subject's first and then the visit's; by default id, participant_id or the index that pandas wrote, and failing those the row numbers from 0"`
	Where    string    `yaml:"where" optional:"true" help:"a condition that rows must meet to be kept"`
	Columns  []string  `yaml:"columns" optional:"true" help:"the columns to read, of a table too wide to read whole, with * for any text; by default all"`
	Missing  *[]string `yaml:"missing" optional:"true" help:"codes for a missing value, beside -999, -9999 and UK Biobank's; [] takes every number for a value"`
	Sheet    string    `yaml:"sheet" optional:"true" help:"the sheet to read, of a workbook that has several"`
	Decimal  string    `yaml:"decimal" optional:"true" enum:"point,comma" help:"the decimal mark, for a text file that leaves it in doubt"`
	Encoding string    `yaml:"encoding" optional:"true" help:"the encoding of a text file that is not UTF-8 and has no byte-order mark, such as windows-1252"`

	filter *formula.Formula
}

// subjectID is the first of `id`, or empty.
func (o *tableOptions) subjectID() string { return cmp.Or(o.ID...) }

// visitIDs are the rest of `id`.
func (o *tableOptions) visitIDs() []string { return o.ID[min(1, len(o.ID)):] }

// describe gives later steps the columns and a bound on the rows, and compiles `where` over the columns.
func (o *tableOptions) describe(c *pipeline.Check, columns []string, rows int) (err error) {
	artifact.DescribeTable(c, columns, rows)
	artifact.DescribeCodes(c, o.Missing == nil)
	if o.Where == "" {
		return nil
	}
	if o.filter, err = expression.Compile("where", &o.Where, columns); err == nil && o.filter.Fits() {
		err = pipeline.Errorf("where", "z is fitted on training rows, and there is no split yet; put this condition in a target's `where`")
	}
	return err
}

// checkColumns makes sure that the tables have what `columns` names. Header
// gives their joined columns under some options.
func (o *tableOptions) checkColumns(header func(*tableOptions) (*table.Table, error)) (*table.Table, error) {
	t, err := header(o)
	if err != nil {
		return nil, err
	}
	for _, name := range o.Columns {
		if table.Select(t.Names(), name) == nil {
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

// checkTables gives the columns that [tableReader.rows] will. Setting is the one that names the files.
func (o *tableOptions) checkTables(setting string, files []pipeline.File) ([]string, error) {
	t, err := o.checkColumns(func(o *tableOptions) (*table.Table, error) {
		t, _, err := o.reader(setting, true).rows(files)
		return t, err
	})
	if err != nil {
		return nil, err
	}
	return t.Names(), nil
}

// selectRows lists the rows of t that meet `where`, in the order of their ids,
// so that the order of a file's rows changes nothing.
func (o *tableOptions) selectRows(job *pipeline.Job, t *table.Table) (rows []int, err error) {
	rows = seq.UpTo(t.Len())
	if o.filter != nil {
		if rows, err = expression.Filter(job, o.filter, t, rows, nil); err != nil {
			return nil, err
		}
	}
	return seq.Pick(rows, table.OrderOf(seq.Pick(t.IDs(), rows))), nil
}
