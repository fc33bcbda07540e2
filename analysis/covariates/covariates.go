// Package covariates regresses covariates out of a trait by least squares. All
// that it learns comes from the fitting rows, and is then applied to every row.
package covariates

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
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
}

// dependence is the share of a term's spread that must be new for it to be kept.
const dependence = 1e-9

// NewDesign orthogonalises the terms in their order, by Gram–Schmidt.
func NewDesign(terms []Term, fitRows []int) *Design {
	d := &Design{fitRows: fitRows}
	for _, term := range terms {
		values := slices.Clone(term.Values)
		floats.AddConst(-mean(d.gather(values)), values)
		before := rootMeanSquare(d.gather(values))
		// A second pass removes what rounding left of the first.
		values = d.center(d.center(values))
		if after := rootMeanSquare(d.gather(values)); after > dependence*before {
			floats.Scale(1/after, values)
			d.Terms = append(d.Terms, Term{term.Name, values})
			d.fitted = append(d.fitted, d.gather(values))
		}
	}
	return d
}

// Adjust is y less what the terms predict of it. Its mean over the fitting rows
// stays, so that it keeps the trait's units and level.
func (d *Design) Adjust(y []float64) []float64 {
	adjusted := d.center(slices.Clone(y))
	floats.AddConst(mean(d.gather(y)), adjusted)
	return adjusted
}

// center takes from values, in place, their mean and their projection on the terms.
func (d *Design) center(values []float64) []float64 {
	floats.AddConst(-mean(d.gather(values)), values)
	fitted := d.gather(values)
	for i, term := range d.Terms {
		floats.AddScaled(values, -floats.Dot(fitted, d.fitted[i])/float64(len(fitted)), term.Values)
	}
	return values
}

func (d *Design) gather(values []float64) []float64 { return gather(values, d.fitRows) }

func gather(values []float64, rows []int) []float64 {
	out := make([]float64, len(rows))
	for i, row := range rows {
		out[i] = values[row]
	}
	return out
}

func mean(values []float64) float64 { return floats.Sum(values) / float64(len(values)) }

func rootMeanSquare(values []float64) float64 {
	return floats.Norm(values, 2) / math.Sqrt(float64(len(values)))
}
