package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// bestColumns is how many columns get their intervals drawn.
const bestColumns = 15

func (b *builder) screenFigures(o pipeline.Output) (figures []figure) {
	for _, cell := range seq.Thin(o.Cells, mostPanels) {
		rows, err := view[artifact.Screen](cell).Read()
		if !b.ok(err) {
			return nil
		}
		figures = append(figures, b.screenIntervals(o, cell, rows), b.screenCloud(o, cell, rows))
	}
	return figures
}

func (b *builder) screenIntervals(o pipeline.Output, cell pipeline.Cell, rows []artifact.Screened) figure {
	raw, imaged := &series{name: "whole correlation", color: grey}, &series{name: "carried by the images", color: blue}
	var labels []string
	for _, r := range rows[:min(len(rows), bestColumns)] {
		labels = append(labels, r.Column)
		raw.estimates, imaged.estimates = append(raw.estimates, estimate{r.Raw, r.RawLow, r.RawHigh}), append(imaged.estimates, estimate{r.Imaged, r.Low, r.High})
	}
	caption := captioned(cellLabel(o, cell), fmt.Sprintf("The %d columns with the smallest p-values, with %s intervals.", len(labels), analysis.Confidence()))
	return b.intervalFigure(o.Stage+"-best", caption, "correlation with "+rows[0].Trait, labels, false, raw, imaged)
}

func (b *builder) screenCloud(o pipeline.Output, cell pipeline.Cell, rows []artifact.Screened) figure {
	var found, others plotter.XYs
	for _, r := range rows {
		if r.Q <= analysis.Level {
			found = appendFinite(found, r.Raw, r.Imaged)
		} else {
			others = appendFinite(others, r.Raw, r.Imaged)
		}
	}
	p := newPlot("", "whole correlation with "+rows[0].Trait, "carried by the images")
	p.Add(slopeLine(slices.Concat(found, others, plotter.XYs{{}}), 1),
		dots(seq.Thin(others, mostPoints), faded(grey, 0.6), 1.9), dots(seq.Thin(found, mostPoints), faded(blue, 0.6), 1.9))
	caption := fmt.Sprintf("Each dot is a column. %d of %d have q ≤ %g, and are blue. On the line the images carry all of a correlation.", len(found), len(rows), analysis.Level)
	return b.panel(o.Stage+"-all", captioned(cellLabel(o, cell), caption), p)
}

func (b *builder) associationFigures(o pipeline.Output) (figures []figure) {
	for _, cell := range seq.Thin(o.Cells, mostPanels/2) {
		all, err := view[artifact.Associations](cell).Read()
		if !b.ok(err) {
			return nil
		}
		for side := range 2 {
			rows := slices.DeleteFunc(slices.Clone(all), func(r artifact.Association) bool {
				return r.Surrogate != analysis.PsiName(side) || math.IsNaN(r.Correlation)
			})
			if len(rows) > 0 {
				figures = append(figures, b.associationIntervals(o, cell, side, rows))
			}
		}
	}
	return figures
}

func (b *builder) associationIntervals(o pipeline.Output, cell pipeline.Cell, side int, rows []artifact.Association) figure {
	name := fmt.Sprint("ψ", side+1)
	raw, psi := &series{name: rows[0].Trait, color: grey}, &series{name: "its shared part, " + name, color: blue}
	private := &series{name: "its private part", color: orange}
	var labels []string
	for _, r := range rows[:min(len(rows), bestColumns)] {
		if labels = append(labels, shorten(r.Column, 48)); r.Q <= analysis.Level {
			labels[len(labels)-1] += " *"
		}
		raw.estimates, psi.estimates = append(raw.estimates, estimate{r.Raw, r.RawLow, r.RawHigh}), append(psi.estimates, estimate{r.Correlation, r.Low, r.High})
		private.estimates = append(private.estimates, estimate{r.Private, r.PrivateLow, r.PrivateHigh})
	}
	caption := fmt.Sprintf("What %s goes with, with %s intervals. A star marks q ≤ %g, which needs both traits to go with the column too: "+
		"by itself, anything read from an image correlates with other measures of that image.", name, analysis.Confidence(), analysis.Level)
	return b.intervalFigure(o.Stage+"-"+rows[0].Surrogate, captioned(cellLabel(o, cell), caption+sampled(len(labels), len(rows), "columns")),
		"correlation with the column", labels, false, raw, psi, private)
}
