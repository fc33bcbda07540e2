package linear

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A tridiagonal is a symmetric matrix with one band beside its diagonal.
type tridiagonal struct{ diagonal, below []float64 }

// A bidiagonal is a lower triangular matrix L with one band below its diagonal.
type bidiagonal tridiagonal

// cholesky factors t + shift·I as L·Lᵀ.
func (t tridiagonal) cholesky(shift float64) bidiagonal {
	l := bidiagonal{make([]float64, len(t.diagonal)), make([]float64, len(t.below))}
	l.diagonal[0] = math.Sqrt(t.diagonal[0] + shift)
	for i, below := range t.below {
		l.below[i] = below / l.diagonal[i]
		l.diagonal[i+1] = math.Sqrt(t.diagonal[i+1] + shift - l.below[i]*l.below[i])
	}
	return l
}

// solveRows sets the rows of out to L⁻¹·v for each row v of x, and returns it.
func (l bidiagonal) solveRows(out, x *mat.Dense) *mat.Dense {
	carried := floats.DivTo(make([]float64, len(l.below)), l.below, l.diagonal[1:])
	// Each value waits for the one before it, so several rows advance together.
	const together = 8
	for first, n := 0, x.RawMatrix().Rows; first < n; first += together {
		rows, stride := min(together, n-first), out.RawMatrix().Stride
		for row := first; row < first+rows; row++ {
			floats.DivTo(out.RawRowView(row), x.RawRowView(row), l.diagonal)
		}
		v := out.RawMatrix().Data[first*stride:][:(rows-1)*stride+len(l.diagonal)]
		for i, share := range carried {
			for at := i; at+1 < len(v); at += stride {
				v[at+1] -= share * v[at]
			}
		}
	}
	return out
}

// solve replaces v with (L·Lᵀ)⁻¹·v.
func (l bidiagonal) solve(v []float64) {
	row := mat.NewDense(1, len(v), v)
	l.solveRows(row, row)
	floats.Div(v, l.diagonal)
	for i, below := range slices.Backward(l.below) {
		v[i] -= below * v[i+1] / l.diagonal[i]
	}
}
