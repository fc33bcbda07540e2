package artifact

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// Records is a Parquet file with a row for each value of the struct T.
//
// A field of T is a string, an int, a float64 or a bool, and its tag names the
// column: `column:"r2"`. An embedded struct adds its fields. A file may lack a
// column that is tagged `column:"name,optional"`; lacking any other is an error.
type Records[T any] struct{ Name string }

// Write stores the rows as the step's file.
func (r Records[T]) Write(job *pipeline.Job, rows ...T) error {
	return Tabulate(rows...).WriteParquet(job.Path(r.Name))
}

func (r Records[T]) read(in *pipeline.Input) ([]T, error) {
	t, err := table.ReadParquet(in.Artifact().Path(r.Name))
	if err != nil {
		return nil, err
	}
	return r.Parse(t)
}

// readOne reads a file that has one row.
func (r Records[T]) readOne(in *pipeline.Input) (row T, err error) {
	rows, err := r.read(in)
	if err != nil {
		return row, err
	}
	if len(rows) != 1 {
		return row, fmt.Errorf("%s has %d rows, and should have one", r.Name, len(rows))
	}
	return rows[0], nil
}

// Parse takes the rows from a table with the file's columns, such as the file stacked over a sweep.
func (r Records[T]) Parse(t *table.Table) ([]T, error) {
	rows := make([]T, t.Len())
	all := reflect.ValueOf(rows)
	for _, f := range fieldsOf[T]() {
		if f.optional && !t.Has(f.name) {
			continue
		}
		c, err := t.Column(f.name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.Name, err)
		}
		for i := range rows {
			switch number, _ := c.Float(i); f.kind {
			case reflect.Float64:
				all.Index(i).FieldByIndex(f.index).SetFloat(number)
			case reflect.Int:
				all.Index(i).FieldByIndex(f.index).SetInt(int64(number))
			case reflect.Bool:
				all.Index(i).FieldByIndex(f.index).SetBool(number == 1)
			default:
				all.Index(i).FieldByIndex(f.index).SetString(c.String(i))
			}
		}
	}
	return rows, nil
}

// Tabulate makes a table of rows like those of [Records].
func Tabulate[T any](rows ...T) *table.Table {
	var columns []table.Column
	all := reflect.ValueOf(rows)
	for _, f := range fieldsOf[T]() {
		switch f.kind {
		case reflect.Float64:
			columns = append(columns, table.Float64(f.name, gather(all, f, reflect.Value.Float)))
		case reflect.Int:
			columns = append(columns, table.Int(f.name, gather(all, f, reflect.Value.Int)))
		case reflect.Bool:
			columns = append(columns, table.Bool(f.name, gather(all, f, reflect.Value.Bool)))
		default:
			columns = append(columns, table.Text(f.name, gather(all, f, reflect.Value.String)))
		}
	}
	return table.New(columns...)
}

// Fields is a row's column names and values in turn, for [pipeline.Job.Summarize].
func Fields[T any](row T) (namesAndValues []any) {
	for _, f := range fieldsOf[T]() {
		namesAndValues = append(namesAndValues, f.name, reflect.ValueOf(row).FieldByIndex(f.index).Interface())
	}
	return namesAndValues
}

// A field is one column of [Records].
type field struct {
	name     string
	optional bool
	kind     reflect.Kind
	index    []int
}

func fieldsOf[T any]() (fields []field) {
	for _, f := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if tag := f.Tag.Get("column"); tag != "" {
			name, optional := strings.CutSuffix(tag, ",optional")
			fields = append(fields, field{name, optional, f.Type.Kind(), f.Index})
		}
	}
	return fields
}

func gather[V any](rows reflect.Value, f field, get func(reflect.Value) V) []V {
	values := make([]V, rows.Len())
	for i := range values {
		values[i] = get(rows.Index(i).FieldByIndex(f.index))
	}
	return values
}

// AxisColumn is a column of one row that holds a [pipeline.AxisValue.Value].
func AxisColumn(name string, value any) table.Column {
	switch v := value.(type) {
	case bool:
		return table.Bool(name, []bool{v})
	case int64:
		return table.Int(name, []int64{v})
	case float64:
		return table.Float64(name, []float64{v})
	default:
		return table.Text(name, []string{fmt.Sprint(v)})
	}
}

// axisValue is the inverse of [AxisColumn].
func axisValue(c table.Column, row int) any {
	switch number, _ := c.Float(row); c.Kind() {
	case table.KindBool:
		return number == 1
	case table.KindInt:
		return c.Ints()[row]
	case table.KindFloat64:
		return number
	default:
		return c.String(row)
	}
}
