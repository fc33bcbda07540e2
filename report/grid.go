package report

import (
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
)

// A grid is a table on the page.
type grid struct {
	Columns []gridCell
	Rows    [][]gridCell
	More    int // rows that are not shown
}

type gridCell struct {
	Text  string
	Class string // "number", "found", or empty
}

// The most rows of a table that are shown, and the most that are shown unfolded.
const (
	mostRows   = 200
	unfoldRows = 12
)

// Folded reports whether the table is long enough to start closed.
func (g *grid) Folded() bool { return len(g.Rows) > unfoldRows }

// Len is the number of rows, shown or not.
func (g *grid) Len() int { return len(g.Rows) + g.More }

// newGrid shows the first columns, which are axes, as they are, and rounds the others.
func newGrid(summary pipeline.Summary, axes int) *grid {
	if len(summary.Rows) == 0 {
		return nil
	}
	g := &grid{More: max(0, len(summary.Rows)-mostRows)}
	for _, name := range summary.Columns {
		g.Columns = append(g.Columns, gridCell{Text: name})
	}
	for _, values := range summary.Rows[:len(summary.Rows)-g.More] {
		row := make([]gridCell, len(values))
		for i, value := range values {
			if row[i] = newCell(value, i < axes); row[i].Class == "number" {
				g.Columns[i].Class = "number"
			}
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

func newCell(value any, exact bool) gridCell {
	cell := gridCell{Text: console.Cell(value, exact)}
	if _, isNumber := console.Number(value); isNumber {
		cell.Class = "number"
	} else if value == "found" && !exact {
		cell.Class = "found"
	}
	return cell
}
