package table

import (
	"slices"
	"strings"
)

var (
	// summaryLabels start the lines at the foot of a spreadsheet that sum up its rows.
	summaryLabels = []string{"total", "totals", "grand total", "sum", "mean", "average", "median", "stdev", "standard deviation"}
	// furtherLabels could be a subject's name, and count only below one of the others.
	furtherLabels = []string{"sd", "std", "se", "sem", "min", "max", "minimum", "maximum", "range", "n", "count"}
)

// cutFooter cuts off the empty lines and the summaries below the rows, and gives the summaries' labels.
func (l *layout) cutFooter(text string) (rows string, labels []string) {
	var below []string
	rows = l.cutEmptyLines(text)
	for rest := rows; len(below) < len(summaryLabels)+len(furtherLabels); {
		start := strings.LastIndexAny(rest, "\r\n") + 1
		label := l.labelOfNumbers(rest[start:])
		word := strings.ToLower(strings.TrimSuffix(label, ":"))
		isSummary := slices.Contains(summaryLabels, word)
		if start <= l.body || !isSummary && !slices.Contains(furtherLabels, word) || l.startsARow(rest[:start], rest[start:], label) {
			break
		}
		rest, below = l.cutEmptyLines(rest[:start]), slices.Insert(below, 0, strings.Clone(label))
		if isSummary {
			rows, labels = rest, slices.Clone(below)
		}
	}
	return rows, labels
}

// cutEmptyLines ends the text with its last line that has a value, or with the header.
func (l *layout) cutEmptyLines(text string) string {
	end := len(strings.TrimRight(text, l.blanks()))
	if rest := strings.IndexAny(text[end:], "\r\n"); rest >= 0 && strings.Count(text[end+rest:], `"`)%2 == 0 {
		return text[:max(end+rest, l.body)]
	}
	return text
}

// labelOfNumbers is a line's first value, if only numbers follow it.
func (l *layout) labelOfNumbers(line string) string {
	s := scanner{text: line, separator: l.separator}
	cells, _, _ := s.next()
	cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" || cell == "#DIV/0!" }) // the mean of words
	if len(cells) == 0 || !allAre(cells[1:], cellNumber|cellMissing|cellPlaceholder) {
		return ""
	}
	return cells[0]
}

// startsARow reports whether a line's label also starts one of the lines above, and so is just a value.
func (l *layout) startsARow(above, line, label string) bool {
	end := strings.Index(line, label) + len(label)
	return strings.Contains(above, "\n"+line[:min(end+1, len(line))])
}
