package analysis

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Regress fits the columns of the n×k matrix y from the n×p matrix x by least
// squares, with an intercept. x may have constant or dependent columns.
func Regress(x, y *mat.Dense) (Map, error) { return regress(x, y, noRidge) }

// FitReadout is [Regress] of one column with the ridge that has the highest
// marginal likelihood. It suits few rows, and is least squares for many.
func FitReadout(x *mat.Dense, y []float64) (Map, error) {
	return regress(x, FromColumns(y), likeliestRidge)
}

// A ridgeRule picks a ridge from the variances of x's principal components,
// their covariances with a column of y, that column's variance and the rows.
type ridgeRule func(variances, covariances []float64, total float64, n int) float64

func noRidge(_, _ []float64, _ float64, _ int) float64 { return 0 }

func regress(x, y *mat.Dense, rule ridgeRule) (Map, error) {
	d, err := decompose(x, 1)
	if err != nil {
		return Map{}, err
	}
	return d.Then(d.regress(y, rule)), nil
}

// regress fits y from the components.
func (d decomposition) regress(y *mat.Dense, rule ridgeRule) Map {
	means, centered := Center(y)
	fit := Map{Center: make([]float64, d.Outputs()), Weights: make([][]float64, len(means)), Offset: means}
	if d.Outputs() == 0 {
		return fit
	}
	covariances := d.axes.Apply(crossCovariance(centered, d.scaled))
	for j, column := range columnsOf(centered) {
		fit.Weights[j] = covariances.RawRowView(j)
		ridge := rule(d.Variances, fit.Weights[j], stat.Variance(column, nil), len(column))
		for k, variance := range d.Variances {
			fit.Weights[j][k] /= variance + ridge
		}
	}
	return fit
}

func likeliestRidge(variances, covariances []float64, total float64, n int) float64 {
	best, lowest := variances[0], math.Inf(1)
	for _, ridge := range floats.LogSpan(make([]float64, 49), 1e-9*variances[0], 1e3*variances[0]) {
		deviance, unexplained := 0.0, total
		for k, variance := range variances {
			deviance += math.Log1p(variance / ridge)
			unexplained -= covariances[k] * covariances[k] / (variance + ridge)
		}
		deviance += float64(n-1) * math.Log(math.Max(unexplained, 1e-14*total))
		if deviance < lowest {
			best, lowest = ridge, deviance
		}
	}
	return best
}

// RSquared is the R² of the least-squares regression from x to y, averaged
// evenly over the columns of y. A constant column, or an empty x or y, scores 0.
func RSquared(x, y *mat.Dense) (float64, error) {
	if x == nil || y == nil {
		return 0, nil
	}
	fit, err := Regress(x, y)
	if err != nil {
		return 0, err
	}
	predicted, sum := columnsOf(fit.Apply(x)), 0.0
	for j, column := range columnsOf(y) {
		if r2 := Explained(predicted[j], column); r2 > 0 {
			sum += r2
		}
	}
	return sum / float64(len(predicted)), nil
}

// Explained is the R² of given predictions of y, which is negative if they are
// worse than y's mean, and NaN if y is empty or constant.
func Explained(predicted, y []float64) float64 {
	if len(y) == 0 || isConstant(y) {
		return math.NaN()
	}
	return stat.RSquaredFrom(predicted, y, nil)
}

// Matches counts the rows whose predicted class is the true one.
func Matches(predicted, classes []float64) (count int) {
	for i, class := range classes {
		if predicted[i] == class {
			count++
		}
	}
	return count
}
