package analysis

import (
	"errors"

	"github.com/dcid/dcid/internal/seq"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// A Sample is some rows of a study.
type Sample struct {
	// A and B are the features of the first trait's network and the second's.
	A, B *mat.Dense
	// Y1 and Y2 are the traits.
	Y1, Y2 []float64
	// Groups gives related rows one number. It is nil if all rows are independent.
	Groups []int
}

// Take copies the given rows, of which there must be at least one.
func (s Sample) Take(rows []int) Sample {
	out := Sample{A: TakeRows(s.A, rows), B: TakeRows(s.B, rows), Y1: seq.Pick(s.Y1, rows), Y2: seq.Pick(s.Y2, rows)}
	if s.Groups != nil {
		out.Groups = seq.Pick(s.Groups, rows)
	}
	return out
}

// Shared takes two networks' features to what their traits share. With the two
// networks it is the paper's f*. Its JSON form is a stored format.
type Shared struct {
	// FromA and FromB sum to Ẑ. They have no outputs if nothing is shared.
	FromA Map `json:"from_a"`
	FromB Map `json:"from_b"`
	// Psi1 reads A, and Psi2 reads B.
	Psi1 Surrogate `json:"psi1"`
	Psi2 Surrogate `json:"psi2"`
}

// A Surrogate is ψ(Z), the part of a trait that comes from Z.
type Surrogate struct {
	// Map takes the features of the trait's own network to ψ, in the trait's
	// units. If nothing is shared it gives the trait's mean.
	Map Map `json:"map"`
	// Twin reads the same quantity from the other network. Their correlation on
	// held-out rows says how free of noise ψ is.
	Twin Map `json:"twin"`
	// EffectiveN is the number of independent groups that ψ was fitted on.
	EffectiveN int `json:"units"`
	// FitError is the standard error that the fit leaves in ψ's correlation
	// with the other trait.
	FitError float64 `json:"fit_error"`
}

// Z is the estimate Ẑ for rows with features a and b, or nil if nothing is shared.
func (s Shared) Z(a, b *mat.Dense) *mat.Dense {
	z := s.FromA.Apply(a)
	if z != nil {
		z.Add(z, s.FromB.Apply(b))
	}
	return z
}

// FitShared is the estimator that needs no threshold. Both networks keep things
// that neither trait needs, and each keeps a little of the other's private
// factor, so a high canonical correlation does not make a pair part of Z. This
// estimator keeps a pair as far as both traits depend on it.
//
// The traits see Z only through ψ1 and ψ2, so Ẑ has at most two columns: none if
// no pair carries both traits, one if ψ1 and ψ2 are proportional, and otherwise
// their sum and their difference. The columns have variance 1 on the fitted
// rows. Negating, rescaling or swapping the traits changes only their signs.
func FitShared(cca CCA, fit Sample) (Shared, error) {
	if cca.Damped != nil {
		cca = *cca.Damped
	}
	p := newPairs(cca, fit)
	lead, found := p.lead()
	if !found {
		return newShared(cca, fit, nil, nil, nil)
	}
	weights, peers := p.weigh(lead)
	shared, err := newShared(cca, fit, p.axes(weights[0], weights[1]), weights[:1], weights[1:])
	shared.Psi1.FitError, shared.Psi2.FitError = p.fitError(0, lead, peers, weights[0]), p.fitError(1, lead, peers, weights[1])
	return shared, err
}

// newShared builds the maps from combinations of the canonical pairs: those that
// are Ẑ's columns, and those that each trait is regressed on.
func newShared(cca CCA, fit Sample, z, for1, for2 [][]float64) (Shared, error) {
	psi1, err1 := newSurrogate(cca.A.mix(for1...), cca.B.mix(for1...), fit.A, fit.Y1)
	psi2, err2 := newSurrogate(cca.B.mix(for2...), cca.A.mix(for2...), fit.B, fit.Y2)
	_, n := numberGroups(fit.Groups, len(fit.Y1))
	psi1.EffectiveN, psi2.EffectiveN = n, n
	return Shared{FromA: cca.A.mix(z...), FromB: cca.B.mix(z...), Psi1: psi1, Psi2: psi2}, errors.Join(err1, err2)
}

func newSurrogate(own, other Map, features *mat.Dense, y []float64) (Surrogate, error) {
	readout := Map{Weights: [][]float64{nil}, Offset: []float64{stat.Mean(y, nil)}}
	if own.Outputs() > 0 {
		var err error
		if readout, err = Regress(own.Apply(features), FromColumns(y)); err != nil {
			return Surrogate{}, err
		}
	}
	return Surrogate{Map: own.Then(readout), Twin: other.Then(readout)}, nil
}
