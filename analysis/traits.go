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
	// Classes is set for a trait of unordered classes, whose Y is then a position in it. Two
	// classes may as well be 0 and 1. [Traits.Imaged] takes only numbers; see [ScoreClasses].
	Classes [2][]string
	// Groups is as in [Sample].
	Groups []int
	// Covariates are what every test is conditional on.
	Covariates []covariates.Covariate
}

// Take copies the given rows.
func (t Traits) Take(rows []int) Traits {
	out := Traits{Names: t.Names, Classes: t.Classes, Y: [2][]float64{seq.Pick(t.Y[0], rows), seq.Pick(t.Y[1], rows)}}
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
	// scored is nil until [conditioned.scores] needs it.
	scored *[2][]score
}

// A score is a function of one trait, with the covariates regressed out: a
// polynomial of its ranks, or the indicator of one of its classes.
type score struct {
	values []float64
	// degree is 1 for a class.
	degree, class int
	// weight is the score's share of the level, among its trait's.
	weight float64
}

func polynomialScores(polynomials [][]float64) (scores []score) {
	for j, values := range polynomials {
		scores = append(scores, score{values: values, degree: j + 1, weight: 1 / float64((j+1)*(j+1))})
	}
	return scores
}

// measured gives a trait of classes as their indicators, and another as one column with its stray values pulled in.
func (c *conditioned) measured(side int) (columns [][]float64) {
	if c.Classes[side] == nil {
		return [][]float64{c.boundStrays(c.Y[side])}
	}
	for _, class := range testedClasses(c.Y[side]) {
		columns = append(columns, indicator(c.Y[side], class))
	}
	return columns
}

// classScores takes what is left of the measured columns of a trait of classes.
func (c *conditioned) classScores(side int, measured [][]float64) (scores []score) {
	classes := testedClasses(c.Y[side])
	for j, residuals := range c.model.Residuals(measured...) {
		if !isNegligible(residuals, measured[j]) {
			scores = append(scores, score{values: unit(residuals), degree: 1, class: classes[j], weight: 1})
		}
	}
	return scores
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
	var measured [2][][]float64
	var means [][]float64
	fitMeans := func() {
		measured = [2][][]float64{c.measured(0), c.measured(1)}
		means = c.model.Fitted(slices.Concat(measured[:]...)...)
		c.model.AddCurves(means...)
	}
	if fitMeans(); c.model.Select(slices.Concat(measured[:]...)) {
		fitMeans()
	}
	c.stratify(means[0], means[len(measured[0])])
	c.scored = &[2][]score{}
	leverage := c.model.Leverage()
	for side, columns := range measured {
		if c.Classes[side] != nil {
			c.scored[side] = c.classScores(side, columns)
		} else if residuals := c.model.Residuals(columns...)[0]; !isNegligible(residuals, columns[0]) {
			c.scored[side] = polynomialScores(residualScores(residuals, leverage, countDistinct(c.Y[side], mostDegree+1)))
		}
	}

	byDegree := make([][][]float64, mostDegree)
	byDegree[0] = slices.Clone(predictions)
	for _, s := range slices.Concat(c.scored[:]...) {
		byDegree[s.degree-1] = append(byDegree[s.degree-1], s.values)
	}
	c.model.Select(byDegree...)
	for _, scores := range c.scored {
		columns := make([][]float64, len(scores))
		for j, s := range scores {
			columns[j] = s.values
		}
		for j, residuals := range c.model.Residuals(columns...) {
			scores[j].values = residuals
		}
	}
}

// scores are each trait's, the polynomials by rising degree from 1. A trait of few values has fewer.
func (c *conditioned) scores() [2][]score {
	if c.scored != nil {
		return *c.scored
	}
	c.scored = &[2][]score{}
	for side, y := range c.Y {
		if c.Classes[side] != nil {
			c.scored[side] = c.classScores(side, c.measured(side))
		} else {
			c.scored[side] = polynomialScores(polynomials(ranks(y)))
		}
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
