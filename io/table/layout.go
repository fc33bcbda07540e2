package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The layout of a text is told from its first records, within its first bytes.
const (
	sampleRecords = 60
	sampleBytes   = 4 << 20
)

var totalLabels = []string{"total", "totals", "grand total", "sum"}

// A layout is how a text holds its table.
type layout struct {
	separator byte
	header    []string // a cell for each column, empty where it has no name
	body      int      // the position of the first row of values
}

// A record is a line of cells, with the positions that it lies between.
type record struct {
	cells      []string
	start, end int
}

// detectLayout finds the separator and the header. The name of a column that is
// expected, if any, tells the header from a title above it.
func detectLayout(text, expected string) (layout, error) {
	if len(text) >= sampleBytes {
		text = text[:strings.LastIndexAny(text[:sampleBytes], "\r\n")+1]
	}
	separator, records := detectSeparator(text)
	if len(records) == 0 {
		s := scanner{text: text, separator: separator}
		if _, start, err := s.next(); err != nil {
			return layout{}, fmt.Errorf("line %d: %w", lineAt(text, start), err)
		}
		return layout{}, errEmpty
	}
	records = records[findHeader(records, expected):]
	first, rows := records[0], records[1:]
	header := first.cells
	if separator == ' ' {
		header = header[:filledWidth(header)]
	}
	switch {
	case isValues(header, rows) && !hasName(header, expected):
		return layout{separator, make([]string, len(header)), first.start}, nil
	case hasRowNames(header, rows, text):
		header = slices.Insert(header, 0, "")
	}
	return layout{separator, trimHeader(header, rows), first.end}, nil
}

// detectSeparator picks the separator that gives the most records of one width.
// A tie goes to the earlier one, since commas also stand in numbers and names.
func detectSeparator(text string) (byte, []record) {
	if rest, ok := strings.CutPrefix(text, "sep="); ok && len(rest) > 1 {
		if records := sample(text, rest[0]); len(records) > 0 { // Excel's declaration
			return rest[0], records[1:]
		}
	}
	best, bestRecords, most := byte('\t'), sample(text, '\t'), 0
	for _, separator := range []byte("\t;|, ") {
		records := sample(text, separator)
		width, count := usualWidth(records)
		if separator == ' ' && (most > 0 || count < len(records)-1) {
			break
		}
		if width > 1 && count > most && !splitsOnlyValues(records) {
			best, bestRecords, most = separator, records, count
		}
	}
	return best, bestRecords
}

// splitsOnlyValues reports whether the records are one named column, cut up at
// its decimal commas.
func splitsOnlyValues(records []record) bool {
	return len(records) > 1 && len(records[0].cells) == 1 && len(records[1].cells) == 2 &&
		allAre(records[1].cells, cellNumber|cellCode)
}

func sample(text string, separator byte) []record {
	var records []record
	s := scanner{text: text, separator: separator}
	for len(records) < sampleRecords {
		cells, start, err := s.next()
		if cells == nil || err != nil {
			break
		}
		records = append(records, record{slices.Clone(cells), start, s.pos})
	}
	return records
}

// usualWidth is the commonest number of cells in a record, and its count.
func usualWidth(records []record) (width, count int) {
	counts := map[int]int{}
	for _, r := range records {
		n := len(r.cells)
		counts[n]++
		if counts[n] > count || (counts[n] == count && n > width) {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// findHeader skips titles and comments: lines that fill half the table's width or less.
func findHeader(records []record, expected string) int {
	widest := 0
	for _, r := range records {
		widest = max(widest, countFilled(r.cells))
	}
	usual, _ := usualWidth(records)
	width := min(usual, widest)
	isWide := func(r record) bool {
		// The first cell is empty above pandas' index, and absent above R's row names.
		return 2*(1+countFilled(r.cells[1:])) > width && !strings.HasPrefix(r.cells[0], "# ")
	}
	if i := slices.IndexFunc(records, func(r record) bool { return isWide(r) && hasName(r.cells, expected) }); i >= 0 {
		return i
	}
	return max(0, slices.IndexFunc(records, isWide))
}

func countFilled(cells []string) int {
	n := 0
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

func hasName(cells []string, name string) bool {
	_, ok := FindName(cells, name)
	return ok && name != ""
}

// isValues reports whether a first line is numbers, and so no header. Some
// numbers are a header: 0, 1, 2, …, which pandas gives to a bare array, and
// rising whole numbers above rows that have none.
func isValues(cells []string, rows []record) bool {
	if cells[0] == "" || !allAre(cells, cellNumber|cellMissing) {
		return false
	}
	if slices.Equal(cells, RowNumbers(len(cells))) {
		return false
	}
	rising := allAre(cells, cellInt) && slices.IsSortedFunc(cells, func(a, b string) int {
		return cmp.Compare(parseCell(a, false), parseCell(b, false))
	})
	return !rising || len(cells) == 1 || len(rows) == 0 || !allAre(rows[0].cells, ^cellInt)
}

func allAre(cells []string, types cellType) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return classify(cell)&types == 0 })
}

// withoutTotals cuts off a last line that sums up the others.
func (l layout) withoutTotals(text string) string {
	end := len(strings.TrimRight(text, " \t\r\n"+string(l.separator)))
	start := strings.LastIndexAny(text[:end], "\r\n") + 1
	s := scanner{text: text, pos: start, separator: l.separator}
	cells, _, _ := s.next()
	if i := slices.IndexFunc(cells, func(cell string) bool { return cell != "" }); start > l.body && i >= 0 {
		if slices.Contains(totalLabels, strings.ToLower(strings.TrimSuffix(cells[i], ":"))) && allAre(cells[i+1:], cellNumber|cellMissing|cellPlaceholder) {
			return text[:start]
		}
	}
	return text
}

// hasRowNames reports whether the rows start with a label that the header has
// no cell for, as R's write.table leaves them. Rows that are too long because
// of decimal commas do not pass for that, since R quotes its labels.
func hasRowNames(header []string, rows []record, text string) bool {
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(r record) bool {
		return filledWidth(r.cells) != len(header)+1 || text[r.start] != '"'
	})
}

// trimHeader drops the unnamed, empty columns that a separator at the end of
// each line makes.
func trimHeader(header []string, rows []record) []string {
	width := filledWidth(header)
	for _, r := range rows {
		width = max(width, filledWidth(r.cells))
	}
	return header[:min(width, len(header))]
}
