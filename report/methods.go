package report

import (
	"slices"

	"gonum.org/v1/plot"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// methodScores draws a summary: a bar for each method, or a line along its axis.
func (b *builder) methodScores(o pipeline.Output) (figures []figure) {
	const caption = "ICM in the scenarios that the settings were not tuned on: mean and standard deviation."
	for _, cell := range o.Cells[:min(len(o.Cells), mostPanels)] {
		rows, err := view[artifact.Summary](cell).Read()
		if !b.ok(err) {
			return nil
		}
		axis, levels, all := methodSeries(rows)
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

// methodSeries has a series for each method along the summary's axis, or else one series with a level for each method.
func methodSeries(rows []artifact.Placed[artifact.MeanScore]) (axis string, levels []any, all []*series) {
	for _, row := range rows {
		name, level := "", any(row.Method)
		if len(row.Axes) > 0 {
			axis, name, level = row.Axes[0].Axis, row.Method, row.Axes[0].Value
		}
		if !slices.Contains(levels, level) {
			levels = append(levels, level)
		}
		i := slices.IndexFunc(all, func(s *series) bool { return s.name == name })
		if i < 0 {
			i, all = len(all), append(all, &series{name: name, color: seriesColors[len(all)%len(seriesColors)]})
		}
		mean, sd := row.Row.ICM, row.Row.SD
		all[i].estimates = append(all[i].estimates, estimate{mean, mean - sd, mean + sd})
	}
	return axis, levels, all
}
