package analysis

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// FitThreshold is the paper's estimator. It keeps the pairs whose correlation
// exceeds the threshold. Ẑ is their average, and ψ1 is the regression of Y1 on
// those of A.
func FitThreshold(cca CCA, fit Sample, threshold float64) (Shared, error) {
	var kept, halves [][]float64
	for _, k := range cca.above(threshold) {
		pair, half := make([]float64, len(cca.Correlations)), make([]float64, len(cca.Correlations))
		pair[k], half[k] = 1, 0.5
		kept, halves = append(kept, pair), append(halves, half)
	}
	return newShared(cca, fit, halves, kept, kept)
}

// PairsAbove is the Ẑ of [FitThreshold], as a map of both sets of features side by side.
func (c CCA) PairsAbove(threshold float64) Map {
	m := Map{Center: slices.Concat(c.A.Center, c.B.Center)}
	for _, k := range c.above(threshold) {
		weights := slices.Concat(c.A.Weights[k], c.B.Weights[k])
		floats.Scale(0.5, weights)
		m.Weights = append(m.Weights, weights)
	}
	return m
}

// above lists the pairs that the paper's estimator keeps.
func (c CCA) above(threshold float64) (pairs []int) {
	for k, correlation := range c.Correlations {
		if correlation > threshold {
			pairs = append(pairs, k)
		}
	}
	return pairs
}
