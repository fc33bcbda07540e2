package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// A surrogate is one cell's correlations of ψ1.
type surrogate struct {
	cell        pipeline.Cell
	label       string
	own, other  string
	raw, shared estimate
	identified  bool
}

// surrogates reads some of a stage's cells.
func (b *builder) surrogates(o pipeline.Output) []surrogate {
	var all []surrogate
	for _, cell := range seq.Thin(o.Cells, mostCategories) {
		both, err := view[artifact.Surrogate](cell).Correlations()
		if !b.ok(err) {
			return nil
		}
		r := both[0]
		all = append(all, surrogate{
			cell: cell, label: cellLabel(o, cell), own: r.Of, other: r.With, identified: r.Identified,
			raw: estimate{r.Raw, r.RawLow, r.RawHigh}, shared: estimate{r.Correlation, r.Low, r.High},
		})
	}
	return all
}

func (b *builder) surrogateFigures(o pipeline.Output) []figure {
	all := b.surrogates(o)
	if len(all) == 0 {
		return nil
	}
	figures := []figure{b.correlationIntervals(o, all)}
	reported := slices.DeleteFunc(all, func(s surrogate) bool { return !s.identified })
	if len(reported) > 0 {
		figures = append(figures, b.varianceBars(o, reported))
	}
	for _, s := range seq.Thin(reported, mostPanels) {
		figures = append(figures, b.scatterPair(o, s))
	}
	return figures
}

// traitNames are the traits' own where all cells agree, and else Y1 and Y2.
func traitNames(all []surrogate) (y1, y2 string) {
	y1, y2 = all[0].own, all[0].other
	for _, s := range all {
		if s.own != all[0].own {
			y1 = "Y1"
		}
		if s.other != all[0].other {
			y2 = "Y2"
		}
	}
	return y1, y2
}

// correlationIntervals is the paper's Table 2 as a plot.
func (b *builder) correlationIntervals(o pipeline.Output, all []surrogate) figure {
	y1, y2 := traitNames(all)
	raw, shared := &series{name: y1, color: grey}, &series{name: "ψ1 of " + y1, color: blue}
	var labels []string
	for _, s := range all {
		if !s.identified {
			s.shared.value = math.NaN()
		}
		labels, raw.estimates, shared.estimates = append(labels, s.label), append(raw.estimates, s.raw), append(shared.estimates, s.shared)
	}
	caption := "How the second trait correlates with the first and with its surrogate, with " + analysis.Confidence() + " intervals. A line without a dot is a surrogate that is not determined: it spans all that the model allows."
	return b.intervalFigure(o.Stage+"-correlations", caption+sampled(len(all), len(o.Cells), "cells"), "correlation with "+y2, labels, false, raw, shared)
}

// varianceBars is the paper's Figure 7.
func (b *builder) varianceBars(o pipeline.Output, reported []surrogate) figure {
	y1, y2 := traitNames(reported)
	own, other := &series{name: "in " + y1, color: blue}, &series{name: "in " + y2, color: orange}
	var labels []string
	for _, s := range reported {
		bars, err := view[artifact.Surrogate](s.cell).Variances()
		if !b.ok(err) {
			return figure{}
		}
		labels = append(labels, s.label)
		for i, trait := range []*series{own, other} {
			trait.estimates = append(trait.estimates, estimate{bars[i].Explained, bars[i].Low, bars[i].High})
		}
	}
	return b.intervalFigure(o.Stage+"-variance", "The share of each trait's variance that ψ1 explains, with "+analysis.Confidence()+" intervals.",
		"variance explained by ψ1", labels, true, own, other)
}

// scatterPair is the paper's Figure 6.
func (b *builder) scatterPair(o pipeline.Output, s surrogate) figure {
	y1, y2, psi := b.heldOutOnce(s.cell)
	panel := func(x []float64, axis string, r float64) *plot.Plot {
		p := newPlot(fmt.Sprintf("r = %.2f", r), shorten(axis, 36), shorten(s.other, 30))
		xys := points(zScores(x), zScores(y2))
		p.Add(cloud(xys), slopeLine(xys, r))
		return p
	}
	caption := captioned(cellLabel(o, s.cell), "The second trait against the first (left) and against its surrogate (right), as z-scores.")
	return b.figure(o.Stage+"-scatter", caption+sampled(min(len(psi), mostPoints), len(psi), "rows"), 1.5*panelWidth, 0.9*panelHeight,
		panel(y1, s.own, s.raw.value), panel(psi, "ψ1 of "+s.own, s.shared.value))
}

// heldOutOnce is each row that has both traits, from the first of a surrogate's
// fits that held it out. A mean over fits would look tighter than the reported r.
func (b *builder) heldOutOnce(cell pipeline.Cell) (y1, y2, psi []float64) {
	fits := view[artifact.Surrogate](cell).Fits()
	if fits == nil { // In another cohort it is the mean over the model's fits that is at hand.
		held, err := view[artifact.Surrogate](cell).HeldOut()
		if !b.ok(err) {
			return nil, nil, nil
		}
		rows := slices.DeleteFunc(seq.UpTo(len(held.IDs)), func(row int) bool { return math.IsNaN(held.Y[0][row] + held.Y[1][row]) })
		return seq.Pick(held.Y[0], rows), seq.Pick(held.Y[1], rows), seq.Pick(held.Scores[0].Values, rows)
	}
	seen := map[string]bool{}
	for _, fit := range fits {
		_, fold, err := fit.Fold()
		if !b.ok(err) {
			break
		}
		for row, id := range fold.IDs {
			if fold.Test[row] && !seen[id] && !math.IsNaN(fold.Y[0][row]+fold.Y[1][row]) {
				seen[id], y1, y2, psi = true, append(y1, fold.Y[0][row]), append(y2, fold.Y[1][row]), append(psi, fold.Psi[0][row])
			}
		}
	}
	return y1, y2, psi
}

func zScores(values []float64) []float64 {
	mean, sd := stat.MeanStdDev(values, nil)
	scores := make([]float64, len(values))
	for i, v := range values {
		scores[i] = (v - mean) / sd
	}
	return scores
}
