package analysis

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Condense replaces the n×p matrix x by 2p rows with the same means and the same
// mean squares and products. Least squares, R² and PCA come out the same on them,
// so many linear estimates can be fitted or scored at a cost that is free of n.
// A constant column stays exactly constant.
func Condense(x *mat.Dense) (*mat.Dense, error) {
	n, p := x.Dims()
	means, centered := Center(x)
	var products mat.SymDense
	products.SymOuterK(1/float64(n), centered.T())
	// Correlations, unlike covariances, keep their digits whatever the columns' units.
	spreads, correlations := make([]float64, p), mat.NewSymDense(p, nil)
	for i := range p {
		spreads[i] = math.Sqrt(products.At(i, i))
		for j := range i + 1 {
			if spreads[i] != 0 && spreads[j] != 0 {
				correlations.SetSym(i, j, products.At(i, j)/spreads[i]/spreads[j])
			}
		}
	}
	var eigen mat.EigenSym
	if math.IsNaN(mat.Sum(correlations)) || !eigen.Factorize(correlations, true) {
		return nil, errors.New("the values have no covariance: check them for NaN or numbers beyond 1e150")
	}
	var axes mat.Dense
	eigen.VectorsTo(&axes)
	rows := mat.NewDense(2*p, p, nil)
	for k, variance := range eigen.Values(nil) {
		axis, length := mat.Col(nil, k, &axes), math.Sqrt(max(0, variance)*float64(p))
		floats.Mul(axis, spreads)
		floats.AddScaledTo(rows.RawRowView(2*k), means, length, axis)
		floats.AddScaledTo(rows.RawRowView(2*k+1), means, -length, axis)
	}
	return rows, nil
}
