package analysis

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Identity is the map that gives its p inputs as they are.
func Identity(p int) Map {
	m := Map{Center: make([]float64, p)}
	for j := range p {
		m.Weights = append(m.Weights, make([]float64, p))
		m.Weights[j][j] = 1
	}
	return m
}

// A Multitask is features, each a linear function of some inputs, with each
// trait's weights on them.
type Multitask struct {
	// Features has no offset.
	Features Map
	Heads    [2][]float64
}

// Shared is the estimate Ẑ of multi-task learning: the features whose weight,
// over its head's largest in magnitude, reaches the threshold in both heads. As
// in the DCID paper's code, they are then reduced to the principal components
// that hold a share of their variance on the rows x.
func (m Multitask) Shared(x *mat.Dense, threshold, variance float64) (Map, error) {
	least1, least2 := threshold*math.Abs(largest(m.Heads[0])), threshold*math.Abs(largest(m.Heads[1]))
	kept := Map{Center: m.Features.Center}
	for k, weights := range m.Features.Weights {
		if math.Abs(m.Heads[0][k]) >= least1 && math.Abs(m.Heads[1][k]) >= least2 {
			kept.Weights = append(kept.Weights, weights)
		}
	}
	if kept.Outputs() == 0 {
		return kept, nil
	}
	pca, err := FitPCA(kept.Apply(x), variance)
	if err != nil {
		return Map{}, err
	}
	return kept.Then(pca.Map), nil
}

// FitMTFL is Argyriou, Evgeniou and Pontil's "Convex multi-task feature
// learning" from the n×p features x to the n×2 traits y, both taken less their
// means. It finds the p×2 weights W that minimise
//
//	‖y − xW‖²/n + γ·(sum of W's singular values)²
//
// With D = (WWᵀ)^½ over its trace, the new features are xD^½, on which the
// traits' weights are D^−½W.
func FitMTFL(x, y *mat.Dense, gamma float64) (Multitask, error) {
	means, centered := Center(x)
	n, p := x.Dims()
	var xx, xy mat.Dense
	xx.Mul(centered.T(), centered)
	xy.Mul(centered.T(), y)
	w, err := alternate(&xx, &xy, gamma*float64(n))
	if err != nil {
		return Multitask{}, err
	}
	fit := Multitask{Features: Map{Center: means}}
	trace := floats.Sum(w.values)
	root := w.with(&w.left, func(value float64) float64 { return math.Sqrt(value / max(trace, math.SmallestNonzeroFloat64)) })
	for j := range p {
		fit.Features.Weights = append(fit.Features.Weights, root.RawRowView(j))
	}
	copy(fit.Heads[:], columnsOf(w.with(&w.right, func(value float64) float64 { return math.Sqrt(value * trace) })))
	return fit, nil
}

// alternate takes turns between a ridge regression under D and the best D for its
// weights. D's range would never change, so ε·I is added to WWᵀ and then lowered,
// as its authors prescribe. The range turns slowly at a small ε, which momentum makes up for.
func alternate(xx, xy *mat.Dense, gamma float64) (*singular, error) {
	const levels, mostTurns, tolerance = 8, 200, 1e-8
	p, traits := xy.Dims()
	d, last := mat.NewDense(p, p, nil), mat.NewDense(p, traits, nil)
	addToDiagonal(d, 1/float64(p))
	var parts singular
	var system, right, w, ahead mat.Dense
	for level := range levels {
		for turn := range mostTurns {
			// W = (xᵀx + γD⁻¹)⁻¹xᵀy, without inverting D.
			system.Mul(d, xx)
			addToDiagonal(&system, gamma)
			right.Mul(d, xy)
			if err := w.Solve(&system, &right); err != nil {
				return nil, errNoMTFL
			}
			momentum := float64(turn) / float64(turn+3)
			ahead.Apply(func(i, j int, v float64) float64 { return v + momentum*(v-last.At(i, j)) }, &w)
			if err := parts.factorize(&ahead); err != nil || parts.values[0] == 0 {
				return &parts, err
			}
			rootEpsilon := parts.values[0] * math.Pow(10, -float64(level))
			d = parts.with(&parts.left, func(value float64) float64 { return math.Hypot(value, rootEpsilon) - rootEpsilon })
			addToDiagonal(d, rootEpsilon)
			d.Scale(1/mat.Trace(d), d)
			settled := turn > 0 && mat.EqualApprox(&w, last, tolerance*parts.values[0])
			if last.Copy(&w); settled {
				break
			}
		}
	}
	return &parts, parts.factorize(&w)
}

var errNoMTFL = errors.New("MTFL's regression has no solution: raise gamma, and check that the features are finite")

// singular is a thin singular value decomposition, left·diag(values)·rightᵀ.
type singular struct {
	left, right mat.Dense
	values      []float64
}

func (s *singular) factorize(x *mat.Dense) error {
	var svd mat.SVD
	if math.IsNaN(mat.Sum(x)) || !svd.Factorize(x, mat.SVDThin) {
		return errNoMTFL
	}
	svd.UTo(&s.left)
	svd.VTo(&s.right)
	s.values = svd.Values(s.values)
	return nil
}

// with is left·diag(f(values))·otherᵀ.
func (s *singular) with(other *mat.Dense, f func(float64) float64) *mat.Dense {
	var scaled, product mat.Dense
	scaled.Apply(func(_, k int, v float64) float64 { return v * f(s.values[k]) }, &s.left)
	product.Mul(&scaled, other.T())
	return &product
}
