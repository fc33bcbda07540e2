package report

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/stages/artifact"
)

// The size of one panel.
const (
	panelWidth  vg.Length = 270
	panelHeight vg.Length = 215
)

// The most that one stage's plots draw.
const (
	mostPoints     = 600
	mostLines      = 30
	mostPanels     = 6
	mostCategories = 40
)

// The palette is Okabe and Ito's, which colour-blind readers can tell apart.
var (
	blue   = color.NRGBA{0, 114, 178, 255}
	orange = color.NRGBA{213, 94, 0, 255}
	grey   = color.NRGBA{140, 146, 153, 255}

	seriesColors = []color.NRGBA{blue, orange, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}, grey}
)

func faded(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// label fits a user's text into a plot, and drops what XML cannot hold.
func label(text string) string { return shorten(text, 52) }

func shorten(text string, longest int) string {
	letters := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text))
	// A trait that was adjusted still says so.
	if name, _, adjusted := strings.Cut(string(letters), artifact.AdjustedFor); adjusted && len(letters) > longest {
		const mark = " (adjusted)"
		return shorten(name, max(2, longest-len(mark))) + mark
	}
	if len(letters) > longest {
		return string(letters[:longest-1]) + "…"
	}
	return string(letters)
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = label(title), label(x), label(y)
	p.Title.TextStyle.Font, p.Title.Padding = sans(10), 5
	p.Legend.TextStyle.Font, p.Legend.Top, p.Legend.ThumbnailWidth, p.Legend.Padding = sans(9), true, 14, 2
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.Padding, axis.Tick.Label.Font = sans(10), 4, sans(9)
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Tick.Marker = grey, grey, 3, majorTicks{}
	}
	lines := plotter.NewGrid()
	lines.Vertical.Color, lines.Horizontal.Color = color.Gray{232}, color.Gray{232}
	p.Add(lines)
	return p
}

// majorTicks are round numbers, about five to an axis.
type majorTicks struct{ whole bool }

func (m majorTicks) Ticks(low, high float64) []plot.Tick {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6 {
			step *= factor
		}
	}
	if m.whole {
		step = max(step, 1)
	}
	var ticks []plot.Tick
	for k := math.Ceil(low/step - 1e-9); k*step <= high+step*1e-9 && len(ticks) < 10; k++ {
		ticks = append(ticks, plot.Tick{Value: k * step, Label: fmt.Sprintf("%.7g", k*step+0)}) // + 0 makes −0 plain
	}
	return ticks
}

// points pairs x and y where both are finite.
func points(x, y []float64) plotter.XYs {
	var xys plotter.XYs
	for i := range x {
		xys = appendFinite(xys, x[i], y[i])
	}
	return xys
}

// appendFinite adds a point unless it is missing or infinite.
func appendFinite(xys plotter.XYs, x, y float64) plotter.XYs {
	if plotter.CheckFloats(x, y) != nil {
		return xys
	}
	return append(xys, plotter.XY{X: x, Y: y})
}

func line(xys plotter.XYs, c color.Color) *plotter.Line {
	return &plotter.Line{XYs: xys, Color: c, Width: 1.4}
}

func dots(xys plotter.XYs, c color.Color, radius vg.Length) *plotter.Scatter {
	return &plotter.Scatter{XYs: xys, Color: c, Radius: radius, Shape: draw.CircleGlyph{}}
}

// cloud is a scatter plot of a sample of the points.
func cloud(xys plotter.XYs) *plotter.Scatter {
	return dots(seq.Thin(xys, mostPoints), faded(blue, 0.45), 1.7)
}

// slopeLine is y = slope × x, between the points' extremes.
func slopeLine(xys plotter.XYs, slope float64) *plotter.Line {
	low, high, _, _ := plotter.XYRange(xys)
	return line(points([]float64{low, high}, []float64{slope * low, slope * high}), orange)
}

// figure draws panels side by side, and saves them as figures/NAME.svg.
func (b *builder) figure(name, caption string, width, height vg.Length, panels ...*plot.Plot) figure {
	const margin = 8
	canvas := vgsvg.New(width, height)
	canvas.SetColor(color.White)
	canvas.Fill(draw.New(canvas).Path())
	tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 2 * margin, PadTop: margin, PadRight: 2 * margin, PadLeft: 2, PadBottom: 4}
	for i, p := range panels {
		p.Draw(tiles.At(draw.New(canvas), i, 0))
	}
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	b.ok(err)
	file := "figures/" + name + ".svg"
	for n := 2; b.taken[strings.ToLower(file)]; n++ {
		file = fmt.Sprintf("figures/%s-%d.svg", name, n)
	}
	b.files[file], b.taken[strings.ToLower(file)] = svg.Bytes(), true
	return figure{Source: dataURL("image/svg+xml", svg.Bytes()), Caption: caption, File: file, Wide: width > panelWidth}
}

func (b *builder) panel(name, caption string, p *plot.Plot) figure {
	return b.figure(name, caption, panelWidth, panelHeight, p)
}
