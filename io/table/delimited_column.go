package table

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A textColumn is a column of a delimited file, while it is read.
type textColumn struct {
	Column
	cell         int      // its position in a record
	verbatim     bool     // an id: text, whatever it looks like
	seen         cellType // all that its cells are
	long         bool     // see [cellLong]
	decimalComma bool
	// filling is the form that the column was allocated in, or nil.
	filling *form
}

// A form is how a column's cells are read and held.
type form struct {
	kind, standsFor Kind
	decimalComma    bool
}

// strided is a column's cells among those of a block.
type strided struct {
	all           []string
	stride, count int
}

func (s *strided) at(row int) string { return s.all[row*s.stride] }

func (c *textColumn) see(seen cellType) {
	c.seen, c.long = c.seen|seen&^cellLong, c.long || seen&cellLong != 0
}

// form has the narrowest kind that holds all that was seen.
func (c *textColumn) form(compact bool) form {
	switch values := c.seen &^ (cellMissing | cellPlaceholder); {
	case c.verbatim || c.seen&^cellMissing == cellPlaceholder:
	case values == cellInt && compact && !c.long:
		return form{kind: KindFloat32, standsFor: KindInt}
	case values == cellInt:
		return form{kind: KindInt}
	case values == cellBool:
		return form{kind: KindBool}
	case values&^c.numberCells() == 0:
		return form{kind: KindFloat64, decimalComma: c.decimalComma}
	}
	return form{kind: KindText, decimalComma: c.decimalComma}
}

func (c *textColumn) allocate(rows int, compact bool) {
	c.filling = new(c.form(compact))
	c.kind, c.standsFor = c.filling.kind, c.filling.standsFor
	if c.Column.allocate(rows); c.kind != KindFloat32 && c.kind != KindFloat64 {
		c.nulls = make([]bool, rows) // now, since blocks are filled side by side
	}
}

// finished is the column, with no list of nulls if it has none.
func (c *textColumn) finished() Column {
	if !slices.Contains(c.nulls, true) {
		c.nulls = nil
	}
	return c.Column
}

// numberCells are those that are numbers under the column's decimal mark.
func (c *textColumn) numberCells() cellType {
	if c.decimalComma {
		return cellNumber &^ cellPoint
	}
	return cellNumber &^ cellComma
}

// survey tells all that some cells are.
func survey(cells strided) (seen cellType) {
	for row := range cells.count {
		seen |= classify(cells.at(row)) | lengthOf(cells.at(row))
	}
	return seen
}

func lengthOf(cell string) cellType {
	if len(cell) > compactDigits {
		return cellLong
	}
	return 0
}

// fill is [survey], and sets the rows from the first on. A cell that does not suit the column's form leaves any value.
func (c *textColumn) fill(first int, cells strided) (seen cellType) {
	switch c.kind {
	case KindFloat32:
		return fillFloats(c.float32s[first:][:cells.count], cells, false)
	case KindFloat64:
		return fillFloats(c.float64s[first:][:cells.count], cells, c.filling.decimalComma)
	case KindText:
		return c.fillTexts(c.texts[first:][:cells.count], c.nulls[first:], cells)
	}
	for row := range cells.count {
		cell := cells.at(row)
		t := classify(cell)
		seen, c.nulls[first+row] = seen|t|lengthOf(cell), t != cellInt && t != cellBool
		if c.kind == KindBool {
			c.bools[first+row] = strings.EqualFold(cell, "true")
		} else if t == cellInt {
			n, _ := strconv.Atoi(cell) // its type vouches for it
			c.ints[first+row] = int64(n)
		}
	}
	return seen
}

func fillFloats[T float32 | float64](values []T, cells strided, decimalComma bool) (seen cellType) {
	for row := range values {
		cell := cells.at(row)
		if cell == "" {
			values[row], seen = T(math.NaN()), seen|cellMissing
			continue
		}
		v, t := parseCell(cell, decimalComma)
		values[row], seen = T(v), seen|t|lengthOf(cell)
	}
	return seen
}

// fillTexts copies the cells out of the file's memory, into one piece. Numbers with a decimal
// comma get a point, so that they can be used once the words among them are left out.
func (c *textColumn) fillTexts(texts []string, nulls []bool, cells strided) (seen cellType) {
	var piece strings.Builder
	bytes := 0
	for row := range texts {
		bytes += len(cells.at(row))
	}
	piece.Grow(bytes)
	for row := range texts {
		cell := cells.at(row)
		t := classify(cell)
		switch seen |= t | lengthOf(cell); {
		case c.verbatim:
		case t == cellMissing:
			cell = ""
		case c.filling.decimalComma && t&(cellComma|cellEitherComma|cellEitherPoint) != 0:
			cell = plainNumber(cell, true)
		}
		if nulls[row] = cell == ""; cell != "" {
			piece.WriteString(cell)
			texts[row] = piece.String()[piece.Len()-len(cell):]
		}
	}
	return seen
}
