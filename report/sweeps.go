package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
)

// mostAxes is the most axes of a sweep that get a plot.
const mostAxes = 4

// scores lists the values in one column of a stage's summary, with their rows.
func scores(o pipeline.Output, name string) (values []float64, rows [][]any) {
	summary := o.Summary()
	at := slices.Index(summary.Columns[len(o.Axes):], name)
	for _, row := range summary.Rows {
		if v, ok := row[len(o.Axes)+max(at, 0)].(float64); ok && at >= 0 && !math.IsNaN(v) {
			values, rows = append(values, v), append(rows, row)
		}
	}
	return values, rows
}

// meanAndSpread has the interval of one standard deviation, which one value lacks.
func meanAndSpread(values []float64) estimate {
	mean, sd := stat.MeanStdDev(values, nil)
	return estimate{mean, mean - sd, mean + sd}
}

func (b *builder) icmBars(o pipeline.Output) []figure {
	names, bars := []string{"icm", "informativeness", "compactness", "minimality"}, &series{color: blue}
	for _, name := range names {
		values, _ := scores(o, name)
		if values == nil {
			return nil // A grid of settings has no one score.
		}
		bars.estimates = append(bars.estimates, meanAndSpread(values))
	}
	caption := "ICM is the product of the other three, and 1 is perfect."
	if len(o.Cells) > 1 {
		caption += fmt.Sprintf(" Mean and standard deviation over %d cells.", len(o.Cells))
	}
	return []figure{b.intervalFigure(o.Stage+"-icm", caption, "score", names, true, bars)}
}

// icmSweeps compares all icm stages along each axis.
func (b *builder) icmSweeps() []figure {
	return b.sweeps("icm", slices.DeleteFunc(slices.Clone(b.outputs), func(o pipeline.Output) bool { return o.Kind.Name != "icm" }))
}

// sweeps draws a score against each axis that varies, with a series for each stage.
func (b *builder) sweeps(score string, outputs []pipeline.Output) []figure {
	outputs = outputs[:min(len(outputs), len(seriesColors))]
	var axes []string
	for _, o := range outputs {
		for i, axis := range o.Axes {
			if varies(o, i) && !slices.Contains(axes, axis) {
				axes = append(axes, axis)
			}
		}
	}
	var figures []figure
	for _, axis := range axes[:min(len(axes), mostAxes)] {
		levels, all := alongAxis(score, axis, outputs)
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
func alongAxis(score, axis string, outputs []pipeline.Output) (levels []any, all []*series) {
	byLevel := make([]map[any][]float64, len(outputs))
	for i, o := range outputs {
		at := slices.Index(o.Axes, axis)
		if byLevel[i] = map[any][]float64{}; at < 0 {
			continue
		}
		values, rows := scores(o, score)
		for k, row := range rows {
			if !slices.Contains(levels, row[at]) && len(levels) < 2*mostCategories {
				levels = append(levels, row[at])
			}
			byLevel[i][row[at]] = append(byLevel[i][row[at]], values[k])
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
