package dcor

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// FewestRows is the fewest rows for which U-centring is defined.
const FewestRows = 4

// A variable is a matrix seen moved to lie around 0 and scaled to about 1. Neither
// changes a statistic, and after them a large offset cannot cancel nor a square
// overflow.
type variable struct {
	*mat.Dense
	origin []float64
	scale  float64
}

func (v variable) value(raw float64, column int) float64 {
	return raw*v.scale - v.origin[column]*v.scale
}

// normalize checks the matrices and finds their origins and scales.
func normalize(variables []*mat.Dense) ([]variable, error) {
	if len(variables) == 0 {
		return nil, errors.New("distance correlation needs a variable")
	}
	n := variables[0].RawMatrix().Rows
	if n < FewestRows {
		return nil, fmt.Errorf("distance correlation needs at least %d rows, and got %d", FewestRows, n)
	}
	normalized := make([]variable, len(variables))
	for i, x := range variables {
		if rows := x.RawMatrix().Rows; rows != n {
			return nil, fmt.Errorf("variable %d has %d rows and the first has %d; they must have the same rows", i+1, rows, n)
		}
		extent, err := largestMagnitude(x)
		if err != nil {
			return nil, fmt.Errorf("variable %d, %w", i+1, err)
		}
		// A power of two scales without rounding.
		_, exponent := math.Frexp(extent)
		normalized[i] = variable{x, middle(x), math.Ldexp(1, min(-exponent, 1000))}
	}
	return normalized, nil
}

func largestMagnitude(x *mat.Dense) (float64, error) {
	largest := 0.0
	for k := range x.RawMatrix().Rows {
		for j, v := range x.RawRowView(k) {
			if magnitude := math.Abs(v); !(magnitude <= largest) {
				if math.IsNaN(v) || math.IsInf(v, 0) {
					return 0, fmt.Errorf("row %d, column %d is %v; leave out the rows with missing values", k+1, j+1, v)
				}
				largest = magnitude
			}
		}
	}
	return largest, nil
}

// middle is each column's median over a few evenly spaced rows: a point within
// the bulk of the data, whatever the outliers.
func middle(x *mat.Dense) []float64 {
	n, d := x.Dims()
	point, sample := make([]float64, d), make([]float64, min(n, 31))
	for j := range point {
		for i := range sample {
			sample[i] = x.At(i*n/len(sample), j)
		}
		slices.Sort(sample)
		point[j] = sample[len(sample)/2]
	}
	return point
}
