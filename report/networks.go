package report

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// learningCurves draws the losses of a stage's networks in one plot.
func (b *builder) learningCurves(o pipeline.Output) []figure {
	p := newPlot("", "epoch", "loss")
	drawn := b.addCurves(p, o, [2]string{"training", "validation"}, func(cell pipeline.Cell) (xys [2]plotter.XYs, err error) {
		curve, errCurve := view[artifact.Training](cell).Curve()
		for _, point := range curve {
			xys[0] = appendFinite(xys[0], point.Epoch, point.Loss)
		}
		history, errHistory := view[artifact.Training](cell).History()
		for _, epoch := range history {
			xys[1] = appendFinite(xys[1], float64(epoch.Epoch), epoch.Validation)
		}
		return xys, errors.Join(errCurve, errHistory)
	})
	if drawn == 0 {
		return nil
	}
	p.X.Min = 0
	caption := "Learning curves. For a trait of numbers the loss is the share of its variance left unexplained."
	return []figure{b.panel(o.Stage+"-learning", caption+sampled(drawn, len(o.Cells), "networks"), p)}
}

func (b *builder) canonicalCorrelations(o pipeline.Output) []figure {
	p := newPlot("", "component", "correlation")
	drawn := b.addCurves(p, o, [2]string{"fitted", "held out"}, func(cell pipeline.Cell) (xys [2]plotter.XYs, err error) {
		pairs, err := view[artifact.Pairs](cell).Correlations()
		for _, pair := range pairs {
			xys[0], xys[1] = appendFinite(xys[0], float64(pair.Component), pair.Fit), appendFinite(xys[1], float64(pair.Component), pair.Test)
		}
		return xys, err
	})
	if drawn == 0 {
		return nil
	}
	p.X.Tick.Marker, p.Y.Max = majorTicks{whole: true}, 1
	return []figure{b.panel(o.Stage+"-correlations", "The correlation of each canonical pair."+sampled(drawn, len(o.Cells), "fits"), p)}
}

// addCurves draws a fitted and a held-out curve for some of the cells, and counts those.
func (b *builder) addCurves(p *plot.Plot, o pipeline.Output, names [2]string, read func(pipeline.Cell) ([2]plotter.XYs, error)) (drawn int) {
	const mostSteps, mostDotted = 100, 16
	cells := seq.Thin(o.Cells, mostLines)
	p.Y.Min = 0
	curves := make([][2]plotter.XYs, len(cells))
	for k, cell := range cells {
		var err error
		if curves[k], err = read(cell); !b.ok(err) {
			return 0
		}
	}
	for i, name := range names {
		shade, lines := faded(seriesColors[i], 1/math.Cbrt(float64(len(cells)))), 0
		for _, curve := range curves {
			xys := seq.Thin(curve[i], mostSteps)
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
			p.Legend.Add(name, line(nil, seriesColors[i]))
		}
		drawn = max(drawn, lines)
	}
	return drawn
}

// predictions draws predicted against true values on the test rows. Networks of
// one trait, such as those of several folds, share a plot.
func (b *builder) predictions(o pipeline.Output) []figure {
	var traits []string
	cells := map[string][]pipeline.Cell{}
	for _, cell := range o.Cells {
		target, err := view[artifact.Training](cell).Target()
		if !b.ok(err) || target.HasClasses() {
			continue
		}
		trait := target.Name()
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
		predictions, err := view[artifact.Training](cell).Predictions()
		b.ok(err)
		for _, p := range predictions {
			if p.Part == artifact.Test {
				xys = appendFinite(xys, p.Value, p.Predicted)
			}
		}
		if networks++; len(xys) >= mostPoints {
			break
		}
	}
	return xys, networks
}
