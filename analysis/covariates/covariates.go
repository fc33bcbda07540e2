// Package covariates regresses covariates out of a trait by least squares. An
// [Adjustment] adjusts a trait: it learns from the fitting rows, and is then applied
// to every row. A [Model] serves tests that are conditional on the covariates.
package covariates

import (
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A Term is one column of a design matrix.
type Term struct {
	Name   string
	Values []float64
}

// A Design is a set of terms that are centred and orthonormal over the fitting
// rows: there each has mean 0 and mean square 1.
type Design struct {
	// Terms leaves out any term that those before it already span.
	Terms []Term

	fitRows []int
	fitted  [][]float64 // each term at the fitting rows
	// mixtures has each term's coefficients on the centred terms that it was made from.
	mixtures [][]float64
}

// dependence is the share of a term's spread that must be new for it to be kept.
const dependence = 1e-9

// NewDesign orthogonalises the terms in their order, by Gram–Schmidt.
func NewDesign(terms []Term, fitRows []int) *Design {
	d := &Design{fitRows: fitRows}
	for i, term := range terms {
		all, fitted := slices.Clone(term.Values), seq.Pick(term.Values, fitRows)
		before := stat.PopStdDev(fitted, nil)
		weights := d.subtractFit(all, fitted)
		floats.Add(weights, d.subtractFit(all, fitted)) // removes what rounding left of the first
		if after := stat.PopStdDev(fitted, nil); after > dependence*before && before > 0 {
			floats.Scale(1/after, all)
			floats.Scale(1/after, fitted)
			mixture := d.coefficients(weights, len(terms))
			mixture[i]--
			floats.Scale(-1/after, mixture)
			d.mixtures = append(d.mixtures, mixture)
			d.Terms, d.fitted = append(d.Terms, Term{term.Name, all}), append(d.fitted, fitted)
		}
	}
	return d
}

// Adjust is y less what the terms predict of it. Its mean over the fitting rows
// stays, so that it keeps the trait's units and level.
func (d *Design) Adjust(y []float64) []float64 {
	all, fitted := slices.Clone(y), seq.Pick(y, d.fitRows)
	mean := stat.Mean(fitted, nil)
	d.subtractFit(all, fitted)
	floats.AddConst(mean, all)
	return all
}

// subtractFit takes the mean and the projection on the terms from a column, which is given
// at the fitting rows and, unless all is nil, at all rows. It returns the terms' weights.
func (d *Design) subtractFit(all, fitted []float64) (weights []float64) {
	mean := stat.Mean(fitted, nil)
	floats.AddConst(-mean, all)
	floats.AddConst(-mean, fitted)
	for i, term := range d.Terms {
		weight := floats.Dot(fitted, d.fitted[i]) / float64(len(fitted))
		if weights = append(weights, weight); all != nil {
			floats.AddScaled(all, -weight, term.Values)
		}
		floats.AddScaled(fitted, -weight, d.fitted[i])
	}
	return weights
}

// coefficients restates weights on the design's terms as those on the so many that it was made from.
func (d *Design) coefficients(weights []float64, terms int) []float64 {
	sum := make([]float64, terms)
	for i, weight := range weights {
		floats.AddScaled(sum, weight, d.mixtures[i])
	}
	return sum
}
