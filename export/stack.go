package export

import (
	"context"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// batchRows is the least number of rows that are written together, so that a
// sweep of small tables does not give thousands of row groups.
const batchRows = 1 << 16

// An Amender is a kind's settings that add to a table what only the whole sweep
// can tell, such as p-values that are adjusted for the number of tests.
type Amender interface {
	// AmendTable returns what to do to the stacked table of that file's name, or
	// nil. It is called on empty settings, and outside a sweep too.
	AmendTable(file string) func(*table.Table) (*table.Table, error)
}

// A stack is one table of a stage over the cells of a sweep, with a column for
// each axis. It is read a few cells at a time.
type stack struct {
	file   string
	cells  []pipeline.Cell
	header *table.Table // every cell's columns, in kinds that hold all their values
	axes   *table.Table // a row for each cell
	amend  func(*table.Table) (*table.Table, error)
}

// Stacked is one of a stage's small tables as it is exported: over all cells
// that have it, after a column for each axis. It has no columns if none has it.
func Stacked(ctx context.Context, output pipeline.Output, file string) (*table.Table, error) {
	s, err := newStack(output, file)
	if err != nil {
		return nil, err
	}
	var batches []*table.Table
	err = s.each(ctx, func(t *table.Table) error {
		batches = append(batches, t)
		return nil
	})
	return table.Stack(batches...), err
}

func amendment(output pipeline.Output, file string) func(*table.Table) (*table.Table, error) {
	if amender, ok := output.Kind.Settings.(Amender); ok {
		return amender.AmendTable(file)
	}
	return nil
}

func newStack(output pipeline.Output, file string) (*stack, error) {
	cells := slices.DeleteFunc(slices.Clone(output.Cells), func(c pipeline.Cell) bool { return !c.Artifact.Has(file) })
	headers, axes := make([]*table.Table, len(cells)), make([]*table.Table, len(cells))
	for i, cell := range cells {
		var err error
		if headers[i], err = table.ReadParquetHeader(cell.Artifact.Path(file)); err != nil {
			return nil, err
		}
	}
	header := table.Stack(headers...)
	for i, cell := range cells {
		axes[i] = axisRow(cell.Values, header)
	}
	return &stack{file, cells, header, table.Stack(axes...), amendment(output, file)}, nil
}

// axisRow makes a table of one row. An axis that has a column's name becomes NAME_axis.
func axisRow(values []pipeline.AxisValue, header *table.Table) *table.Table {
	row := table.New()
	for _, v := range values {
		name := v.Axis
		for header.Has(name) || row.Has(name) {
			name += "_axis"
		}
		row = row.With(artifact.AxisColumn(name, v.Value))
	}
	return row
}

// each passes all rows to use, in one batch or more of the same columns.
func (s *stack) each(ctx context.Context, use func(*table.Table) error) error {
	var batch []*table.Table
	rows := 0
	for i := range s.cells {
		if err := ctx.Err(); err != nil {
			return err
		}
		t, err := s.read(i)
		if err != nil {
			return err
		}
		batch, rows = append(batch, t), rows+t.Len()
		if i < len(s.cells)-1 && (rows < batchRows || s.amend != nil) {
			continue
		}
		if t = table.Stack(batch...); s.amend != nil {
			if t, err = s.amend(t); err != nil {
				return err
			}
		}
		if err := use(t); err != nil {
			return err
		}
		batch, rows = nil, 0
	}
	return nil
}

// read is a cell's rows, in the stack's columns.
func (s *stack) read(cell int) (*table.Table, error) {
	t, err := table.ReadParquet(s.cells[cell].Artifact.Path(s.file))
	if err != nil {
		return nil, err
	}
	columns := s.axes.Take(slices.Repeat([]int{cell}, t.Len())).Columns()
	for _, want := range s.header.Columns() {
		c, err := t.Column(want.Name())
		if err != nil {
			c = table.Missing(want.Name(), want.Kind(), t.Len())
		}
		columns = append(columns, c.As(want.Kind()))
	}
	return table.New(columns...), nil
}
