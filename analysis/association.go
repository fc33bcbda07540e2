package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A PartialCorrelation is Pearson's correlation of what the covariates leave of two
// columns. Its interval and its two-sided test allow for groups. All is NaN if a
// column does not vary, and all but the estimate if there are too few groups.
type PartialCorrelation struct {
	Interval
	P float64
}

func noCorrelation() PartialCorrelation {
	nan := math.NaN()
	return PartialCorrelation{Interval{nan, nan, nan}, nan}
}

func (c *conditioned) correlate(x, y []float64) PartialCorrelation {
	result, r := noCorrelation(), c.model.Residuals(x, y)
	if isNegligible(r[0], x) || isNegligible(r[1], y) {
		return result
	}
	u, v := unit(r[0]), unit(r[1])
	if result.Estimate = max(-1, min(1, floats.Dot(u, v))); c.tooFew("") == "" {
		products := []product{{1, c.column(u), c.column(v)}}
		result.Interval, result.P = c.imagedInterval(products, u, v), twoSided(c.z(products...))
	}
	return result
}

// An Association says how a column goes with a score that was read from the images, such as ψ1 or Ẑ.
type Association struct {
	// Score is the column's correlation with the score, and Traits are those with the two traits.
	Score  PartialCorrelation
	Traits [2]PartialCorrelation
	// Private is that with the score's own trait less the score.
	Private PartialCorrelation
	// P tests whether the column goes with the shared signal itself. The score's errors are
	// functions of the image, so they correlate with whatever else the image shows. But a column
	// that goes with Z goes with both traits too, in the directions that Z does. P is the largest
	// of the three p-values, or 1 if a direction is wrong.
	P float64
}

// Associate relates a column to held-out scores, of which a withheld one is nil. own says which
// trait each score is a part of, 0 or 1, or is −1 for a score in no trait's units.
func (t Traits) Associate(column []float64, scores [][]float64, own []int) []Association {
	all, none := make([]Association, len(scores)), noCorrelation()
	for i := range all {
		all[i] = Association{none, [2]PartialCorrelation{none, none}, none, math.NaN()}
	}
	if len(column) < FewestHeldOut {
		return all
	}
	paired := t
	paired.Y[1] = column
	given := slices.DeleteFunc(slices.Clone(scores), func(score []float64) bool { return score == nil })
	c := paired.condition(append(given, t.Y[1])...)
	traits := [2]PartialCorrelation{c.correlate(t.Y[0], column), c.correlate(t.Y[1], column)}
	for i, score := range scores {
		a := &all[i]
		if a.Traits = traits; score == nil {
			continue
		}
		a.Score = c.correlate(score, column)
		a.P = max(a.Score.P, traits[0].P, traits[1].P)
		for side, y := range t.Y {
			if !math.IsNaN(a.P) && a.Score.Estimate*traits[side].Estimate*c.correlate(score, y).Estimate < 0 {
				a.P = 1
			}
		}
		if own[i] >= 0 {
			a.Private = c.correlate(floats.SubTo(make([]float64, len(score)), t.Y[own[i]], score), column)
		}
	}
	return all
}
