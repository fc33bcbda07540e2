package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	// blockBytes is the amount of text that a core takes at a time: its cells stay in the processor's cache.
	blockBytes = 128 << 10
	// blockLines is the least in a block, so that a wide table's columns are filled in stretches.
	blockLines = 64
	// Columns are few if they are at most one in this many.
	fewColumns = 8
)

// A delimited is CSV, TSV or the like. It is read twice, block by block on all
// cores: once to learn the number of rows and each column's kind, and once to
// fill columns of their final size.
type delimited struct {
	layout
	text    string
	source  mapping // which the text may lie in
	columns []textColumn
	gap     int       // see [Skipped.Gap]
	buffers sync.Pool // of *[]string, for a block's cells
}

// A block is some whole records of the text.
type block struct {
	start, end int
	firstRow   int
	rows       int
	gap        int        // the position of its first row of empty cells, or 0
	seen       []cellType // by column
	cells      []string   // row by row, if they are few enough to keep for the second reading
}

// readDelimited reads a table from text, or only its columns' names.
func readDelimited(text string, options ReadOptions) (*Table, error) {
	l, err := detectLayout(text, options.Expect, options.separator)
	if err != nil {
		return nil, err
	}
	names := columnNames(l.header)
	index := ""
	if l.header[0] == "" && filledWidth(l.header) > 0 || IsFreeSurferHeading(l.header[0]) {
		index = names[0]
	}
	kept, err := options.keep(names, index)
	if err != nil {
		return nil, err
	}
	rows, summaries := l.cutFooter(text)
	d := &delimited{layout: l, text: rows, source: options.source}
	d.buffers.New = func() any { return new([]string) }
	for _, cell := range kept {
		name := names[cell]
		d.columns = append(d.columns, textColumn{name: name, cell: cell, verbatim: options.isKey(names, name)})
	}
	if !options.HeaderOnly && len(kept) > 0 {
		if err := d.read(options.Decimal); err != nil {
			return nil, err
		}
	}
	t := New(collect(len(kept), func(i int) Column { return d.columns[i].Column })...)
	t.rowLabels, t.skipped = index, Skipped{Titles: l.titles, Summaries: summaries, Gap: d.gap}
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
	rows, gap := 0, 0
	for i, b := range blocks {
		blocks[i].firstRow = rows
		rows, gap = rows+b.rows, cmp.Or(gap, b.gap)
		for j, seen := range b.seen {
			d.columns[j].seen |= seen &^ cellLong
			d.columns[j].long = d.columns[j].long || seen&cellLong != 0
		}
	}
	if gap > 0 {
		d.gap = lineAt(d.text, gap)
	}
	if err := checkSize(rows, len(d.columns)); err != nil {
		return err
	}
	if err := d.chooseDecimalMarks(decimal); err != nil {
		return err
	}
	for i := range d.columns {
		d.columns[i].allocate(rows, isLarge(rows, len(d.columns)))
	}
	return eachInParallel(len(blocks), func(i int) error { return d.fill(&blocks[i]) })
}

func (d *delimited) blocks() ([]block, error) {
	var blocks []block
	s := scanner{text: d.text, pos: d.body, separator: d.separator}
	for s.pos < len(s.text) {
		b := block{start: s.pos}
		for lines := 0; s.pos < len(s.text) && (s.pos < b.start+blockBytes || lines < blockLines); lines++ {
			start := s.pos
			if err := s.skip(); err != nil {
				return nil, errorAt(d.text, start, err)
			}
		}
		b.end = s.pos
		d.source.release(d.text[b.start:b.end])
		blocks = append(blocks, b)
	}
	return blocks, nil
}

// survey counts a block's rows, and sees what each column's cells are.
func (d *delimited) survey(b *block) (err error) {
	defer d.source.release(d.text[b.start:b.end])
	buffer := d.buffers.Get().(*[]string)
	defer d.buffers.Put(buffer)
	if *buffer, err = d.appendCells((*buffer)[:0], b); err != nil {
		return err
	}
	cells, width := *buffer, len(d.columns)
	b.rows, b.seen = len(cells)/width, make([]cellType, width)
	for j := range width {
		for i := j; i < len(cells); i += width {
			t := classify(cells[i])
			if len(cells[i]) > compactDigits {
				b.seen[j] |= cellLong
			}
			if b.seen[j] |= t; t == cellText {
				if err := checkUTF8(cells[i]); err != nil {
					return errorAt(d.text, b.start+max(0, strings.Index(d.text[b.start:], cells[i])), err)
				}
			}
		}
	}
	if width*fewColumns <= len(d.header) {
		b.cells = slices.Clone(cells)
	}
	return nil
}

func (d *delimited) fill(b *block) (err error) {
	defer d.source.release(d.text[b.start:b.end])
	cells := b.cells
	if cells == nil {
		buffer := d.buffers.Get().(*[]string)
		defer d.buffers.Put(buffer)
		if *buffer, err = d.appendCells((*buffer)[:0], b); err != nil {
			return err
		}
		cells = *buffer
	}
	if b.rows > 0 {
		for j := range d.columns {
			d.columns[j].fill(b.firstRow, b.rows, cells[j:], len(d.columns))
		}
	}
	return nil
}

// appendCells adds a block's rows, with a cell for each column that is read. It
// passes over copies of the header, which joining files leaves behind.
func (d *delimited) appendCells(all []string, b *block) ([]string, error) {
	s := scanner{text: d.text, pos: b.start, separator: d.separator}
	for s.pos < b.end {
		start := s.pos
		err := s.record()
		filled, width := filledWidth(s.cells), len(d.header)
		switch {
		case err != nil:
		case filled == 0:
			if len(s.cells) >= width && d.separator != ' ' {
				b.gap = cmp.Or(b.gap, start)
			}
		case len(s.cells) < width:
			err = fmt.Errorf("it has %d of the header's %d cells; complete the line, or remove it if it is a note", len(s.cells), width)
		case filled > width:
			err = fmt.Errorf("%d cells where the header has %d; name every column, and put quotes around a cell that holds %q",
				filled, width, d.separator)
		case !slices.Equal(s.cells[:width], d.header) || allAre(d.header, cellNumber):
			all = d.appendKept(all, s.cells[:width])
		}
		if err != nil {
			return nil, errorAt(d.text, start, err)
		}
	}
	return all, nil
}

func (d *delimited) appendKept(all, row []string) []string {
	if len(d.columns) == len(row) {
		return append(all, row...)
	}
	for i := range d.columns {
		all = append(all, row[d.columns[i].cell])
	}
	return all
}
