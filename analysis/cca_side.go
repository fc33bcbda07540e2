package analysis

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A ccaSide is one set of features, as principal components.
type ccaSide struct {
	PCA
	// scores are the components of the fitted rows, or nil if there are none.
	scores, covariance *mat.Dense
}

// newCCASide measures the covariance of the principal components afresh, which
// wins back the digits that squaring an ill-conditioned x lost.
func newCCASide(x *mat.Dense, share float64) (*ccaSide, error) {
	pca, err := FitPCA(x, share)
	s := &ccaSide{PCA: pca}
	if err == nil && pca.Outputs() > 0 {
		s.scores = pca.Apply(x)
		s.covariance = crossCovariance(s.scores, s.scores)
	}
	return s, err
}

// whitening takes the scores to where their covariance, plus the ridge, is the identity.
func (s *ccaSide) whitening(ridge float64) (*mat.Dense, error) {
	penalized := mat.DenseCopyOf(s.covariance)
	addToDiagonal(penalized, ridge)
	var cholesky mat.Cholesky
	var inverse mat.TriDense
	if !cholesky.Factorize(symmetric(penalized)) || inverse.InverseTri(cholesky.RawU()) != nil {
		return nil, errors.New("the features' covariance is singular; use a ridge, or keep less variance")
	}
	return mat.DenseCopyOf(&inverse), nil
}

// variates is the map along the given columns of a whitened space, each scaled to variance 1.
func (s *ccaSide) variates(whitening, whitened *mat.Dense) Map {
	var product mat.Dense
	product.Mul(whitening, whitened)
	directions := columnsOf(&product)
	for _, direction := range directions {
		v := mat.NewVecDense(len(direction), direction)
		floats.Scale(1/math.Sqrt(mat.Inner(v, s.covariance, v)), direction)
	}
	return s.mix(directions...)
}
