package table

import (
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
}

// allocate gives the column the narrowest kind that holds all that was seen.
func (c *textColumn) allocate(rows int, compact bool) {
	values := c.seen &^ (cellMissing | cellPlaceholder)
	switch {
	case c.verbatim || c.seen&^cellMissing == cellPlaceholder:
		c.texts = make([]string, rows)
	case values == cellInt && compact && !c.long:
		c.kind, c.standsFor, c.float32s = KindFloat32, KindInt, make([]float32, rows)
		return
	case values == cellInt:
		c.kind, c.ints = KindInt, make([]int64, rows)
	case values == cellBool:
		c.kind, c.bools = KindBool, make([]bool, rows)
	case values&^c.numberCells() == 0:
		c.kind, c.float64s = KindFloat64, make([]float64, rows)
		return
	default:
		c.texts = make([]string, rows)
	}
	if c.seen&(cellMissing|cellPlaceholder) != 0 {
		c.nulls = make([]bool, rows)
	}
}

// numberCells are those that are numbers under the column's decimal mark.
func (c *textColumn) numberCells() cellType {
	if c.decimalComma {
		return cellNumber &^ cellPoint
	}
	return cellNumber &^ cellComma
}

// fill sets count rows, from the first on, to cells that are a stride apart.
func (c *textColumn) fill(first, count int, cells []string, stride int) {
	if c.kind == KindFloat32 {
		for i := range count {
			c.float32s[first+i] = float32(parseCell(cells[i*stride], false))
		}
		return
	}
	if c.kind == KindFloat64 {
		for i := range count {
			c.float64s[first+i] = parseCell(cells[i*stride], c.decimalComma)
		}
		return
	}
	for i := range count {
		if present := c.set(first+i, cells[i*stride]); c.nulls != nil {
			c.nulls[first+i] = !present
		}
	}
}

// set is for the kinds that have nulls. It reports whether the cell had a value.
func (c *textColumn) set(row int, cell string) bool {
	switch {
	case cell == "":
		return false
	case c.kind == KindInt:
		if cell[len(cell)-1]-'0' >= 10 {
			return false
		}
		n, _ := strconv.Atoi(cell) // the survey vouches for it
		c.ints[row] = int64(n)
		return true
	case c.kind == KindBool:
		c.bools[row] = strings.EqualFold(cell, "true")
		return classify(cell) == cellBool
	default:
		c.texts[row] = strings.Clone(c.textOf(cell)) // out of the file's memory
		return c.texts[row] != ""
	}
}

// textOf is what a column of text keeps of a cell. Numbers with a decimal comma
// get a point, so that they can be used once the words among them are left out.
func (c *textColumn) textOf(cell string) string {
	if c.verbatim || c.seen == cellText {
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
