package console

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dcid/dcid/pipeline"
)

// The most rows shown of an exported stage, and of any other. A longer table of
// a stage that is not exported is left out.
const (
	exportedRows = 60
	otherRows    = 12
)

// Results writes each stage's summary as a small table. A stage that is not
// exported and has one row gets one line.
func Results(w io.Writer, outputs []pipeline.Output) {
	var brief [][]string
	flush := func() {
		if len(brief) > 0 {
			Table(w, "", append(brief, nil))
		}
		brief = nil
	}
	for _, output := range outputs {
		summary := output.Summary()
		title := fmt.Sprintf("%s (%s)", output.Stage, output.Kind.Name)
		switch rows := len(summary.Rows); {
		case rows == 0 || !output.Exported && rows > otherRows:
		case rows == 1 && !output.Exported:
			brief = append(brief, []string{title, sentence(summary.Columns, cells(summary.Rows[0], len(output.Axes)))})
		default:
			flush()
			fmt.Fprintln(w, title)
			summaryTable(w, summary, len(output.Axes))
		}
	}
	flush()
}

func sentence(names, values []string) string {
	pairs := make([]string, len(names))
	for i, name := range names {
		pairs[i] = name + " " + values[i]
	}
	return strings.Join(pairs, ", ")
}

func summaryTable(w io.Writer, summary pipeline.Summary, axes int) {
	rows := [][]string{summary.Columns}
	for _, values := range summary.Rows[:min(len(summary.Rows), exportedRows)] {
		rows = append(rows, cells(values, axes))
	}
	Table(w, "  ", rows)
	if more := len(summary.Rows) - exportedRows; more > 0 {
		fmt.Fprintf(w, "  and %d more rows; see the exports, or --json\n", more)
	}
	fmt.Fprintln(w)
}

// cells writes a row, rounding all but the axes' values at its start.
func cells(values []any, axes int) []string {
	row := make([]string, len(values))
	for i, value := range values {
		row[i] = cell(value, i < axes)
	}
	return row
}

func cell(value any, exact bool) string {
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

// Table writes rows with their columns aligned.
func Table(w io.Writer, indent string, rows [][]string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		fmt.Fprintln(table, indent+strings.Join(cells, "\t"))
	}
	_ = table.Flush() // A strings.Builder takes everything.
	var trimmed strings.Builder
	for line := range strings.Lines(text.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	fmt.Fprint(w, trimmed.String())
}

// printable keeps text from users' files from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Lines writes a message of any number of lines, safely.
func Lines(w io.Writer, message string) {
	for line := range strings.SplitSeq(message, "\n") {
		fmt.Fprintln(w, printable(line))
	}
}

// Warnings writes what the finished steps have to tell, each message once.
func Warnings(w io.Writer, plan *pipeline.Plan) {
	report(w, "warning", plan.Steps, func(step *pipeline.Step) []string {
		if !step.Done() {
			return nil
		}
		return step.Record.Warnings
	})
}

// Failures writes why steps failed, each cause once.
func Failures(w io.Writer, plan *pipeline.Plan) {
	report(w, "error", plan.Failures(), func(step *pipeline.Step) []string { return []string{step.Err.Error()} })
}

func report(w io.Writer, heading string, steps []*pipeline.Step, messagesOf func(*pipeline.Step) []string) {
	const shown = 30
	var messages []string
	tellers := map[string][]*pipeline.Step{}
	for _, step := range steps {
		for _, message := range messagesOf(step) {
			if tellers[message] == nil {
				messages = append(messages, message)
			}
			if told := tellers[message]; !slices.Contains(told[max(len(told)-1, 0):], step) {
				tellers[message] = append(told, step)
			}
		}
	}
	for _, message := range messages[:min(len(messages), shown)] {
		who := tellers[message][0].String()
		if others := len(tellers[message]) - 1; others > 0 {
			who += fmt.Sprintf(" and %d more", others)
		}
		Lines(w, fmt.Sprintf("%s: %s: %s", heading, who, message))
	}
	if len(messages) > shown {
		fmt.Fprintf(w, "%s: %d more; provenance.json has them all\n", heading, len(messages)-shown)
	}
}
