// Package dense has the steps on matrices that gonum lacks and several packages need.
package dense

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Product is a·b.
func Product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

// AddToRows adds scale·v to every row of x.
func AddToRows(x *mat.Dense, scale float64, v []float64) {
	for i := range x.RawMatrix().Rows {
		floats.AddScaled(x.RawRowView(i), scale, v)
	}
}

// ColumnMeans measures from the first row, so that a constant column's mean is exact.
func ColumnMeans(x *mat.Dense) []float64 {
	n, p := x.Dims()
	means, difference := make([]float64, p), make([]float64, p)
	for i := range n {
		floats.Add(means, floats.SubTo(difference, x.RawRowView(i), x.RawRowView(0)))
	}
	floats.Scale(1/float64(n), means)
	floats.Add(means, x.RawRowView(0))
	return means
}

// Center subtracts the columns' means from x, and returns them.
func Center(x *mat.Dense) (means []float64) {
	means = ColumnMeans(x)
	AddToRows(x, -1, means)
	return means
}
