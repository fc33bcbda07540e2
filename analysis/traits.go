package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
)

// Traits is two traits on the same rows, none of them missing.
type Traits struct {
	// Names are for messages.
	Names [2]string
	// IDs name the rows. Only [Pool.Judge] needs them.
	IDs []string
	// Y has the values as they were measured, before any adjustment.
	Y [2][]float64
	// Groups is as in [Sample].
	Groups []int
	// Covariates are what every test is conditional on.
	Covariates []covariates.Covariate
}

// Take copies the given rows.
func (t Traits) Take(rows []int) Traits {
	out := Traits{Names: t.Names, Y: [2][]float64{seq.Pick(t.Y[0], rows), seq.Pick(t.Y[1], rows)}}
	if t.IDs != nil {
		out.IDs = seq.Pick(t.IDs, rows)
	}
	if t.Groups != nil {
		out.Groups = seq.Pick(t.Groups, rows)
	}
	for _, c := range t.Covariates {
		out.Covariates = append(out.Covariates, covariates.Covariate{Values: seq.Pick(c.Values, rows), Classes: c.Classes})
	}
	return out
}

// conditioned is two traits with the regression that takes the covariates out of them.
type conditioned struct {
	Traits
	model *covariates.Model
	clusters
	// scored has each trait's scores, or is nil until [conditioned.scores] needs them.
	scored *[2][][]float64
}

// condition fits the regression. The traits choose its interactions, and so do
// any predictions of them.
func (t Traits) condition(predictions ...[]float64) *conditioned {
	c := &conditioned{Traits: t, model: covariates.NewModel(len(t.Y[0]), t.Covariates), clusters: newClusters(t.Groups, len(t.Y[0]))}
	if c.model.Rank() > 1 {
		c.fitCovariates(predictions)
	}
	c.coefficients = c.model.Rank()
	return c
}

// fitCovariates first fits the traits' means, and then their scores. The mean of
// a score, or of a yes/no trait, is not linear in the covariates' terms, but is
// close to a smooth function of the fitted means. So curves of those join the
// terms: before any interaction, and again if some enter.
func (c *conditioned) fitCovariates(predictions [][]float64) {
	bounded := [][]float64{c.boundStrays(c.Y[0]), c.boundStrays(c.Y[1])}
	means := c.model.Fitted(bounded...)
	c.model.AddCurves(means...)
	if c.model.Select(bounded) {
		means = c.model.Fitted(bounded...)
		c.model.AddCurves(means...)
	}
	c.stratify(means[0], means[1])
	leverage := c.model.Leverage()
	var scores [2][][]float64
	for side, residuals := range c.model.Residuals(bounded...) {
		if !isNegligible(residuals, bounded[side]) {
			scores[side] = residualScores(residuals, leverage, countDistinct(c.Y[side], mostDegree+1))
		}
	}

	byDegree := make([][][]float64, mostDegree)
	byDegree[0] = slices.Clone(predictions)
	for _, side := range scores {
		for j, score := range side {
			byDegree[j] = append(byDegree[j], score)
		}
	}
	c.model.Select(byDegree...)
	c.scored = &[2][][]float64{c.model.Residuals(scores[0]...), c.model.Residuals(scores[1]...)}
}

// scores are orthogonal polynomials of each trait's ranks, of rising degree from
// 1, with the covariates regressed out. A trait of few values has fewer.
func (c *conditioned) scores() [2][][]float64 {
	if c.scored == nil {
		c.scored = &[2][][]float64{polynomials(ranks(c.Y[0])), polynomials(ranks(c.Y[1]))}
	}
	return *c.scored
}

// boundStrays pulls in the values that lie far from what the covariates predict,
// by Huber's iteration, so that a few of them cannot bend the whole fit. The bound
// comes from the trait's own spread, which keeps the ties of a discrete trait.
func (c *conditioned) boundStrays(y []float64) []float64 {
	const reach, iterations = 1.5, 4
	low, high := centralRange(y)
	bounded, bound := make([]float64, len(y)), reach*(high-low)
	centers := slices.Repeat([]float64{(low + high) / 2}, len(y))
	for range iterations {
		for i, center := range centers {
			bounded[i] = max(center-bound, min(center+bound, y[i]))
		}
		if slices.Equal(bounded, y) {
			break
		}
		centers = c.model.Fitted(bounded)[0]
	}
	return bounded
}

// centralRange holds 90% of the values, or more if those are all the same.
func centralRange(y []float64) (low, high float64) {
	sorted := slices.Sorted(slices.Values(y))
	tail := len(y) / 20
	for tail > 0 && sorted[tail] == sorted[len(y)-1-tail] {
		tail /= 2
	}
	return sorted[tail], sorted[len(y)-1-tail]
}

// isNegligible reports whether a regression has left only rounding error of y.
func isNegligible(residuals, y []float64) bool {
	return isConstant(y) || stat.Variance(residuals, nil) <= 1e-12*stat.Variance(y, nil)
}

// residualScores uses the normal distribution function in place of ranks. Ranks
// would spread a trait's tied values out by their fitted means, however little
// those differ, and so turn the covariates into a signal.
func residualScores(residuals, leverage []float64, distinct int) [][]float64 {
	if distinct == 2 {
		return [][]float64{unit(residuals)}
	}
	uniform := make([]float64, len(residuals))
	for i, r := range residuals {
		// Both traits' residuals shrink where the leverage is high.
		uniform[i] = r / math.Sqrt(max(1-leverage[i], 1e-6))
	}
	scale := math.Sqrt2 * stat.StdDev(uniform, nil)
	for i, r := range uniform {
		uniform[i] = math.Erf(r / scale)
	}
	scores := polynomials(uniform)
	return scores[:min(len(scores), distinct-1)]
}

// countDistinct counts the distinct values of y, and stops at the limit.
func countDistinct(y []float64, limit int) int {
	var seen []float64
	for _, value := range y {
		if len(seen) < limit && !slices.Contains(seen, value) {
			seen = append(seen, value)
		}
	}
	return len(seen)
}
