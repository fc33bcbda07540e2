package analysis

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// FewestGroups is the number of independent groups that a test needs.
const FewestGroups = 10

// TooFew says that a count of something, such as "group", is too small to test.
func TooFew(count int, noun string) string {
	if count == 1 {
		return "1 " + noun + " is too few to test"
	}
	return fmt.Sprintf("%d %ss are too few to test", count, noun)
}

// clusters gives the standard errors of sums of products, over rows that come in groups.
type clusters struct {
	group       []int
	rows, count int
	// pairs is the number of ordered pairs of rows that share a group.
	pairs float64
	// stratum sorts the rows by their covariates, and sizes counts each stratum's.
	stratum []int
	sizes   []float64
	// coefficients is the number that the columns' regression fitted.
	coefficients int
}

func newClusters(groups []int, rows int) clusters {
	c := clusters{rows: rows, stratum: make([]int, rows), sizes: []float64{float64(rows)}, coefficients: 1}
	c.group, c.count = numberGroups(groups, rows)
	sizes := make([]float64, c.count)
	for _, group := range c.group {
		c.pairs += 2 * sizes[group]
		sizes[group]++
	}
	return c
}

// stratify sorts the rows into 4×4 strata, by two fitted means cut at their
// average and one standard deviation either side.
func (c *clusters) stratify(first, second []float64) {
	const bins = 4
	for _, x := range [][]float64{first, second} {
		mean, sd := stat.MeanStdDev(x, nil)
		for row, value := range x {
			c.stratum[row] *= bins
			for _, cut := range [bins - 1]float64{mean - sd, mean, mean + sd} {
				if value > cut {
					c.stratum[row]++
				}
			}
		}
	}
	c.sizes = make([]float64, bins*bins)
	for _, stratum := range c.stratum {
		c.sizes[stratum]++
	}
}

// tooFew says why the rows cannot be tested, or is empty. The adjective goes before "groups" or "rows".
func (c clusters) tooFew(adjective string) string {
	switch n := float64(c.rows); {
	case c.count < FewestGroups && c.count == c.rows:
		return TooFew(c.count, adjective+"row")
	case c.count < FewestGroups:
		return TooFew(c.count, adjective+"group")
	case n*n/(n+c.pairs) < FewestGroups/2: // Kish's effective number
		return TooFew(c.count, adjective+"group") + ", since a few of them hold most of the rows"
	case c.rows-c.coefficients < FewestGroups-1:
		return TooFew(c.rows, adjective+"row") + fmt.Sprintf(", given %d terms for the covariates", c.coefficients-1)
	}
	return ""
}

// A column is centred values, with their sum of squares in each stratum and their intraclass correlation.
type column struct {
	values, squares []float64
	icc             float64
}

func (c clusters) column(values []float64) column {
	col := column{values: values, squares: make([]float64, len(c.sizes))}
	for row, value := range values {
		col.squares[c.stratum[row]] += value * value
	}
	if total := floats.Sum(col.squares); c.pairs > 0 && total > 0 {
		col.icc = max(0, min(1, (c.robustVariance(values)/total-1)*float64(c.rows)/c.pairs))
	}
	return col
}

// robustVariance is the cluster-robust variance of a sum of terms of mean 0.
func (c clusters) robustVariance(terms []float64) float64 {
	if c.pairs == 0 {
		return floats.Dot(terms, terms)
	}
	sums := make([]float64, c.count)
	for row, group := range c.group {
		sums[group] += terms[row]
	}
	return floats.Dot(sums, sums)
}

// A product is a multiple of two columns' product, row by row.
type product struct {
	weight float64
	u, v   column
}

// terms adds the products up in each row.
func (c clusters) terms(products []product) []float64 {
	terms := make([]float64, c.rows)
	for _, p := range products {
		for row, u := range p.u.values {
			terms[row] += p.weight * u * p.v.values[row]
		}
	}
	return terms
}

// modelVariance is the variance that the sum of the products would have if each
// one's columns were independent within the strata, with Moulton's factor for the
// groups. free is the share of the degrees of freedom that the regression left.
func (c clusters) modelVariance(products []product) (variance, free float64) {
	ungrouped := 0.0
	for _, p := range products {
		for stratum, size := range c.sizes {
			part := p.weight * p.weight * p.u.squares[stratum] * p.v.squares[stratum] / max(1, size)
			ungrouped += part
			variance += part * (1 + p.u.icc*p.v.icc*c.pairs/float64(c.rows))
		}
	}
	return variance, 1 - float64(c.coefficients)*variance/ungrouped/float64(c.rows)
}

// z is the sum of the products over its standard error, under the null that its
// mean is 0. Of the robust variance and the model's it takes the larger: the
// first is too small for rare events, and the second for uneven spreads.
func (c clusters) z(products ...product) float64 {
	terms := c.terms(products)
	variance, free := c.modelVariance(products)
	if !(free > 0) {
		return 0
	}
	return floats.Sum(terms) * math.Sqrt(free/max(variance, c.robustVariance(terms)))
}
