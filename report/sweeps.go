package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
	"github.com/dcid/dcid/stages/artifact"
)

// mostAxes is the most axes of a sweep that get a plot.
const mostAxes = 4

// A sweep is a stage with a score for each of its cells.
type sweep struct {
	pipeline.Output
	scores []float64
}

// meanAndSpread has the interval of one standard deviation, which one value lacks.
func meanAndSpread(values []float64) estimate {
	mean, sd := stat.MeanStdDev(values, nil)
	return estimate{mean, mean - sd, mean + sd}
}

// icmScores has one for each cell, or none if a cell scores a grid of settings, which has no one score.
func (b *builder) icmScores(o pipeline.Output) (all []artifact.Score) {
	for _, cell := range o.Cells {
		scores, err := view[artifact.Scores](cell).Read()
		if !b.ok(err) || len(scores) != 1 {
			return nil
		}
		all = append(all, scores[0].Score)
	}
	return all
}

func (b *builder) icmBars(o pipeline.Output) []figure {
	scores := b.icmScores(o)
	if scores == nil {
		return nil
	}
	bars, columns := &series{color: blue}, make([][]float64, 4)
	for _, s := range scores {
		for k, value := range []float64{s.ICM, s.Informativeness, s.Compactness, s.Minimality} {
			columns[k] = append(columns[k], value)
		}
	}
	for _, values := range columns {
		bars.estimates = append(bars.estimates, meanAndSpread(values))
	}
	caption := "ICM is the product of the other three, and 1 is perfect."
	if len(o.Cells) > 1 {
		caption += fmt.Sprintf(" Mean and standard deviation over %d cells.", len(o.Cells))
	}
	return []figure{b.intervalFigure(o.Stage+"-icm", caption, "score", []string{"icm", "informativeness", "compactness", "minimality"}, true, bars)}
}

// icmSweeps compares all icm stages along each axis.
func (b *builder) icmSweeps() []figure {
	var all []sweep
	for _, o := range b.outputs {
		if !slices.Contains(o.Kind.Makes, artifact.SortScores) {
			continue
		}
		s := sweep{Output: o}
		for _, score := range b.icmScores(o) {
			s.scores = append(s.scores, score.ICM)
		}
		all = append(all, s)
	}
	return b.sweeps("icm", all)
}

// sweeps draws a score against each axis that varies, with a series for each stage.
func (b *builder) sweeps(score string, outputs []sweep) []figure {
	outputs = outputs[:min(len(outputs), len(seriesColors))]
	var axes []string
	for _, o := range outputs {
		for i, axis := range o.Axes {
			if varies(o.Output, i) && !slices.Contains(axes, axis) {
				axes = append(axes, axis)
			}
		}
	}
	var figures []figure
	for _, axis := range axes[:min(len(axes), mostAxes)] {
		levels, all := alongAxis(axis, outputs)
		name := score + "-sweep"
		caption := fmt.Sprintf("%s by %s: the mean and standard deviation over the other axes.", score, axis)
		if x, ok := asNumbers(levels); ok {
			figures = append(figures, b.figure(name, caption, 1.5*panelWidth, panelHeight, sweepLines(axis, score, x, all)))
		} else if len(levels) > 0 {
			figures = append(figures, b.intervalFigure(name, caption, score, asLabels(levels), false, all...))
		}
	}
	return figures
}

// alongAxis sums a score up for each of an axis's first values.
func alongAxis(axis string, outputs []sweep) (levels []any, all []*series) {
	byLevel := make([]map[any][]float64, len(outputs))
	for i, o := range outputs {
		at := slices.Index(o.Axes, axis)
		if byLevel[i] = map[any][]float64{}; at < 0 {
			continue
		}
		for k, score := range o.scores {
			level := o.Cells[k].Values[at].Value
			if !slices.Contains(levels, level) && len(levels) < 2*mostCategories {
				levels = append(levels, level)
			}
			byLevel[i][level] = append(byLevel[i][level], score)
		}
	}
	for i, o := range outputs {
		s := &series{name: o.Stage, color: seriesColors[i]}
		for _, level := range levels {
			s.estimates = append(s.estimates, meanAndSpread(byLevel[i][level]))
		}
		if len(byLevel[i]) > 0 {
			all = append(all, s)
		}
	}
	return levels, all
}

func asNumbers(levels []any) ([]float64, bool) {
	numbers := make([]float64, len(levels))
	for i, level := range levels {
		var ok bool
		if numbers[i], ok = console.Number(level); !ok {
			return nil, false
		}
	}
	return numbers, len(numbers) > 1 && plotter.CheckFloats(numbers...) == nil
}

func asLabels(levels []any) []string {
	labels := make([]string, len(levels))
	for i, level := range levels {
		labels[i] = fmt.Sprint(level)
	}
	return labels
}

func sweepLines(axis, score string, x []float64, all []*series) *plot.Plot {
	const logRatio, mostTicks = 30, 8
	p := newPlot("", axis, score)
	if low, high := slices.Min(x), slices.Max(x); low > 0 && high/low > logRatio && slices.Sorted(slices.Values(x))[len(x)/2] < high/4 {
		p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	}
	if len(x) <= mostTicks {
		ticks := make(plot.ConstantTicks, len(x))
		for i, v := range x {
			ticks[i] = plot.Tick{Value: v, Label: fmt.Sprintf("%.4g", v)}
		}
		p.X.Tick.Marker = ticks
	}
	p.Y.Min, p.Legend.Top = 0, false
	for _, s := range all {
		means := make([]float64, len(x))
		for i, e := range s.estimates {
			means[i] = e.value
			p.Add(line(points([]float64{x[i], x[i]}, []float64{e.low, e.high}), s.color))
		}
		xys := points(x, means)
		slices.SortFunc(xys, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
		p.Add(line(xys, s.color), dots(xys, s.color, 2.4))
		p.Legend.Add(s.name, s)
	}
	return p
}
