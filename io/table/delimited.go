package table

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/dcid/dcid/internal/seq"
)

const (
	// blockBytes is the amount of text that a core takes at a time: its cells stay in the processor's cache.
	blockBytes = 128 << 10
	// blockLines is the least in a block, so that a wide table's columns are filled in stretches.
	blockLines = 64
	// oneSampledIn so many blocks tells what the columns probably are.
	oneSampledIn = 32
)

// A delimited is CSV, TSV or the like. It is read block by block on all cores, into
// columns of their final size. Their kinds are guessed from a sample, and their length from
// the lines. Only a column for which the whole text says otherwise is read again.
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
	rows       int        // until it has been read, its lines that are not empty
	gap        int        // the position of its first row of empty cells, or 0
	seen       []cellType // by column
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
	t := New(collect(len(kept), func(i int) Column { return d.columns[i].finished() })...)
	t.rowLabels, t.skipped = index, Skipped{Titles: l.titles, Summaries: summaries, Gap: d.gap}
	return t, nil
}

func (d *delimited) read(decimal string) error {
	blocks, err := d.blocks()
	if err != nil {
		return err
	}
	guessed := slices.Clone(blocks)
	d.guess(blocks, decimal)
	if err := d.readBlocks(blocks, seq.UpTo(len(d.columns))); err != nil {
		return err
	}
	if i := slices.IndexFunc(blocks, func(b block) bool { return b.gap > 0 }); i >= 0 {
		d.gap = lineAt(d.text, blocks[i].gap)
	}
	rows := numberRows(blocks)
	if err := checkSize(rows, len(d.columns)); err != nil {
		return err
	}
	if c := d.chooseDecimalMarks(decimal); c != nil {
		return d.ambiguous(c)
	}
	sameRows := slices.EqualFunc(blocks, guessed, func(a, b block) bool { return a.rows == b.rows })
	large, again := isLarge(rows, len(d.columns)), []int(nil)
	for i := range d.columns {
		if c := &d.columns[i]; !sameRows || c.filling == nil || *c.filling != c.form(large) {
			c.Column, again = Column{name: c.name}, append(again, i)
		}
	}
	if again == nil {
		return nil
	}
	if large {
		runtime.GC() // so that the new columns take the old ones' place
	}
	for _, i := range again {
		d.columns[i].allocate(rows, large)
	}
	return d.readBlocks(blocks, again)
}

// guess allocates the columns as a sample of the blocks has them. It leaves any fault to the full reading, which finds the first.
func (d *delimited) guess(blocks []block, decimal string) {
	rows := numberRows(blocks)
	sample := seq.Pick(blocks, seq.Spread(len(blocks), (len(blocks)+oneSampledIn-1)/oneSampledIn))
	// A cell takes a byte at least, so short lines under a long header cannot claim much memory.
	if rows*len(d.header) > len(d.text) || checkSize(rows, len(d.columns)) != nil ||
		d.readBlocks(sample, seq.UpTo(len(d.columns))) != nil || d.chooseDecimalMarks(decimal) != nil {
		return
	}
	for i := range d.columns {
		d.columns[i].allocate(rows, isLarge(rows, len(d.columns)))
	}
}

// numberRows sets each block's first row, and counts all.
func numberRows(blocks []block) (rows int) {
	for i, b := range blocks {
		blocks[i].firstRow, rows = rows, rows+b.rows
	}
	return rows
}

func (d *delimited) blocks() ([]block, error) {
	var blocks []block
	s := scanner{text: d.text, pos: d.body, separator: d.separator}
	for s.pos < len(s.text) {
		b := block{start: s.pos}
		for s.pos < len(s.text) && (s.pos < b.start+blockBytes || b.rows < blockLines) {
			start := s.pos
			if err := s.skip(); err != nil {
				return nil, errorAt(d.text, start, err)
			}
			if first := s.text[start]; first != '\n' && first != '\r' {
				b.rows++
			}
		}
		b.end = s.pos
		d.source.release(d.text[b.start:b.end])
		blocks = append(blocks, b)
	}
	return blocks, nil
}

// readBlocks counts the blocks' rows, sees what the cells of some columns are, and fills those that are allocated.
func (d *delimited) readBlocks(blocks []block, columns []int) error {
	places := collect(len(columns), func(j int) int { return d.columns[columns[j]].cell })
	err := eachInParallel(len(blocks), func(i int) (err error) {
		b, buffer := &blocks[i], d.buffers.Get().(*[]string)
		defer d.buffers.Put(buffer)
		defer d.source.release(d.text[b.start:b.end])
		if *buffer, err = d.appendCells((*buffer)[:0], b, places); err != nil {
			return err
		}
		cells := strided{*buffer, len(columns), len(*buffer) / len(columns)}
		b.rows, b.seen = cells.count, make([]cellType, len(columns))
		for j := 0; j < len(columns) && b.rows > 0; j++ {
			cells.all = (*buffer)[j:]
			if c := &d.columns[columns[j]]; c.filling != nil {
				b.seen[j] = c.fill(b.firstRow, cells)
			} else {
				b.seen[j] = survey(cells)
			}
			for row := 0; b.seen[j]&cellText != 0 && row < b.rows; row++ {
				if err := checkUTF8(cells.at(row)); err != nil {
					return errorAt(d.text, b.start+max(0, strings.Index(d.text[b.start:], cells.at(row))), err)
				}
			}
		}
		return nil
	})
	for _, b := range blocks {
		for j, seen := range b.seen {
			d.columns[columns[j]].see(seen)
		}
	}
	return err
}

// appendCells adds a block's rows, each with its cells at some places. It
// passes over copies of the header, which joining files leaves behind.
func (d *delimited) appendCells(all []string, b *block, places []int) ([]string, error) {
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
			all = appendKept(all, s.cells[:width], places)
		}
		if err != nil {
			return nil, errorAt(d.text, start, err)
		}
	}
	return all, nil
}

func appendKept(all, row []string, places []int) []string {
	if len(places) == len(row) {
		return append(all, row...)
	}
	for _, place := range places {
		all = append(all, row[place])
	}
	return all
}
