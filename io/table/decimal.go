package table

import "fmt"

// The values of [ReadOptions.Decimal].
const (
	DecimalPoint = "point"
	DecimalComma = "comma"
)

// chooseDecimalMarks settles, for each column, whether 1,234 is about one or
// about a thousand: by the option, by the column's other cells, by the other
// columns, and last by the separator. It returns a column that leaves it in doubt, or nil.
func (d *delimited) chooseDecimalMarks(option string) *textColumn {
	var file cellType
	for _, c := range d.columns {
		if !c.verbatim && c.seen&cellText == 0 {
			file |= c.seen & (cellPoint | cellComma)
		}
	}
	for i := range d.columns {
		c := &d.columns[i]
		own := c.seen & (cellPoint | cellComma)
		switch {
		case option != "":
			c.decimalComma = option == DecimalComma
		case own != 0 || c.verbatim || c.seen&(cellEitherPoint|cellEitherComma) == 0:
			c.decimalComma = own == cellComma
		case file == cellComma && (d.separator == ';' || c.seen&cellEitherPoint == 0):
			c.decimalComma = true
		case file == cellPoint || (file == 0 && d.impliesPoint(c.seen)):
			c.decimalComma = false
		default:
			return c
		}
	}
	return nil
}

// impliesPoint goes by the separator: spreadsheets write semicolons where the
// decimal mark is a comma, commas where it is a point, and tabs under both.
func (d *delimited) impliesPoint(seen cellType) bool {
	return d.separator == ',' || (d.separator != ';' && seen&cellEitherComma == 0)
}

func (d *delimited) ambiguous(c *textColumn) error {
	s := scanner{text: d.text, pos: d.body, separator: d.separator}
	for {
		cells, start, err := s.next()
		if cells == nil {
			return err
		}
		if cell := cells[c.cell]; classify(cell)&(cellEitherPoint|cellEitherComma) != 0 {
			return errorAt(d.text, start, fmt.Errorf("column %q: the mark in %s may stand before decimals or between thousands; set `decimal` to %s or %s",
				c.name, cell, DecimalPoint, DecimalComma))
		}
	}
}
