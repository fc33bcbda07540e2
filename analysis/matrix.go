package analysis

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/internal/dense"
)

// TakeRows copies the given rows of x, of which there must be at least one.
func TakeRows(x *mat.Dense, rows []int) *mat.Dense {
	if x == nil {
		return nil
	}
	out := mat.NewDense(len(rows), x.RawMatrix().Cols, nil)
	for i, row := range rows {
		out.SetRow(i, x.RawRowView(row))
	}
	return out
}

// FromColumns makes a matrix of columns of one length.
func FromColumns(columns ...[]float64) *mat.Dense {
	if len(columns) == 0 {
		return nil
	}
	x := mat.NewDense(len(columns[0]), len(columns), nil)
	for j, column := range columns {
		x.SetCol(j, column)
	}
	return x
}

// FromFloat32 makes a matrix of so many rows, at least one, from a network's values in row-major order.
func FromFloat32(values []float32, rows int) *mat.Dense {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return mat.NewDense(rows, len(values)/rows, wide)
}

// ToFloat32 is the reverse of [FromFloat32].
func ToFloat32(x mat.Matrix) []float32 {
	n, p := x.Dims()
	values := make([]float32, n*p)
	for i := range values {
		values[i] = float32(x.At(i/p, i%p))
	}
	return values
}

// TakeColumns copies the columns of x from one up to another.
func TakeColumns(x *mat.Dense, from, to int) *mat.Dense {
	return mat.DenseCopyOf(x.Slice(0, x.RawMatrix().Rows, from, to))
}

// SideBySide joins the columns of matrices with the same rows.
func SideBySide(matrices ...*mat.Dense) *mat.Dense {
	var columns [][]float64
	for _, x := range matrices {
		columns = append(columns, columnsOf(x)...)
	}
	return FromColumns(columns...)
}

func columnsOf(x *mat.Dense) [][]float64 {
	if x == nil {
		return nil
	}
	const block = 64 // rows that stay in the cache while their columns are taken
	n, p := x.Dims()
	columns := make([][]float64, p)
	for j := range columns {
		columns[j] = make([]float64, n)
	}
	for first, raw := 0, x.RawMatrix(); first < n; first += block {
		for j, column := range columns {
			for i := first; i < min(n, first+block); i++ {
				column[i] = raw.Data[i*raw.Stride+j]
			}
		}
	}
	return columns
}

// Center returns the columns' means and x less them.
func Center(x *mat.Dense) (means []float64, centered *mat.Dense) {
	centered = mat.DenseCopyOf(x)
	return dense.Center(centered), centered
}

// crossCovariance is the covariance of each column of a with each column of b,
// both centred.
func crossCovariance(a, b *mat.Dense) *mat.Dense {
	c := dense.Product(a.T(), b)
	c.Scale(1/float64(a.RawMatrix().Rows-1), c)
	return c
}

// symmetric views a square matrix as symmetric, by its upper triangle.
func symmetric(x *mat.Dense) *mat.SymDense {
	return mat.NewSymDense(x.RawMatrix().Rows, x.RawMatrix().Data)
}

func addToDiagonal(x *mat.Dense, value float64) {
	for i := range x.RawMatrix().Rows {
		x.Set(i, i, x.At(i, i)+value)
	}
}

// Correlation is Pearson's correlation, and 0 if either side is constant.
func Correlation(x, y []float64) float64 {
	return max(-1, min(1, floats.Dot(unit(x), unit(y))))
}

// unit is x less its mean and scaled to length 1, or zeros if x is constant.
// The dot product of two such vectors is their correlation.
func unit(x []float64) []float64 {
	out := make([]float64, len(x))
	if !isConstant(x) {
		copy(out, x)
		floats.AddConst(-stat.Mean(x, nil), out)
		floats.Scale(1/floats.Norm(out, 2), out)
	}
	return out
}

func isConstant(x []float64) bool { return floats.Min(x) == floats.Max(x) }

// largest is the member of x that is furthest from 0.
func largest(x []float64) float64 {
	if low, high := floats.Min(x), floats.Max(x); -low > high {
		return low
	}
	return floats.Max(x)
}
