package analysis

import (
	"math"

	"github.com/dcid/dcid/internal/seq"
)

// Surrogates is what a study reports of ψ1 and ψ2. One whose score has a Fault
// is withheld: its values, and the figures that would be read as findings, are NaN.
type Surrogates struct {
	Scores [2]SurrogateScore
	// Repeats is the number of cross-fits or retrainings that the scores average.
	Repeats int
	PooledRows
}

// Surrogates scores ψ1 and ψ2 by [ScoreSurrogate], and withholds both and Ẑ unless the
// verdict found a shared signal.
func (p Pool) Surrogates(verdict Verdict, tolerance float64) Surrogates {
	if !p[0].Aligned {
		p = p.Aligned(p.Alignments())
	}
	s := Surrogates{PooledRows: p.Rows()}
	if !verdict.Found {
		for _, z := range s.Z {
			withhold(z)
		}
	}
	s.Scores, s.Repeats = p.ScoreSurrogates(verdict, tolerance), len(p.repeats())
	for side, score := range s.Scores {
		if score.Fault != "" {
			withhold(s.Psi[side])
		}
	}
	return s
}

// ScoreSurrogates gives the scores of [Pool.Surrogates].
func (p Pool) ScoreSurrogates(verdict Verdict, tolerance float64) (scores [2]SurrogateScore) {
	const notFound = "no shared signal was found"
	none := Interval{math.NaN(), math.NaN(), math.NaN()}
	for side, repeats := range p.HeldOut() {
		score := ScoreSurrogate(repeats, tolerance)
		if !verdict.Found {
			score.Fault, score.Undetermined, score.Assumptions, score.Correlation = notFound, notFound, nil, none
		}
		if score.Fault != "" {
			score.Observed, score.Correlation.Estimate, score.Spread = math.NaN(), math.NaN(), math.NaN()
			score.ExplainsOwn, score.ExplainsOther = none, none
		}
		scores[side] = score
	}
	return scores
}

// HeldOut gives ψ1 and ψ2 on the held-out rows of each repeat.
func (p Pool) HeldOut() (sides [2][]HeldOut) {
	var labels []string
	for _, repeat := range p.repeats() {
		var both [2]HeldOut
		for _, f := range repeat {
			rows := f.scoredRows()
			labels = append(labels, seq.Pick(f.Groups, rows)...)
			for side := range both {
				h := &both[side]
				h.Side, h.Psi = side, append(h.Psi, seq.Pick(f.Psi[side], rows)...)
				for k := range h.Predicted {
					h.Predicted[k] = append(h.Predicted[k], seq.Pick(f.Predicted[(side+k)%2], rows)...)
				}
				h.Own, h.Other = append(h.Own, seq.Pick(f.Y[side], rows)...), append(h.Other, seq.Pick(f.Y[1-side], rows)...)
				h.Fits = append(h.Fits, f.Shared)
			}
		}
		sides[0], sides[1] = append(sides[0], both[0]), append(sides[1], both[1])
	}
	groups, _ := Number(labels)
	for i, h := range sides[0] {
		sides[0][i].Groups, sides[1][i].Groups, groups = groups[:len(h.Psi)], groups[:len(h.Psi)], groups[len(h.Psi):]
	}
	return sides
}
