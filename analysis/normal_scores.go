package analysis

import "gonum.org/v1/gonum/stat/distuv"

// InverseNormal is the rank-based inverse normal transform, with Blom's offset of 3/8. Ties share their mean rank.
func InverseNormal(y []float64) []float64 {
	const offset = 3.0 / 8
	n, scores := float64(len(y)), ranks(y)
	for i, spread := range scores {
		rank := ((spread+1)*n + 1) / 2
		scores[i] = distuv.UnitNormal.Quantile((rank - offset) / (n + 1 - 2*offset))
	}
	return scores
}
