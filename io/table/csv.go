package table

import (
	"encoding/csv"
	"io"
	"strings"
)

// A CSVWriter streams tables of the same columns into one CSV file of UTF-8.
type CSVWriter struct {
	out     *csv.Writer
	started bool
}

// NewCSVWriter starts a CSV file on w.
func NewCSVWriter(w io.Writer) *CSVWriter { return &CSVWriter{out: csv.NewWriter(w)} }

// Write adds a table's rows, below the header if it is the first. A missing
// value is an empty cell.
func (w *CSVWriter) Write(t *Table) error {
	cells := make([]string, len(t.columns))
	if !w.started {
		w.started = true
		for i, c := range t.columns {
			cells[i] = inertText(c.name)
		}
		if err := w.out.Write(cells); err != nil {
			return err
		}
	}
	for row := range t.Len() {
		for i, c := range t.columns {
			cells[i] = c.csvCell(row)
		}
		if err := w.out.Write(cells); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the file. It does not close the underlying writer.
func (w *CSVWriter) Close() error {
	w.out.Flush()
	return w.out.Error()
}

func (c Column) csvCell(row int) string {
	cell := c.String(row)
	switch {
	case c.kind == KindText:
		return inertText(cell)
	case c.isFloat() && cell != "" && !strings.ContainsAny(cell, ".eI"):
		return cell + ".0" // so that the column reads back as floats
	default:
		return cell
	}
}

// inertText puts an apostrophe before text that a spreadsheet would run as a formula.
func inertText(text string) string {
	start := strings.TrimLeft(text, " ")
	if start == "" || !strings.ContainsAny(start[:1], "=+-@\t\r\n") {
		return text
	}
	if _, isNumber := parseNumber(text); isNumber && !strings.ContainsAny(text, "iI") {
		return text
	}
	return "'" + text
}
