package report

import (
	"encoding/base64"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"

	"github.com/dcid/dcid/pipeline"
)

// A page is what report.html shows. All its strings are escaped by the template.
type page struct {
	Title      string
	Failures   []string
	Verdict    verdict
	Sections   []section
	Graph      graph
	Provenance provenance
}

type section struct {
	ID, Title, Intro string
	Blocks           []block

	sorts []string // of the stages that it takes
}

func (s *section) add(b block) {
	if b.Table != nil || len(b.Figures)+len(b.Warnings)+len(b.LeftOut) > 0 || b.Sheet != nil {
		s.Blocks = append(s.Blocks, b)
	}
}

type block struct {
	Stage, Kind string
	Table       *grid
	Warnings    []string
	LeftOut     []leftOut
	Sheet       *sheet
	Figures     []figure
}

type figure struct {
	Source  template.URL
	Caption string
	File    string // in the export folder, if it is saved there
	Wide    bool
}

// dataURL embeds a picture. As the source of an img element it can run no script.
func dataURL(mediaType string, data []byte) template.URL {
	return template.URL("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data))
}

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

func summaryGrid(o pipeline.Output) *grid { return newGrid(o.Summary(), len(o.Axes)) }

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
	switch v := value.(type) {
	case nil:
		return gridCell{}
	case int64:
		return gridCell{fmt.Sprint(v), "number"}
	case float64:
		if exact {
			return gridCell{fmt.Sprint(v), "number"}
		}
		return gridCell{number(v), "number"}
	}
	if value == "found" && !exact {
		return gridCell{"found", "found"}
	}
	return gridCell{Text: fmt.Sprint(value)}
}

// number rounds for reading.
func number(v float64) string {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return "–"
	case size != 0 && size < 0.001:
		return fmt.Sprintf("%.1e", v)
	case size >= 100:
		return strconv.FormatFloat(v, 'f', 0, 64)
	default:
		return fmt.Sprintf("%.3f", v)
	}
}

// labeller names the cells of a sweep, by the axes on which they differ.
func labeller(o pipeline.Output) func(pipeline.Cell) string {
	var axes []int
	for i := range o.Axes {
		if varies(o, i) {
			axes = append(axes, i)
		}
	}
	return func(cell pipeline.Cell) string {
		words := make([]string, len(axes))
		for i, axis := range axes {
			words[i] = fmt.Sprintf("%s=%v", o.Axes[axis], cell.Values[axis].Value)
		}
		return strings.Join(words, ", ")
	}
}

func cellLabel(o pipeline.Output, cell pipeline.Cell) string { return labeller(o)(cell) }

func varies(o pipeline.Output, axis int) bool {
	for _, cell := range o.Cells {
		if cell.Values[axis].Value != o.Cells[0].Values[axis].Value {
			return true
		}
	}
	return false
}

// captioned puts a cell's label, if it has one, before a caption.
func captioned(label, caption string) string {
	if label == "" {
		return caption
	}
	return label + ". " + caption
}

// spread picks at most n items, evenly.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for i := range picked {
		picked[i] = items[i*len(items)/n]
	}
	return picked
}

// sampled says how many of some things are shown, if not all.
func sampled(shown, total int, things string) string {
	if shown == total {
		return ""
	}
	return fmt.Sprintf(" Shown: %d of %d %s.", shown, total, things)
}
