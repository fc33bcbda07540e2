package report

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// An estimate is a value with its interval. Either may be NaN.
type estimate struct{ value, low, high float64 }

// A series has an estimate for each category of a plot, and draws them as dots
// or bars, from the top down.
type series struct {
	name      string
	color     color.Color
	estimates []estimate

	bars           bool
	offset, height float64 // within a category's unit of the vertical axis
}

// intervalFigure draws the series side by side in each category.
func (b *builder) intervalFigure(name, caption, axis string, categories []string, bars bool, all ...*series) figure {
	p := newPlot("", axis, "")
	ticks := make(plot.ConstantTicks, len(categories))
	for i, category := range categories {
		ticks[i] = plot.Tick{Value: -float64(i), Label: label(category) + " "}
	}
	p.Add(line(plotter.XYs{{Y: 0.5}, {Y: 0.5 - float64(len(categories))}}, grey))
	const leastHeight = 56 // of all rows together
	rowHeight, legendHeight := vg.Length(max(8+7*len(all), leastHeight/max(1, len(categories)))), vg.Length(0)
	for i, s := range all {
		s.bars, s.height = bars, 0.7/float64(len(all))
		s.offset = 0.35 - (float64(i)+0.5)*s.height
		if p.Add(s); s.name != "" {
			p.Legend.Add(label(s.name), s)
			legendHeight += 12
		}
	}
	p.Y.Tick.Marker, p.Y.Tick.Length, p.Y.Width = ticks, 0, 0
	p.Y.Max += float64(legendHeight / rowHeight) // room for the legend above the first category
	return b.figure(name, caption, intervalWidth(categories), 48+legendHeight+rowHeight*vg.Length(len(categories)), p)
}

// intervalWidth lets two plots with short labels stand side by side.
func intervalWidth(categories []string) vg.Length {
	const shortLabel = 30
	if slices.ContainsFunc(categories, func(text string) bool { return len(text) > shortLabel }) {
		return 2 * panelWidth
	}
	return 1.5 * panelWidth
}

func (s *series) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for i, e := range s.estimates {
		middle, whisker := s.offset-float64(i), draw.LineStyle{Color: s.color, Width: 1.2}
		switch {
		case math.IsNaN(e.value):
		case s.bars:
			top, bottom := y(middle+s.height/2), y(middle-s.height/2)
			c.FillPolygon(s.color, []vg.Point{{X: x(0), Y: top}, {X: x(e.value), Y: top}, {X: x(e.value), Y: bottom}, {X: x(0), Y: bottom}})
			whisker = draw.LineStyle{Color: color.Gray{40}, Width: 0.8}
		default:
			c.DrawGlyphNoClip(s.glyph(), vg.Point{X: x(e.value), Y: y(middle)})
		}
		if plotter.CheckFloats(e.low, e.high) == nil {
			c.StrokeLine2(whisker, x(e.low), y(middle), x(e.high), y(middle))
		}
	}
}

func (s *series) DataRange() (xMin, xMax, yMin, yMax float64) {
	for _, e := range s.estimates {
		for _, v := range []float64{e.value, e.low, e.high} {
			if plotter.CheckFloats(v) == nil {
				xMin, xMax = min(xMin, 1.03*v), max(xMax, 1.03*v)
			}
		}
	}
	return xMin, xMax, 0.5 - float64(len(s.estimates)), 0.5
}

func (s *series) Thumbnail(c *draw.Canvas) { c.DrawGlyph(s.glyph(), c.Center()) }

func (s *series) glyph() draw.GlyphStyle {
	return draw.GlyphStyle{Color: s.color, Radius: 2.6, Shape: draw.CircleGlyph{}}
}
