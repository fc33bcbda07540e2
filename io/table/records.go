package table

import (
	"errors"
	"strings"
)

var errQuote = errors.New(`a cell opens with " and does not close with one; close it, and double any " within it`)

// A scanner cuts delimited text into records. Unlike encoding/csv it takes
// spaces around quotes and CR as a line end, and copies nothing, so that parts
// of one text can be read on several cores.
type scanner struct {
	text      string
	pos       int
	separator byte // a space stands for any run of spaces
	cells     []string
}

// next reads the next record that is not empty, without the spaces around its
// cells, and tells where it starts. At the end of the text it returns nil. The
// slice is reused by the next call.
func (s *scanner) next() (cells []string, start int, err error) {
	for s.pos < len(s.text) {
		start = s.pos
		if err := s.record(); err != nil {
			return nil, start, err
		}
		if filledWidth(s.cells) > 0 {
			return s.cells, start, nil
		}
	}
	return nil, s.pos, nil
}

func (s *scanner) record() error {
	s.cells = s.cells[:0]
	for {
		cell, err := s.cell()
		if err != nil {
			return err
		}
		s.cells = append(s.cells, cell)
		if s.pos == len(s.text) {
			return nil
		}
		s.pos++
		if s.text[s.pos-1] != s.separator {
			return nil
		}
	}
}

// cell reads up to the next separator or line end.
func (s *scanner) cell() (string, error) {
	text, start, separator := s.text, s.pos, s.separator
	for start < len(text) && text[start] == ' ' {
		start++
	}
	if start < len(text) && text[start] == '"' {
		return s.quoted(start + 1)
	}
	end := start
	for end < len(text) && !endsCell(text[end], separator) {
		end++
	}
	s.pos = end
	return trim(text[start:end]), nil
}

func (s *scanner) quoted(start int) (string, error) {
	text, end, doubled := s.text, start, false
	for {
		for end < len(text) && text[end] != '"' {
			end++
		}
		if end+1 >= len(text) || text[end+1] != '"' {
			break
		}
		end, doubled = end+2, true
	}
	s.pos = end + 1
	for s.pos < len(text) && text[s.pos] == ' ' && s.separator != ' ' {
		s.pos++
	}
	if s.pos > len(text) || (s.pos < len(text) && !endsCell(text[s.pos], s.separator)) {
		return "", errQuote
	}
	if doubled {
		return trim(strings.ReplaceAll(text[start:end], `""`, `"`)), nil
	}
	return trim(text[start:end]), nil
}

func endsCell(c, separator byte) bool { return c == separator || c == '\n' || c == '\r' }

// skip passes over one record, faster than reading it if it has no quotes.
func (s *scanner) skip() error {
	rest := s.text[s.pos:]
	line, _, _ := strings.Cut(rest[:min(len(rest), blockBytes)], "\n")
	if len(line) == len(rest) || len(line) == blockBytes || strings.Contains(line, `"`) {
		return s.record()
	}
	s.pos += len(line) + 1
	return nil
}

// trim is [strings.TrimSpace], with the usual case small enough to be inlined.
func trim(cell string) string {
	if cell == "" || (cell[0]-'!' < 94 && cell[len(cell)-1]-'!' < 94) {
		return cell
	}
	return strings.TrimSpace(cell)
}

// filledWidth is the number of cells up to the last one that is not empty.
func filledWidth(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// lineAt is the number of the line that holds a position, from 1.
func lineAt(text string, pos int) int {
	before := text[:pos]
	return 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
}
