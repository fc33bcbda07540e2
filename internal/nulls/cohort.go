// Package nulls simulates studies in which no shared signal is in the images,
// and a few in which one is, to measure how often the verdict says "found".
package nulls

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
)

// A Cohort is two traits, and for each the features that a network might give.
type Cohort struct {
	analysis.Traits
	Features [2]*mat.Dense

	random *rand.Rand
	rows   int
}

// NewCohort has rows, and nothing on them yet.
func NewCohort(rows int, seed uint64) *Cohort {
	c := &Cohort{random: rand.New(rand.NewPCG(seed, uint64(rows))), rows: rows}
	c.Names, c.IDs = [2]string{"y1", "y2"}, table.RowNumbers(rows)
	return c
}

func (c *Cohort) draw(value func(row int) float64) []float64 {
	values := make([]float64, c.rows)
	for row := range values {
		values[row] = value(row)
	}
	return values
}

func (c *Cohort) noise() float64 { return c.random.NormFloat64() }

func (c *Cohort) normal() []float64 { return c.draw(func(int) float64 { return c.noise() }) }

// coin is 1 with the given probability, and otherwise 0.
func (c *Cohort) coin(p float64) float64 { return step(p - c.random.Float64()) }

func step(x float64) float64 {
	if x > 0 {
		return 1
	}
	return 0
}

func (c *Cohort) poisson(mean float64) (count float64) {
	for wait := c.random.ExpFloat64(); wait < mean; wait += c.random.ExpFloat64() {
		count++
	}
	return count
}

func (c *Cohort) adjustFor(values []float64, classes bool) []float64 {
	c.Covariates = append(c.Covariates, covariates.Covariate{Values: values, Classes: classes})
	return values
}

// age is uniform, with mean 0 and variance 1.
func (c *Cohort) age() []float64 {
	return c.adjustFor(c.draw(func(int) float64 { return math.Sqrt(12) * (c.random.Float64() - 0.5) }), false)
}

func (c *Cohort) sex() []float64 {
	return c.adjustFor(c.draw(func(int) float64 { return c.coin(0.5) }), true)
}

// sites adjusts for a site, of which the first are the largest, and gives a
// function that draws a standard normal effect for each.
func (c *Cohort) sites(count int, classes bool) (effect func() []float64) {
	site := c.adjustFor(c.draw(func(int) float64 { return math.Floor(float64(count) * math.Pow(c.random.Float64(), 1.5)) }), classes)
	return func() []float64 {
		effects := c.normal()
		return c.draw(func(row int) float64 { return effects[int(site[row])] })
	}
}

// group puts the rows into groups of from least to most rows, and gives a function
// that draws standard normal values with the given intraclass correlation.
func (c *Cohort) group(least, most int) (alike func(icc float64) []float64) {
	for group := 0; len(c.Groups) < c.rows; group++ {
		for range min(c.rows-len(c.Groups), least+c.random.IntN(most-least+1)) {
			c.Groups = append(c.Groups, group)
		}
	}
	return func(icc float64) []float64 {
		common := seq.Pick(c.normal(), c.Groups)
		return c.draw(func(row int) float64 { return math.Sqrt(icc)*common[row] + math.Sqrt(1-icc)*c.noise() })
	}
}

// both draws the traits independently. Each one's features are noisy readings of
// it and of the covariates, so that the images predict it.
func (c *Cohort) both(trait func(row int) float64) {
	c.observe(c.draw(trait), c.draw(trait))
}

func (c *Cohort) observe(y1, y2 []float64) {
	c.Y = [2][]float64{y1, y2}
	for side, y := range c.Y {
		factors := [][]float64{c.draw(func(row int) float64 { return math.Asinh(y[row]) })}
		for _, covariate := range c.Covariates[:min(2, len(c.Covariates))] {
			factors = append(factors, covariate.Values)
		}
		c.Features[side] = c.mixtures(6, 0.5, factors...)
	}
}

// mixtures are random combinations of the factors, plus noise.
func (c *Cohort) mixtures(width int, noise float64, factors ...[]float64) *mat.Dense {
	columns := make([][]float64, width)
	for j := range columns {
		columns[j] = c.draw(func(int) float64 { return noise * c.noise() })
		for _, factor := range factors {
			floats.AddScaled(columns[j], c.noise(), factor)
		}
	}
	return analysis.FromColumns(columns...)
}
