package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// A heatMap draws values from 0 to 1 by the labels of their columns and rows.
type heatMap struct {
	columns, rows []string
	values        map[[2]int]float64
}

func newHeatMap() *heatMap { return &heatMap{values: map[[2]int]float64{}} }

func (h *heatMap) set(column, row string, value float64) {
	position := func(labels *[]string, label string) int {
		if !slices.Contains(*labels, label) && len(*labels) < mostCategories {
			*labels = append(*labels, label)
		}
		return slices.Index(*labels, label)
	}
	h.values[[2]int{position(&h.columns, column), position(&h.rows, row)}] = value
}

func (h *heatMap) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	style := p.X.Tick.Label
	style.Rotation, style.XAlign, style.YAlign, style.Font = 0, text.XCenter, text.YCenter, sans(8)
	for i := range h.columns {
		for j := range h.rows {
			v, ok := h.values[[2]int{i, j}]
			if !ok || math.IsNaN(v) {
				continue
			}
			left, right, bottom, top := x(float64(i)-0.5), x(float64(i)+0.5), y(float64(j)-0.5), y(float64(j)+0.5)
			c.FillPolygon(heat(v), []vg.Point{{X: left, Y: top}, {X: right, Y: top}, {X: right, Y: bottom}, {X: left, Y: bottom}})
			if style.Color = color.Black; v > 0.55 {
				style.Color = color.White
			}
			c.FillText(style, vg.Point{X: x(float64(i)), Y: y(float64(j))}, fmt.Sprintf("%.2f", v))
		}
	}
}

func (h *heatMap) DataRange() (xMin, xMax, yMin, yMax float64) {
	return -0.5, float64(len(h.columns)) - 0.5, -0.5, float64(len(h.rows)) - 0.5
}

// heat runs from near white to dark blue.
func heat(v float64) color.Color {
	mix := func(from, to float64) uint8 { return uint8(from + (to-from)*min(max(v, 0), 1)) }
	return color.NRGBA{mix(244, 8), mix(248, 64), mix(252, 129), 255}
}

func (b *builder) heatFigure(name, caption, x, y string, h *heatMap) figure {
	p := newPlot("", x, y)
	p.Add(h)
	short := func(labels []string) []string {
		out := make([]string, len(labels))
		for i, text := range labels {
			out[i] = shorten(text, 20)
		}
		return out
	}
	p.NominalX(short(h.columns)...)
	p.NominalY(short(h.rows)...)
	p.X.Padding, p.Y.Padding = 6, 6
	p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/4, text.XRight, text.YCenter
	return b.figure(name, caption, max(panelWidth, vg.Length(130+26*len(h.columns))), max(panelHeight, vg.Length(110+20*len(h.rows))), p)
}

// layerMaps draws how alike each layer of one network is to each of another.
func (b *builder) layerMaps(o pipeline.Output) []figure {
	var figures []figure
	for _, cell := range seq.Thin(o.Cells, mostPanels) {
		pairs, err := view[artifact.Comparison](cell).Layers()
		if !b.ok(err) {
			return nil
		}
		h := newHeatMap()
		for _, pair := range pairs {
			h.set(pair.A, pair.B, pair.DCor)
		}
		caption := captioned(cellLabel(o, cell), "Distance correlation between the layers of two networks.")
		first, second := view[artifact.Comparison](cell).Stages()
		figures = append(figures, b.heatFigure(o.Stage+"-layers", caption, first, second, h))
	}
	return figures
}

// dcorSweep is a heat map for a sweep of two axes, and otherwise a plot for each axis.
func (b *builder) dcorSweep(o pipeline.Output) []figure {
	s := sweep{Output: o}
	for _, cell := range o.Cells {
		result, err := view[artifact.DCor](cell).Read()
		if !b.ok(err) {
			return nil
		}
		s.scores = append(s.scores, result.DCor)
	}
	if len(o.Axes) != 2 {
		return b.sweeps("dcor", []sweep{s})
	}
	h := newHeatMap()
	for i, cell := range o.Cells {
		h.set(fmt.Sprint(cell.Values[0].Value), fmt.Sprint(cell.Values[1].Value), s.scores[i])
	}
	return []figure{b.heatFigure(o.Stage+"-dcor", "Distance correlation.", o.Axes[0], o.Axes[1], h)}
}
