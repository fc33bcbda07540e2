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

// A surrogate is one cell's correlations of ψ1, for side 0, or of ψ2.
type surrogate struct {
	side        int
	cell        pipeline.Cell
	label       string
	own, other  string
	raw, shared estimate
	identified  bool
}

func (s surrogate) name() string { return fmt.Sprint("ψ", s.side+1) }

// file is the name of one of its figures.
func (s surrogate) file(o pipeline.Output, figure string) string {
	return o.Stage + "-" + figure + []string{"", "-psi2"}[s.side]
}

// lopsided reports whether the interval reaches much further on one side of the estimate than on the other.
func (s surrogate) lopsided() bool {
	below, above := s.shared.value-s.shared.low, s.shared.high-s.shared.value
	return s.identified && max(below, above) > 1.5*min(below, above)
}

// surrogates reads some of a stage's cells.
func (b *builder) surrogates(o pipeline.Output, side int) []surrogate {
	var all []surrogate
	for _, cell := range seq.Thin(o.Cells, mostCategories) {
		both, err := view[artifact.Surrogate](cell).Correlations()
		if !b.ok(err) {
			return nil
		}
		r := both[side]
		all = append(all, surrogate{
			side: side, cell: cell, label: cellLabel(o, cell), own: r.Of, other: r.With, identified: r.Identified,
			raw: estimate{r.Raw, r.RawLow, r.RawHigh}, shared: estimate{r.Correlation, r.Low, r.High},
		})
	}
	return all
}

func (b *builder) surrogateFigures(o pipeline.Output) (figures []figure) {
	for side := range 2 {
		all := b.surrogates(o, side)
		if len(all) == 0 {
			return nil
		}
		figures = append(figures, b.correlationIntervals(o, all))
		reported := slices.DeleteFunc(all, func(s surrogate) bool { return !s.identified })
		if len(reported) > 0 {
			figures = append(figures, b.varianceBars(o, reported))
		}
		for _, s := range seq.Thin(reported, mostPanels/2) {
			figures = append(figures, b.scatterPair(o, s))
		}
	}
	return figures
}

// traitNames are those of the surrogates' own trait and of the other where all cells agree, and else Y1 or Y2.
func traitNames(all []surrogate) (y1, y2 string) {
	y1, y2 = all[0].own, all[0].other
	for _, s := range all {
		if s.own != all[0].own {
			y1 = fmt.Sprint("Y", 1+s.side)
		}
		if s.other != all[0].other {
			y2 = fmt.Sprint("Y", 2-s.side)
		}
	}
	return y1, y2
}

// correlationIntervals is the paper's Table 2 as a plot.
func (b *builder) correlationIntervals(o pipeline.Output, all []surrogate) figure {
	y1, y2 := traitNames(all)
	raw, shared := &series{name: y1, color: grey}, &series{name: all[0].name() + " of " + y1, color: blue}
	var labels []string
	for _, s := range all {
		if !s.identified {
			s.shared.value = math.NaN()
		}
		labels, raw.estimates, shared.estimates = append(labels, s.label), append(raw.estimates, s.raw), append(shared.estimates, s.shared)
	}
	caption := fmt.Sprintf("How %s correlates with %s and with its shared part, %s, with %s intervals.", y2, y1, all[0].name(), analysis.Confidence())
	if slices.ContainsFunc(all, func(s surrogate) bool { return !s.identified }) {
		caption += " A line without a dot is a surrogate that is not determined: it spans all that the model allows."
	}
	if slices.ContainsFunc(all, surrogate.lopsided) {
		caption += " An interval is lopsided because it is for the true surrogate: noise in the fitted one can only weaken its correlation, " +
			"and the true one is never weaker than the trait's own."
	}
	return b.intervalFigure(all[0].file(o, "correlations"), caption+sampled(len(all), len(o.Cells), "cells"), "correlation with "+y2, labels, false, raw, shared)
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
			bar := bars[2*s.side+i]
			trait.estimates = append(trait.estimates, estimate{bar.Explained, bar.Low, bar.High})
		}
	}
	return b.intervalFigure(reported[0].file(o, "variance"), "The share of each trait's variance that "+reported[0].name()+" explains, with "+analysis.Confidence()+" intervals.",
		"variance explained by "+reported[0].name(), labels, true, own, other)
}

// scatterPair is the paper's Figure 6.
func (b *builder) scatterPair(o pipeline.Output, s surrogate) figure {
	y1, y2, psi := b.heldOutOnce(s.cell, s.side)
	panel := func(x []float64, axis string, r float64) *plot.Plot {
		p := newPlot(fmt.Sprintf("r = %.2f", r), shorten(axis, 36), shorten(s.other, 30))
		xys := points(zScores(x), zScores(y2))
		p.Add(cloud(xys), slopeLine(xys, r))
		return p
	}
	caption := captioned(cellLabel(o, s.cell), fmt.Sprintf("%s against %s (left) and against its shared part (right), as z-scores.", s.other, s.own))
	return b.figure(s.file(o, "scatter"), caption+sampled(min(len(psi), mostPoints), len(psi), "rows"), 1.5*panelWidth, 0.9*panelHeight,
		panel(y1, s.own, s.raw.value), panel(psi, s.name()+" of "+s.own, s.shared.value))
}

// heldOutOnce is each row that has both traits, from the first of a surrogate's
// fits that held it out. A mean over fits would look tighter than the reported r.
func (b *builder) heldOutOnce(cell pipeline.Cell, side int) (own, other, psi []float64) {
	fits := view[artifact.Surrogate](cell).Fits()
	if fits == nil { // In another cohort it is the mean over the model's fits that is at hand.
		held, err := view[artifact.Surrogate](cell).HeldOut()
		if !b.ok(err) {
			return nil, nil, nil
		}
		rows := slices.DeleteFunc(seq.UpTo(len(held.IDs)), func(row int) bool { return math.IsNaN(held.Y[0][row] + held.Y[1][row]) })
		return seq.Pick(held.Y[side], rows), seq.Pick(held.Y[1-side], rows), seq.Pick(held.Scores[side].Values, rows)
	}
	seen := map[string]bool{}
	for _, fit := range fits {
		_, fold, err := fit.Fold()
		if !b.ok(err) {
			break
		}
		for row, id := range fold.IDs {
			if fold.Test[row] && !seen[id] && !math.IsNaN(fold.Y[0][row]+fold.Y[1][row]) {
				seen[id], own, other, psi = true, append(own, fold.Y[side][row]), append(other, fold.Y[1-side][row]), append(psi, fold.Psi[side][row])
			}
		}
	}
	return own, other, psi
}

func zScores(values []float64) []float64 {
	mean, sd := stat.MeanStdDev(values, nil)
	scores := make([]float64, len(values))
	for i, v := range values {
		scores[i] = (v - mean) / sd
	}
	return scores
}
