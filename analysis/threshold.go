package analysis

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// FitThreshold is the paper's estimator. It keeps the pairs whose correlation
// exceeds the threshold. Ẑ is their average, and ψ1 is the regression of Y1 on
// those of A.
func FitThreshold(cca CCA, sample Sample, threshold float64) (Fit, error) {
	var kept, halves [][]float64
	for _, k := range cca.above(threshold) {
		pair, half := make([]float64, len(cca.Correlations)), make([]float64, len(cca.Correlations))
		pair[k], half[k] = 1, 0.5
		kept, halves = append(kept, pair), append(halves, half)
	}
	fit := Fit{
		FromA: cca.A.mix(halves...), FromB: cca.B.mix(halves...),
		Undetermined: "the paper's method does not check that it parts the shared signal from the private ones",
	}
	var errs [4]error
	fit.Psi1.Map, errs[0] = regressOnVariates(cca.A.mix(kept...), sample.A, sample.Y1)
	fit.Psi2.Map, errs[1] = regressOnVariates(cca.B.mix(kept...), sample.B, sample.Y2)
	fit.Readout1, errs[2] = FitReadout(sample.A, sample.Y1)
	fit.Readout2, errs[3] = FitReadout(sample.B, sample.Y2)
	_, n := numberGroups(sample.Groups, len(sample.Y1))
	fit.Psi1.EffectiveN, fit.Psi2.EffectiveN = n, n
	return fit, errors.Join(errs[:]...)
}

func regressOnVariates(variates Map, features *mat.Dense, y []float64) (Map, error) {
	if variates.Outputs() == 0 {
		return variates.Then(Map{Weights: [][]float64{nil}, Offset: []float64{stat.Mean(y, nil)}}), nil
	}
	readout, err := Regress(variates.Apply(features), FromColumns(y))
	if err != nil {
		return Map{}, err
	}
	return variates.Then(readout), nil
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
