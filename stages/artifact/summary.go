package artifact

import (
	"errors"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// A Summary compares methods over a sweep.
type Summary struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Summary) Sort() pipeline.Sort { return whole(SortSummary) }

// SummaryFile has a row for each method and point of the sweep, and ReportedFile
// the scores behind those rows. Both begin with the columns of a [Place].
var (
	SummaryFile  = Records[MeanScore]{"summary.parquet"}
	ReportedFile = Records[GridScore]{"reported.parquet"}
)

const methodColumn = "method"

// A Place is a method, at some values of a sweep's axes.
type Place struct {
	Method string
	Axes   []pipeline.AxisValue
}

// A MeanScore averages the scores of a method with the settings that tuning chose.
type MeanScore struct {
	ICM             float64 `column:"icm"`
	SD              float64 `column:"sd"`
	Informativeness float64 `column:"informativeness"`
	Compactness     float64 `column:"compactness"`
	Minimality      float64 `column:"minimality"`
	Leak            float64 `column:"leak"`
	Runs            int     `column:"runs"`
	Setting         string  `column:"setting"`
}

// Placed is a row of [SummaryFile] or of [ReportedFile].
type Placed[T any] struct {
	Place
	Row T
}

// Fields is the row's column names and values in turn, for [pipeline.Job.Summarize].
func (p Placed[T]) Fields() []any {
	fields := []any{methodColumn, p.Method}
	for _, value := range p.Axes {
		fields = append(fields, value.Axis, value.Value)
	}
	return append(fields, Fields(p.Row)...)
}

// IsSummaryColumn reports whether an axis of that name would clash with a column of the files.
func IsSummaryColumn(name string) bool {
	return name == methodColumn || Tabulate[MeanScore]().Has(name) || Tabulate[GridScore]().Has(name)
}

// WriteSummary stores an artifact of [SortSummary].
func WriteSummary(job *pipeline.Job, means []Placed[MeanScore], reported []Placed[GridScore]) error {
	return errors.Join(tabulatePlaced(means).WriteParquet(job.Path(SummaryFile.Name)), tabulatePlaced(reported).WriteParquet(job.Path(ReportedFile.Name)))
}

func tabulatePlaced[T any](rows []Placed[T]) *table.Table {
	tables := make([]*table.Table, len(rows))
	for i, row := range rows {
		tables[i] = AxisRow(row.Axes).Prepend(table.Text(methodColumn, []string{row.Method})).With(Tabulate(row.Row).Columns()...)
	}
	return table.Stack(tables...)
}

// AxisRow is a table of one row, with a column for each axis.
func AxisRow(values []pipeline.AxisValue) *table.Table {
	columns := make([]table.Column, len(values))
	for i, value := range values {
		columns[i] = AxisColumn(value.Axis, value.Value)
	}
	return table.New(columns...)
}

// Read gives the rows of [SummaryFile].
func (s Summary) Read() ([]Placed[MeanScore], error) {
	t, err := table.ReadParquet(s.Artifact().Path(SummaryFile.Name))
	if err != nil {
		return nil, err
	}
	means, errMeans := SummaryFile.Parse(t)
	methods, errMethods := t.Strings(methodColumn)
	if err := errors.Join(errMeans, errMethods); err != nil {
		return nil, err
	}
	axes := slices.DeleteFunc(slices.Clone(t.Columns()), func(c table.Column) bool { return IsSummaryColumn(c.Name()) })
	rows := make([]Placed[MeanScore], len(means))
	for i, mean := range means {
		rows[i] = Placed[MeanScore]{Place{Method: methods[i]}, mean}
		for _, c := range axes {
			rows[i].Axes = append(rows[i].Axes, pipeline.AxisValue{Axis: c.Name(), Value: axisValue(c, i)})
		}
	}
	return rows, nil
}
