package analysis

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Imaged is the part of two traits' correlation that the images X carry:
//
//	cov(E[Y1 | X], E[Y2 | X]) / (sd(Y1)·sd(Y2))
//
// The rest is due to causes that no image shows. With covariates, all of these
// are of what the covariates leave.
type Imaged struct {
	// Interval has no ends if there are too few groups, and is all NaN if a trait does not vary.
	Interval
	// Raw is the whole correlation on the same rows.
	Raw float64
	// P is the two-sided p-value for the images carrying none of the correlation.
	// It is 1 if the estimate has the other sign, and NaN if there are too few groups.
	P float64
}

// Imaged estimates the imaged correlation from predictions of the traits, in
// their units, by models that did not learn from these rows. For a trait of two
// classes, Y is 0 or 1 and the prediction is a probability.
//
// It averages Ŷ1·Y2 + Ŷ2·Y1 − Ŷ1·Ŷ2, all centred. That is doubly robust: its
// bias is minus the covariance of the two predictions' errors, so the folds of a
// cross-fit may be pooled. Without covariates it takes a few passes over the rows.
func (t Traits) Imaged(predicted [2][]float64) Imaged {
	return t.condition(predicted[:]...).imaged(predicted, 0)
}

// imaged tests for a part that has the sign of direction, or if that is 0, of the raw correlation.
func (c *conditioned) imaged(predicted [2][]float64, direction float64) Imaged {
	nan := math.NaN()
	result := Imaged{Interval{nan, nan, nan}, nan, 1}
	testable := c.tooFew("") == ""
	if !testable {
		result.P = nan
	}
	r := c.model.Residuals(c.Y[0], c.Y[1], predicted[0], predicted[1])
	if isNegligible(r[0], c.Y[0]) || isNegligible(r[1], c.Y[1]) {
		return result
	}
	for side := range 2 {
		scale := 1 / floats.Norm(r[side], 2)
		floats.Scale(scale, r[side])
		floats.Scale(scale, r[side+2])
	}
	products := c.doublyRobust(r[0], r[1], r[2], r[3])
	result.Raw, result.Estimate = floats.Dot(r[0], r[1]), max(-1, min(1, floats.Sum(c.terms(products))))
	if direction == 0 {
		direction = result.Raw
	}
	if testable {
		result.Interval, result.P = c.imagedInterval(products, r[0], r[1]), c.imagedP(products, direction)
		// Errors that the predictions share move the estimate off 0, which alone is no evidence.
		if c.imagedP(products, result.Estimate) > Level {
			result.Low, result.High = min(0, result.Low), max(0, result.High)
		}
	}
	return result
}

// doublyRobust writes û·v + v̂·u − û·v̂ as three products that are uncorrelated under the null.
func (c clusters) doublyRobust(u, v, uHat, vHat []float64) []product {
	less := func(y, predicted []float64) column {
		return c.column(floats.SubTo(make([]float64, len(y)), y, predicted))
	}
	first, second := c.column(uHat), c.column(vHat)
	return []product{{1, first, second}, {1, first, less(v, vHat)}, {1, second, less(u, uHat)}}
}

// imagedP tests the doubly robust sum, and also û·v + v̂·u, and takes the weaker.
// Noise that both predictions share biases only the first, and one prediction's
// chance dependence on the other trait, only the second. Models that learned from
// the same rows share errors that work against the traits' correlation, so only a
// sum in that direction counts.
func (c clusters) imagedP(products []product, direction float64) float64 {
	cross := []product{{2, products[0].u, products[0].v}, products[1], products[2]}
	sign := math.Copysign(1, direction)
	return twoSided(max(0, min(sign*c.z(products...), sign*c.z(cross...))))
}

// imagedInterval is a t interval on Fisher's scale, by the delta method. The traits u and v have length 1.
func (c clusters) imagedInterval(products []product, u, v []float64) Interval {
	influence := c.terms(products)
	r := floats.Sum(influence)
	variance, free := c.modelVariance(products)
	switch {
	case variance == 0: // the predictions are constant
		return Interval{}
	case math.Abs(r) >= 1 || free <= 0:
		return Interval{max(-1, min(1, r)), -1, 1}
	}
	for i := range influence {
		influence[i] -= r / 2 * (u[i]*u[i] + v[i]*v[i])
	}
	variance = max(variance, c.robustVariance(influence)/((1-r*r)*(1-r*r))) / free
	margin := distuv.StudentsT{Sigma: 1, Nu: float64(c.count - 1)}.Quantile(1-Level/2) * math.Sqrt(variance)
	return Interval{r, math.Tanh(math.Atanh(r) - margin), math.Tanh(math.Atanh(r) + margin)}
}

// curvedImagedP is the test of [Imaged] for the traits' scores of the given degrees.
func (c *conditioned) curvedImagedP(predicted [2][]float64, degrees [2]int, direction float64) float64 {
	var scores, fitted [2][]float64
	for side, residuals := range c.model.Residuals(predicted[:]...) {
		all := c.scores()[side]
		if degrees[side] > len(all) {
			return 1
		}
		scores[side] = all[degrees[side]-1].values
		fitted[side] = c.model.Residuals(c.leaveGroupOut(polynomials(ranks(residuals)), scores[side]))[0]
	}
	return c.imagedP(c.doublyRobust(scores[0], scores[1], fitted[0], fitted[1]), direction)
}

// leaveGroupOut projects y on an orthonormal basis, with each row's own group left out of the coefficients.
func (c clusters) leaveGroupOut(basis [][]float64, y []float64) []float64 {
	fitted := make([]float64, len(y))
	for _, b := range basis {
		total, own := floats.Dot(b, y), make([]float64, c.count)
		for row, group := range c.group {
			own[group] += b[row] * y[row]
		}
		for row, group := range c.group {
			fitted[row] += b[row] * (total - own[group])
		}
	}
	return fitted
}
