package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A scanner cuts delimited text into records. Unlike encoding/csv it takes
// spaces around quotes and CR as a line end, and copies nothing, so that parts
// of one text can be read on several cores.
type scanner struct {
	text      string
	pos       int
	separator byte // a space stands for any run of spaces
	endsInCR  bool // some line ends otherwise than in LF
	cells     []string
	ends      []int32 // of the cells of a plain line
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
	if line, ok := s.plainLine(); ok {
		s.split(line)
		return nil
	}
	start := s.pos
	err := s.readCells(false)
	if err == nil && s.areRows(s.text[start:s.pos]) {
		s.pos, s.cells = start, s.cells[:0]
		return s.readCells(true)
	}
	return err
}

// readCells reads a record cell by cell. In one line, a quote that closes on a later one is only text.
func (s *scanner) readCells(oneLine bool) error {
	for {
		cell, err := s.cell(oneLine)
		if err != nil {
			return err
		}
		s.cells = append(s.cells, cell)
		if s.pos == len(s.text) {
			return nil
		}
		s.pos++
		if s.text[s.pos-1] != s.separator {
			if strings.HasPrefix(s.text[s.pos-1:], "\r\n") {
				s.pos++
			}
			return nil
		}
	}
}

// plainLine reads the next line if its separators alone cut it into cells, as they do in most.
func (s *scanner) plainLine() (line string, ok bool) {
	if s.separator == ' ' || s.endsInCR {
		return "", false
	}
	whole, _, ends := strings.Cut(s.text[s.pos:], "\n")
	line = strings.TrimSuffix(whole, "\r")
	if !ends || strings.Contains(line, "\r") {
		s.endsInCR = true // Each later line would search as far again.
		return "", false
	}
	if len(line) > math.MaxInt32 || strings.Contains(line, `"`) {
		return "", false
	}
	s.pos += len(whole) + 1
	return line, true
}

// split finds the separators first, in a loop with no branch to mispredict.
func (s *scanner) split(line string) {
	s.ends = slices.Grow(s.ends[:0], len(line)+1)
	ends, separator, n := s.ends[:len(line)+1], s.separator, 0
	for i := range len(line) {
		ends[n] = int32(i)
		if line[i] == separator {
			n++
		}
	}
	ends[n] = int32(len(line))
	cells, start := slices.Grow(s.cells, n+1)[:n+1], int32(0)
	for i, end := range ends[:n+1] {
		cell := line[start:end]
		if !isTrimmed(cell) {
			cell = strings.TrimSpace(cell)
		}
		cells[i], start = cell, end+1
	}
	s.cells = cells
}

// cell reads up to the next separator or line end.
func (s *scanner) cell(oneLine bool) (string, error) {
	text, start, separator := s.text, s.pos, s.separator
	for start < len(text) && text[start] == ' ' {
		start++
	}
	if start < len(text) && text[start] == '"' {
		cell, err := s.quoted(start + 1)
		// Many programs write TSV without quoting, so there a stray quote is only text.
		isText := err != nil && separator == '\t' || oneLine && (err != nil || strings.ContainsAny(text[start:s.pos], "\r\n"))
		if !isText {
			return cell, err
		}
	}
	end := start
	for end < len(text) && !endsCell(text[end], separator) {
		end++
	}
	s.pos = end
	return strings.TrimSpace(text[start:end]), nil
}

func endsCell(c, separator byte) bool { return c == separator || c == '\n' || c == '\r' }

// skip passes over one record, faster than reading it.
func (s *scanner) skip() error {
	if _, ok := s.plainLine(); ok {
		return nil
	}
	return s.record()
}

// isTrimmed spares most cells a call of [strings.TrimSpace].
func isTrimmed(cell string) bool { return cell == "" || cell[0]-'!' < 94 && cell[len(cell)-1]-'!' < 94 }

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

func errorAt(text string, pos int, err error) error {
	return fmt.Errorf("line %d: %w", lineAt(text, pos), err)
}
