package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// blockBytes is the amount of text that a core takes at a time.
	blockBytes = 1 << 20
	// Columns are few if they are at most one in this many.
	fewColumns = 8
)

// A delimited is CSV, TSV or the like. It is read twice, block by block on all
// cores: once to learn the number of rows and each column's kind, and once to
// fill columns of their final size.
type delimited struct {
	layout
	text    string
	columns []textColumn
}

// A textColumn is one of the columns that are read.
type textColumn struct {
	Column
	cell         int      // its position in a record
	verbatim     bool     // an id: text, whatever it looks like
	seen         cellType // all that its cells are
	decimalComma bool
}

// A block is some whole records of the text.
type block struct {
	start, end int
	firstRow   int
	rows       int
	seen       []cellType // by column
	cells      []string   // row by row, if they are few enough to keep for the second reading
}

// readDelimited reads a table from text, or only its columns' names.
func readDelimited(text string, options ReadOptions) (*Table, error) {
	l, err := detectLayout(text, options.Expect)
	if err != nil {
		return nil, err
	}
	names := columnNames(l.header)
	index := ""
	if l.header[0] == "" && filledWidth(l.header) > 0 {
		index = names[0]
	}
	kept, err := options.keep(names, index)
	if err != nil {
		return nil, err
	}
	d := &delimited{layout: l, text: l.withoutTotals(text)}
	for _, cell := range kept {
		name := names[cell]
		d.columns = append(d.columns, textColumn{name: name, cell: cell, verbatim: options.isKey(names, name)})
	}
	if !options.HeaderOnly {
		if err := d.read(options.Decimal); err != nil {
			return nil, err
		}
	}
	t := New(collect(len(kept), func(i int) Column { return d.columns[i].Column })...)
	t.rowLabels = index
	return t, nil
}

func (d *delimited) read(decimal string) error {
	blocks, err := d.blocks()
	if err != nil {
		return err
	}
	if err := eachInParallel(len(blocks), func(i int) error { return d.survey(&blocks[i]) }); err != nil {
		return err
	}
	rows := 0
	for i, b := range blocks {
		blocks[i].firstRow = rows
		rows += b.rows
		for j, seen := range b.seen {
			d.columns[j].seen |= seen
		}
	}
	if err := checkSize(rows, len(d.columns)); err != nil {
		return err
	}
	if err := d.chooseDecimalMarks(decimal); err != nil {
		return err
	}
	for i := range d.columns {
		d.columns[i].allocate(rows)
	}
	return eachInParallel(len(blocks), func(i int) error { return d.fill(blocks[i]) })
}

func (d *delimited) blocks() ([]block, error) {
	var blocks []block
	s := scanner{text: d.text, pos: d.body, separator: d.separator}
	for s.pos < len(s.text) {
		b := block{start: s.pos}
		for s.pos < min(len(s.text), b.start+blockBytes) {
			start := s.pos
			if err := s.skip(); err != nil {
				return nil, d.errorAt(start, err)
			}
		}
		b.end = s.pos
		blocks = append(blocks, b)
	}
	return blocks, nil
}

// eachRow calls visit with each of a block's rows: a cell for each column that
// is read. It passes over copies of the header, which joining files leaves behind.
func (d *delimited) eachRow(b block, visit func(cells []string)) error {
	s := scanner{text: d.text[:b.end], pos: b.start, separator: d.separator}
	width := len(d.header)
	for {
		cells, start, err := s.next()
		switch {
		case err != nil:
			return d.errorAt(start, err)
		case cells == nil:
			return nil
		case len(cells) < width:
			return d.errorAt(start, fmt.Errorf("it has %d of the header's %d cells; complete the line, or remove it if it is a note",
				len(cells), width))
		case len(cells) > width && filledWidth(cells) > width:
			return d.errorAt(start, fmt.Errorf("%d cells where the header has %d; name every column, and put quotes around a cell that holds %q",
				filledWidth(cells), width, d.separator))
		case !slices.Equal(cells[:width], d.header) || allAre(d.header, cellNumber):
			visit(d.pick(cells))
		}
	}
}

func (d *delimited) pick(cells []string) []string {
	if len(d.columns) < len(d.header) {
		for i := range d.columns {
			cells[i] = cells[d.columns[i].cell]
		}
	}
	return cells[:len(d.columns)]
}

func (d *delimited) errorAt(pos int, err error) error {
	return fmt.Errorf("line %d: %w", lineAt(d.text, pos), err)
}

func (d *delimited) survey(b *block) error {
	seen, rows := make([]cellType, len(d.columns)), 0
	err := d.eachRow(*b, func(cells []string) {
		rows++
		for i, cell := range cells {
			seen[i] |= classify(cell)
		}
		if len(d.columns)*fewColumns <= len(d.header) {
			b.cells = append(b.cells, cells...)
		}
	})
	b.seen, b.rows = seen, rows
	return err
}

func (c *textColumn) allocate(rows int) {
	values := c.seen &^ (cellMissing | cellPlaceholder)
	switch {
	case c.verbatim || c.seen&^cellMissing == cellPlaceholder:
		c.texts = make([]string, rows)
	case values == cellInt:
		c.kind, c.ints = KindInt, make([]int64, rows)
	case values == cellBool:
		c.kind, c.bools = KindBool, make([]bool, rows)
	case c.isNumbers():
		c.kind, c.float64s = KindFloat64, make([]float64, rows)
		return
	default:
		c.texts = make([]string, rows)
	}
	if c.seen&(cellMissing|cellPlaceholder) != 0 {
		c.nulls = make([]bool, rows)
	}
}

// isNumbers reports whether all the column's values are numbers under its decimal mark.
func (c *textColumn) isNumbers() bool {
	return c.seen&^(cellMissing|cellPlaceholder|c.numberCells()) == 0
}

func (c *textColumn) numberCells() cellType {
	if c.decimalComma {
		return cellNumber &^ cellPoint
	}
	return cellNumber &^ cellComma
}

func (d *delimited) fill(b block) error {
	row := b.firstRow
	fillRow := func(cells []string) {
		for i, cell := range cells {
			d.columns[i].set(row, cell)
		}
		row++
	}
	if b.cells == nil {
		return d.eachRow(b, fillRow)
	}
	for cells := range slices.Chunk(b.cells, len(d.columns)) {
		fillRow(cells)
	}
	return nil
}

func (c *textColumn) set(row int, cell string) {
	present := true
	switch c.kind {
	case KindFloat64:
		c.float64s[row] = parseCell(cell, c.decimalComma)
	case KindInt:
		if present = cell != "" && cell[len(cell)-1]-'0' < 10; present {
			c.ints[row], _ = strconv.ParseInt(cell, 10, 64) // the survey vouches for it
		}
	case KindBool:
		c.bools[row], present = strings.EqualFold(cell, "true"), classify(cell) == cellBool
	default:
		c.texts[row] = keepText(c.textOf(cell))
		present = c.texts[row] != ""
	}
	if !present {
		c.nulls[row] = true
	}
}

// textOf is what a column of text keeps of a cell. Numbers with a decimal comma
// get a point, so that they can be used once the words among them are left out.
func (c *textColumn) textOf(cell string) string {
	if c.verbatim {
		return cell
	}
	switch t := classify(cell); {
	case t == cellMissing:
		return ""
	case c.decimalComma && t&(cellComma|cellEitherComma|cellEitherPoint) != 0:
		return plainNumber(cell, true)
	default:
		return cell
	}
}
