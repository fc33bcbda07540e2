package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"

	"github.com/dcid/dcid/pipeline"
)

// methodScores draws a summary: a bar for each method, or a line along its axis.
func (b *builder) methodScores(o pipeline.Output) (figures []figure) {
	const caption = "ICM in the scenarios that the settings were not tuned on: mean and standard deviation."
	for _, cell := range o.Cells[:min(len(o.Cells), mostPanels)] {
		axis, levels, all := methodSeries(pipeline.Output{Kind: o.Kind, Cells: []pipeline.Cell{{Artifact: cell.Artifact}}}.Summary())
		name := o.Stage + "-icm"
		if x, ok := asNumbers(levels); ok {
			p := sweepLines(axis, "ICM", x, all)
			const legendRow = 0.085 // of the vertical axis, above the scores
			p.Y.Min, p.Y.Max, p.Legend.Top, p.Legend.Left = 0, 1+legendRow*float64(len(all)), true, true
			p.Y.Tick.Marker = plot.ConstantTicks(majorTicks{}.Ticks(0, 1))
			figures = append(figures, b.figure(name, caption, 2*panelWidth, 1.6*panelHeight, p))
		} else {
			figures = append(figures, b.intervalFigure(name, caption, "ICM", asLabels(levels), true, all...))
		}
	}
	return figures
}

// methodSeries reads a summary's rows, which start with the method and perhaps an axis.
func methodSeries(summary pipeline.Summary) (axis string, levels []any, all []*series) {
	at := slices.Index(summary.Columns, "icm")
	if at > 1 {
		axis = summary.Columns[1]
	}
	for _, row := range summary.Rows {
		name, level := fmt.Sprint(row[0]), row[at-1]
		if axis == "" {
			name = ""
		}
		if !slices.Contains(levels, level) {
			levels = append(levels, level)
		}
		i := slices.IndexFunc(all, func(s *series) bool { return s.name == name })
		if i < 0 {
			i, all = len(all), append(all, &series{name: name, color: seriesColors[len(all)%len(seriesColors)]})
		}
		mean, sd := asFloat(row[at]), asFloat(row[at+1])
		all[i].estimates = append(all[i].estimates, estimate{mean, mean - sd, mean + sd})
	}
	return axis, levels, all
}

func asFloat(value any) float64 {
	if x, ok := value.(float64); ok {
		return x
	}
	return math.NaN()
}
