package report

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// learningCurves draws the losses of a stage's networks in one plot.
func (b *builder) learningCurves(o pipeline.Output) []figure {
	p := newPlot("", "epoch", "loss")
	drawn := b.addCurves(p, o, "epoch", curve{"curve.parquet", "loss", "training"}, curve{"history.parquet", "validation_loss", "validation"})
	if drawn == 0 {
		return nil
	}
	p.X.Min = 0
	caption := "Learning curves. For a trait of numbers the loss is the share of its variance left unexplained."
	return []figure{b.panel(o.Stage+"-learning", caption+sampled(drawn, len(o.Cells), "networks"), p)}
}

func (b *builder) canonicalCorrelations(o pipeline.Output) []figure {
	p := newPlot("", "component", "correlation")
	const file = "correlations.parquet"
	drawn := b.addCurves(p, o, "component", curve{file, "fit", "fitted rows"}, curve{file, "test", "held-out rows"})
	if drawn == 0 {
		return nil
	}
	p.X.Tick.Marker, p.Y.Max = majorTicks{whole: true}, 1
	return []figure{b.panel(o.Stage+"-correlations", "The correlation of each canonical pair."+sampled(drawn, len(o.Cells), "fits"), p)}
}

// A curve is a column to draw, with its name in the legend.
type curve struct{ file, column, name string }

// addCurves draws a fitted and a held-out column against x for some of the cells, and counts those.
func (b *builder) addCurves(p *plot.Plot, o pipeline.Output, x string, fitted, heldOut curve) (drawn int) {
	const mostSteps, mostDotted = 100, 16
	cells := seq.Thin(o.Cells, mostLines)
	p.Y.Min = 0
	for i, c := range []curve{fitted, heldOut} {
		shade, lines := faded(seriesColors[i], 1/math.Cbrt(float64(len(cells)))), 0
		for _, cell := range cells {
			xys := seq.Thin(b.curvePoints(cell.Artifact, x, c), mostSteps)
			if len(xys) == 0 {
				continue
			}
			lines++
			p.Add(line(xys, shade))
			if len(xys)*len(cells) <= mostDotted || len(xys) == 1 {
				p.Add(dots(xys, shade, 2.2))
			}
		}
		if lines > 0 {
			p.Legend.Add(c.name, line(nil, seriesColors[i]))
		}
		drawn = max(drawn, lines)
	}
	return drawn
}

func (b *builder) curvePoints(a *pipeline.Artifact, x string, c curve) plotter.XYs {
	t := b.read(a, c.file, x, c.column)
	if t == nil {
		return nil
	}
	return points(column(t, x).Numbers(), column(t, c.column).Numbers())
}

// predictions draws predicted against true values on the test rows. Networks of
// one trait, such as those of several folds, share a plot.
func (b *builder) predictions(o pipeline.Output) []figure {
	var traits []string
	cells := map[string][]pipeline.Cell{}
	for _, cell := range o.Cells {
		trait := b.traitOf(cell)
		if cells[trait] == nil {
			traits = append(traits, trait)
		}
		cells[trait] = append(cells[trait], cell)
	}
	var figures []figure
	for _, trait := range seq.Thin(traits, mostPanels) {
		xys, networks := b.testPredictions(cells[trait])
		if len(xys) == 0 {
			continue
		}
		p := newPlot(trait, "true", "predicted")
		p.Add(cloud(xys), slopeLine(xys, 1))
		caption := "Predicted against true, on test rows."
		if networks > 1 {
			caption = fmt.Sprintf("Predicted against true, on the test rows of %d networks.", networks)
		}
		figures = append(figures, b.panel(o.Stage+"-predicted", caption+sampled(min(len(xys), mostPoints), len(xys), "points"), p))
	}
	return figures
}

// testPredictions gathers points from one network after another, until there are enough to draw.
func (b *builder) testPredictions(cells []pipeline.Cell) (xys plotter.XYs, networks int) {
	for _, cell := range cells {
		t := b.read(cell.Artifact, "predictions.parquet", "part", "value", "predicted")
		if t == nil || column(t, "value").Kind() != table.KindFloat64 {
			break
		}
		t = rowsWhere(t, "part", "test")
		xys, networks = append(xys, points(column(t, "value").Numbers(), column(t, "predicted").Numbers())...), networks+1
		if len(xys) >= mostPoints {
			break
		}
	}
	return xys, networks
}

// traitOf names what a network predicts.
func (b *builder) traitOf(cell pipeline.Cell) string {
	var fit struct {
		Label  string
		Adjust []string
	}
	for _, input := range b.stepOf(cell).Inputs() {
		if a := input.Artifact(); a != nil && a.Is("target") && fit.Label == "" {
			b.ok(a.ReadJSON("target.json", &fit))
		}
	}
	if len(fit.Adjust) > 0 {
		return fmt.Sprintf("%s, adjusted for %s", fit.Label, strings.Join(fit.Adjust, ", "))
	}
	return fit.Label
}
