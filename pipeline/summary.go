package pipeline

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/pipeline/store"
)

// A Summary is a stage's table in the printed result: what its steps gave to
// [Job.Summarize], stacked, after a column for each axis.
type Summary struct {
	Columns []string
	// Rows hold a bool, an int64, a float64, a string, or nil where a row lacks the column.
	Rows [][]any
}

// A SummaryAmender is a kind that has something to say across the cells of a
// sweep, such as adjusted p-values. It is called on [Kind.Settings].
type SummaryAmender interface {
	AmendSummary(output Output, summary *Summary)
}

func summaryRow(namesAndValues []any) []store.Field {
	var row []store.Field
	for pair := range slices.Chunk(namesAndValues, 2) {
		field := store.Field{Name: pair[0].(string), Value: fmt.Sprint(pair[1])}
		switch pair[1].(type) {
		case float32, float64:
			field.Type = "real"
		case int, int32, int64:
			field.Type = "integer"
		case bool:
			field.Type = "bool"
		}
		row = append(row, field)
	}
	return row
}

func fieldValue(field store.Field) any {
	if x, err := strconv.ParseFloat(field.Value, 64); err == nil && field.Type == "real" {
		return x
	}
	if n, err := strconv.ParseInt(field.Value, 10, 64); err == nil && field.Type == "integer" {
		return n
	}
	if field.Type == "bool" {
		return field.Value == "true"
	}
	return field.Value
}

// Summary stacks the rows that the stage's steps gave.
func (o Output) Summary() Summary {
	summary := Summary{Columns: slices.Clone(o.Axes)}
	for _, cell := range o.Cells {
		for _, fields := range cell.Artifact.step.Record.Summary {
			summary.add(cell.Values, fields)
		}
	}
	for i, row := range summary.Rows {
		summary.Rows[i] = append(row, make([]any, len(summary.Columns)-len(row))...)
	}
	if amender, ok := o.Kind.Settings.(SummaryAmender); ok {
		amender.AmendSummary(o, &summary)
	}
	return summary
}

func (s *Summary) add(values []AxisValue, fields []store.Field) {
	row := make([]any, len(s.Columns))
	for i, value := range values {
		row[i] = value.Value
	}
	for _, field := range fields {
		column := len(values) + slices.Index(s.Columns[len(values):], field.Name)
		if column < len(values) {
			column, s.Columns, row = len(s.Columns), append(s.Columns, field.Name), slices.Insert(row, len(row), nil)
		}
		row[column] = fieldValue(field)
	}
	s.Rows = append(s.Rows, row)
}

// Printed is [Output.Summary] for people, under the kind's headings.
func (o Output) Printed() Summary {
	s := o.Summary()
	for column := len(o.Axes); column < len(s.Columns); column++ {
		name := s.Columns[column]
		heading, ok := o.Kind.Headings[name]
		if !ok {
			continue
		}
		if s.Columns[column] = heading; strings.HasSuffix(name, "low") && column+1 < len(s.Columns) {
			s.joinInterval(column)
		}
	}
	return s
}

func (s *Summary) joinInterval(column int) {
	s.Columns = slices.Delete(s.Columns, column+1, column+2)
	for i, row := range s.Rows {
		low, known := row[column].(float64)
		if row[column] = nil; known && !math.IsNaN(low) {
			row[column] = fmt.Sprintf("%.2f to %.2f", low, row[column+1])
		}
		s.Rows[i] = slices.Delete(row, column+1, column+2)
	}
}
