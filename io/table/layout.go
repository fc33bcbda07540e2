package table

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// The layout of a text is told from its first records, within its first bytes.
const (
	sampleRecords = 60
	sampleBytes   = 4 << 20
)

// A layout is how a text holds its table.
type layout struct {
	separator byte
	header    []string // a cell for each column, empty where it has no name
	body      int      // the position of the first row of values
	titles    []string // the lines above the header
}

// A record is a line of cells, with the positions that it lies between.
type record struct {
	cells      []string
	start, end int
}

// detectLayout finds the header, and the separator if that is 0. The name of a column
// that is expected, if any, tells the header from a title above it.
func detectLayout(text, expected string, separator byte) (l layout, err error) {
	if len(text) >= sampleBytes {
		text = text[:strings.LastIndexAny(text[:sampleBytes], "\r\n")+1]
	}
	var records []record
	if l.separator = separator; separator == 0 {
		l.separator, records = detectSeparator(text)
	} else {
		records = sample(text, separator)
	}
	if len(records) == 0 {
		s := scanner{text: text, separator: l.separator}
		if _, start, err := s.next(); err != nil {
			return l, errorAt(text, start, err)
		}
		return l, errEmpty
	}
	at := findHeader(text, records, expected)
	if at > 0 && uncommentHeader(text, &records[at-1], records[at]) {
		at--
	}
	for _, title := range records[:at] {
		l.titles = append(l.titles, strings.Clone(strings.Trim(text[title.start:title.end], l.blanks())))
	}
	if err := l.readHeader(text, records[at], records[at+1:], expected); err != nil {
		return l, errorAt(text, records[at].start, err)
	}
	return l, nil
}

// blanks are the characters of a line that holds no value.
func (l *layout) blanks() string { return " \t\r\n\"" + string(l.separator) }

// readHeader takes the first record for the columns' names, unless it is values.
func (l *layout) readHeader(text string, first record, rows []record, expected string) error {
	header := first.cells
	if l.separator == ' ' {
		header = header[:filledWidth(header)]
	}
	switch {
	case isValues(header, rows) && !hasName(header, expected):
		l.header, l.body = make([]string, len(header)), first.start
		return nil
	case mayBeValues(header, rows):
		return errors.New("it may be the columns' names or their first values; name the columns with words")
	case l.hasRowNames(header, rows, text):
		header = slices.Insert(header, 0, "")
	}
	l.header, l.body = trimHeader(header, rows), first.end
	for _, name := range header {
		if err := checkUTF8(name); err != nil {
			return err
		}
	}
	return nil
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

// findHeader skips comments and titles: words that fill half the table's width or less.
func findHeader(text string, records []record, expected string) int {
	widest := 0
	for _, r := range records {
		widest = max(widest, countFilled(r.cells))
	}
	usual, _ := usualWidth(records)
	isTable := func(r record) bool {
		// The first cell is empty above pandas' index, and absent above R's row names.
		isWide := 2*(1+countFilled(r.cells[1:])) > min(usual, widest)
		return isWide && !r.isComment(text) || len(r.cells) == usual && allAre(r.cells, cellNumber|cellMissing)
	}
	if i := slices.IndexFunc(records, func(r record) bool { return isTable(r) && hasName(r.cells, expected) }); i >= 0 {
		return i
	}
	return max(0, slices.IndexFunc(records, isTable))
}

func (r record) isComment(text string) bool { return strings.HasPrefix(text[r.start:], "# ") }

// uncommentHeader makes a header of a comment with a name for each of the values
// below it, as numpy.savetxt writes. It reports whether the record was one.
func uncommentHeader(text string, r *record, below record) bool {
	if !r.isComment(text) || allAre(below.cells, ^cellNumber) {
		return false
	}
	names := slices.Clone(r.cells)
	if names[0] = strings.TrimSpace(names[0][1:]); names[0] == "" && len(names) > len(below.cells) {
		names = names[1:]
	}
	if len(names) != len(below.cells) {
		return false
	}
	r.cells = names
	return true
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
	if cells[0] == "" || !allAre(cells, cellNumber|cellMissing) || slices.Equal(cells, RowNumbers(len(cells))) {
		return false
	}
	rising := allAre(cells, cellInt) && len(cells) > 1
	for i := 1; rising && i < len(cells); i++ {
		before, _ := parseCell(cells[i-1], false)
		after, _ := parseCell(cells[i], false)
		rising = before < after
	}
	return !rising || len(rows) == 0 || !allAre(rows[0].cells, ^cellInt)
}

// mayBeValues reports whether pandas' 0, 1, 2 could as well be a row of a narrow table of whole numbers.
func mayBeValues(cells []string, rows []record) bool {
	const narrow = 3
	return len(cells) <= narrow && slices.Equal(cells, RowNumbers(len(cells))) &&
		!slices.ContainsFunc(rows, func(r record) bool { return !allAre(r.cells, cellInt|cellMissing) })
}

func allAre(cells []string, types cellType) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return classify(cell)&types == 0 })
}

// hasRowNames reports whether the rows start with a label of their own that the
// header has no cell for, as R's write.table leaves them. Rows that may be too long
// because of a decimal comma pass for that only if their labels are quoted or count them.
func (l *layout) hasRowNames(header []string, rows []record, text string) bool {
	labels, full := map[string]bool{"": true}, 0
	for i, r := range rows {
		label := r.cells[0]
		if len(r.cells) <= len(header) || filledWidth(r.cells) > len(header)+1 || labels[label] {
			return false
		}
		if l.separator == ',' && text[r.start] != '"' && label != strconv.Itoa(i+1) && mayBeCutNumber(r.cells) {
			return false
		}
		if labels[label] = true; filledWidth(r.cells) > len(header) {
			full++
		}
	}
	return 2*full > len(rows)
}

// mayBeCutNumber reports whether two neighbours could be the digits on either side of a comma.
func mayBeCutNumber(cells []string) bool {
	for i := 1; i < len(cells); i++ {
		if allAre(cells[i-1:i+1], cellInt|cellCode) {
			return true
		}
	}
	return false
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
