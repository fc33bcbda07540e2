package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A CCA pairs up two sets of features. Output k of A and output k of B are the
// k-th pair of canonical variates. Its JSON form is a stored format.
type CCA struct {
	// A and B give variates of mean 0 and variance 1 on the fitted rows.
	A Map `json:"a"`
	B Map `json:"b"`
	// Correlations has each pair's correlation on the fitted rows, falling.
	// A ridge shrinks them: they are then those of the penalised covariances.
	Correlations []float64 `json:"correlations"`
}

// CCAOptions say how the features are regularised. The zero value is exact CCA.
type CCAOptions struct {
	// Variance is the share of each side's variance that [FitPCA] keeps first.
	// 0 stands for 1, which keeps all.
	Variance float64
	// Ridge is added to the diagonal of each side's covariance, in units of its
	// columns' mean variance. See [AutoRidge].
	Ridge float64
}

// AutoRidge is a ridge for two sets of features. Noise alone gives variances of
// about columns/rows, which it matches; from 100 rows a column on it is 0.
// Constant and repeated columns do not count.
func AutoRidge(a, b *mat.Dense) float64 {
	width := 0
	for _, x := range []*mat.Dense{a, b} {
		_, centered := Center(x)
		kept, _ := distinctColumns(centered)
		width = max(width, len(kept))
	}
	return max(0, float64(width)/float64(a.RawMatrix().Rows)-0.01)
}

// FitCCA finds the canonical variates of the n×p matrix a and the n×q matrix b.
// There are as many pairs as the lower of the two ranks, so constant and
// repeated columns change nothing, and a constant side gives none. The largest
// weight of each of A's outputs is positive.
func FitCCA(a, b *mat.Dense, options CCAOptions) (CCA, error) {
	n := a.RawMatrix().Rows
	if n < 3 || b.RawMatrix().Rows != n {
		return CCA{}, fmt.Errorf("CCA needs the same rows on both sides, and at least 3; it got %d and %d", n, b.RawMatrix().Rows)
	}
	sideA, errA := newCCASide(a, cmp.Or(options.Variance, 1))
	sideB, errB := newCCASide(b, cmp.Or(options.Variance, 1))
	if err := errors.Join(errA, errB); err != nil {
		return CCA{}, err
	}
	if sideA.scores == nil || sideB.scores == nil {
		return CCA{A: sideA.mix(), B: sideB.mix()}, nil
	}
	if p, q := sideA.Outputs(), sideB.Outputs(); options.Ridge == 0 && p+q >= n {
		return CCA{}, fmt.Errorf("%d and %d independent columns on %d rows correlate perfectly whatever their values; "+
			"use a ridge, or keep less variance", p, q, n)
	}
	cross := crossCovariance(sideA.scores, sideB.scores)
	return pairUp(sideA, sideB, cross, options.Ridge*sideA.columnVariance, options.Ridge*sideB.columnVariance)
}

// pairUp finds the pairs, given the covariances between the sides' components and a ridge for each side.
func pairUp(a, b *ccaSide, cross *mat.Dense, ridgeA, ridgeB float64) (CCA, error) {
	whiteningA, errA := a.whitening(ridgeA)
	whiteningB, errB := b.whitening(ridgeB)
	if err := cmp.Or(errA, errB); err != nil {
		return CCA{}, err
	}
	var whitened mat.Dense
	whitened.Product(whiteningA.T(), cross, whiteningB)
	var svd mat.SVD
	if !svd.Factorize(&whitened, mat.SVDThin) {
		return CCA{}, errors.New("the canonical correlations did not converge; try a larger ridge")
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	cca := CCA{A: a.variates(whiteningA, &u), B: b.variates(whiteningB, &v), Correlations: svd.Values(nil)}
	for k, correlation := range cca.Correlations {
		cca.Correlations[k] = math.Min(1, correlation)
		sign := math.Copysign(1, largest(cca.A.Weights[k]))
		floats.Scale(sign, cca.A.Weights[k])
		floats.Scale(sign, cca.B.Weights[k])
	}
	return cca, nil
}

// Correlate is each pair's correlation on other rows, such as held-out ones.
func (c CCA) Correlate(a, b *mat.Dense) []float64 {
	variatesA, variatesB := columnsOf(c.A.Apply(a)), columnsOf(c.B.Apply(b))
	correlations := make([]float64, len(variatesA))
	for k := range correlations {
		correlations[k] = Correlation(variatesA[k], variatesB[k])
	}
	return correlations
}

// CrossValidateCCA estimates the held-out correlations where no rows were held
// out. It fits on all but every fifth row, in five turns, and averages the k-th
// correlation of the rows left out. It gives as many as every turn has, and none
// if the rows are too few to fit or to score a turn.
func CrossValidateCCA(a, b *mat.Dense, options CCAOptions) []float64 {
	const folds = 5
	n := a.RawMatrix().Rows
	if n < 3*folds {
		return nil
	}
	var mean []float64
	for fold := range folds {
		var fit, held []int
		for row := range n {
			if row%folds == fold {
				held = append(held, row)
			} else {
				fit = append(fit, row)
			}
		}
		cca, err := FitCCA(TakeRows(a, fit), TakeRows(b, fit), options)
		if err != nil {
			return nil
		}
		correlations := cca.Correlate(TakeRows(a, held), TakeRows(b, held))
		if fold == 0 {
			mean = make([]float64, len(correlations))
		}
		mean = mean[:min(len(mean), len(correlations))]
		floats.AddScaled(mean, 1.0/folds, correlations[:len(mean)])
	}
	return mean
}
