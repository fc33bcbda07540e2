package console

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/pipeline"
)

const (
	// A sweep's table of more than wholeRows is cut to its firstRows. One step's may have stepRows.
	wholeRows, firstRows, stepRows = 20, 6, 50
	// briefRows is the most that a step which is not exported prints.
	briefRows = 10
	// longText is the most bytes of a text that stands in a table.
	longText = 48
)

// Results writes each stage's summary as a small table. A stage that is not
// exported gets one line, unless it is a single step with a few rows.
func Results(w io.Writer, outputs []pipeline.Output) {
	var brief [][]string
	flush := func() {
		if len(brief) > 0 {
			Table(w, "", append(brief, nil))
		}
		brief = nil
	}
	for _, output := range outputs {
		summary, axes := output.Printed(), len(output.Axes)
		title := fmt.Sprintf("%s (%s)", output.Stage, output.Kind.Name)
		switch rows := len(summary.Rows); {
		case rows == 0:
		case !output.Exported && (rows == 1 || rows > briefRows || len(output.Cells) > 1):
			brief = append(brief, []string{title, overview(summary, axes)})
		case rows > wholeRows && len(output.Cells) > 1 || rows > stepRows:
			flush()
			summaryTable(w, title, pipeline.Summary{Columns: summary.Columns, Rows: summary.Rows[:firstRows]}, axes)
			Lines(w, fmt.Sprintf("  and %d more rows; see the exports, or --json\n  over all %s\n", rows-firstRows, overview(summary, axes)))
		default:
			flush()
			summaryTable(w, title, summary, axes)
			fmt.Fprintln(w)
		}
	}
	flush()
}

// overview sums up each column but the axes, in one line.
func overview(summary pipeline.Summary, axes int) string {
	var parts []string
	for column := axes; column < len(summary.Columns); column++ {
		if text := extent(summary.Rows, column); text != "" && (len(text) <= longText || len(summary.Rows) == 1) {
			parts = append(parts, summary.Columns[column]+" "+text)
		}
	}
	if len(summary.Rows) == 1 {
		return strings.Join(parts, ", ")
	}
	return fmt.Sprintf("%d rows: %s", len(summary.Rows), strings.Join(parts, ", "))
}

// extent is the range of a column's numbers, or else its texts.
func extent(rows [][]any, column int) string {
	var least, most any
	var texts []string
	low, high := math.Inf(1), math.Inf(-1)
	for _, row := range rows {
		value := row[column]
		x, isNumber := Number(value)
		if isNumber && x < low {
			low, least = x, value
		}
		if isNumber && x > high {
			high, most = x, value
		}
		if !isNumber && value != nil {
			texts = append(texts, Cell(value, false))
		}
	}
	if least != nil && most != nil {
		return strings.Join(slices.Compact([]string{Cell(least, false), Cell(most, false)}), " to ")
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), " or ")
}

// summaryTable puts long texts in notes below the rows, each once.
func summaryTable(w io.Writer, title string, summary pipeline.Summary, axes int) {
	rows, notes := [][]string{summary.Columns}, []string{}
	for _, values := range summary.Rows {
		row := make([]string, len(values))
		for i, value := range values {
			if row[i] = Cell(value, i < axes); len(row[i]) <= longText {
				continue
			}
			if !slices.Contains(notes, row[i]) {
				notes = append(notes, row[i])
			}
			row[i] = fmt.Sprintf("[%d]", 1+slices.Index(notes, row[i]))
		}
		rows = append(rows, row)
	}
	fmt.Fprintln(w, title)
	Table(w, "  ", rows)
	for i, note := range notes {
		fmt.Fprintf(w, "  [%d] %s\n", i+1, printable(note))
	}
}

// Number is a summary's value as a float, if it is a number.
func Number(value any) (x float64, ok bool) {
	if n, isWhole := value.(int64); isWhole {
		return float64(n), true
	}
	x, ok = value.(float64)
	return x, ok
}

// Cell writes a summary's value, rounded for reading unless it must be exact, as an axis's must.
func Cell(value any, exact bool) string {
	x, isReal := value.(float64)
	switch size := math.Abs(x); {
	case value == nil || math.IsNaN(x):
		return "-"
	case !isReal || exact:
		return fmt.Sprint(value)
	case size != 0 && (size < 0.001 || size >= 1e9):
		return strconv.FormatFloat(x, 'g', 2, 64)
	case size >= 1000:
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'f', 3, 64)
}
