package table

import (
	"errors"
	"slices"
	"strings"
)

var errQuote = errors.New(`a cell opens with " and does not close with one; close it, and double any " within it`)

// quoted reads a cell whose text starts after a quote. A quote within it is
// doubled, or follows a backslash as R writes it.
func (s *scanner) quoted(start int) (string, error) {
	text, end, doubled := s.text, start, false
	for {
		for end < len(text) && text[end] != '"' {
			end++
		}
		if !doubled && end < len(text) && text[end-1] == '\\' {
			if cell, ok := s.backslashed(start); ok {
				return cell, nil
			}
		}
		if end+1 >= len(text) || text[end+1] != '"' {
			break
		}
		end, doubled = end+2, true
	}
	switch {
	case !s.closeAt(end):
		return "", errQuote
	case doubled:
		return strings.TrimSpace(strings.ReplaceAll(text[start:end], `""`, `"`)), nil
	default:
		return strings.TrimSpace(text[start:end]), nil
	}
}

// backslashed reads a quoted cell in which \" is a quote, if that ends it well within its line.
func (s *scanner) backslashed(start int) (string, bool) {
	for end := start; end < len(s.text) && s.text[end] != '\n' && s.text[end] != '\r'; end++ {
		if s.text[end] == '"' && s.text[end-1] != '\\' {
			return strings.TrimSpace(strings.ReplaceAll(s.text[start:end], `\"`, `"`)), s.closeAt(end)
		}
	}
	return "", false
}

// closeAt moves past a quote, and reports whether the cell ends there.
func (s *scanner) closeAt(quote int) bool {
	s.pos = quote + 1
	for s.pos < len(s.text) && s.text[s.pos] == ' ' && s.separator != ' ' {
		s.pos++
	}
	return s.pos == len(s.text) || s.pos < len(s.text) && endsCell(s.text[s.pos], s.separator)
}

// areRows reports whether what was read as one record is several rows, joined by
// two quotes that were only text: each of its lines has the same number of cells.
// Notes do hold commas, so unless they are tabs the lines must also have numbers in one column.
func (s *scanner) areRows(record string) bool {
	if !strings.ContainsAny(strings.TrimRight(record, "\r\n"), "\r\n") {
		return false
	}
	var numeric []bool
	for line := range strings.FieldsFuncSeq(record, func(r rune) bool { return r == '\r' || r == '\n' }) {
		cells := strings.Split(line, string(s.separator))
		if numeric == nil {
			numeric = collect(len(cells), func(int) bool { return true })
		}
		if len(cells) != len(numeric) || len(cells) < 2 {
			return false
		}
		for i, cell := range cells {
			numeric[i] = numeric[i] && classify(strings.TrimSpace(cell))&(cellNumber|cellCode) != 0
		}
	}
	return s.separator == '\t' || slices.Contains(numeric, true)
}
