package analysis

import (
	"github.com/dcid/dcid/internal/seq"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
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
	// FromA, FromB and FromImage sum to Ẑ. They have no outputs if nothing is shared.
	FromA Map `json:"from_a"`
	FromB Map `json:"from_b"`
	// FromImage takes the readings: numbers that [FitShared] reads from the image itself. Most fits have none.
	FromImage Map `json:"from_image,omitzero"`

	Psi1 Surrogate `json:"psi1"`
	Psi2 Surrogate `json:"psi2"`

	// Assumption is what identifies Z. If the fitted rows bear out none, it is empty, and
	// Undetermined says why in plain words.
	Assumption   Assumption `json:"assumption,omitempty"`
	Undetermined string     `json:"undetermined,omitempty"`
}

// An Assumption is a premise, beyond the model, under which data determine Z.
type Assumption string

const (
	// AssumeNetworks is that both networks hold Z, and each holds it better than the other trait's private factor.
	AssumeNetworks Assumption = "networks"
	// AssumeFootprints is that Z and the private factors change different parts of the image.
	AssumeFootprints Assumption = "footprints"
)

// Meaning is the assumption in plain words.
func (a Assumption) Meaning() string {
	return map[Assumption]string{
		AssumeNetworks:   "the shared signal is what both networks hold best",
		AssumeFootprints: "the shared signal and the private ones lie in different parts of the image",
	}[a]
}

// A Surrogate is ψ(Z), the part of a trait that comes from Z, in the trait's units.
// One of Map and Response is set.
type Surrogate struct {
	// Map reads the features of the trait's own network, as the paper does. If nothing is
	// shared it gives the trait's mean.
	Map Map `json:"map,omitzero"`
	// Response reads Ẑ.
	Response *Response `json:"response,omitempty"`
	// EffectiveN is the number of independent rows that ψ was fitted on.
	EffectiveN int `json:"units"`
	// Sensitivity has the logarithms of the least and the greatest factor by which other
	// estimates that fit as well would multiply ψ's correlation with the other trait.
	Sensitivity [2]float64 `json:"sensitivity"`
}

// apply gives ψ for rows with the given features of its own network, and Ẑ.
func (s Surrogate) apply(own, z *mat.Dense) []float64 {
	if s.Response != nil {
		return s.Response.Apply(z)
	}
	return s.Map.Vector(own)
}

// Z is the estimate Ẑ for rows with features a and b, or nil if nothing is shared.
// readings is not used unless FromImage has inputs.
func (s Shared) Z(a, b, readings *mat.Dense) *mat.Dense {
	z := s.FromA.Apply(a)
	if z == nil {
		return nil
	}
	if z.Add(z, s.FromB.Apply(b)); s.FromImage.Inputs() > 0 {
		z.Add(z, s.FromImage.Apply(readings))
	}
	return z
}

// ZWeights are the weights of the features a, of the features b and of the readings, in a
// combination of Ẑ's columns. Those of an input that has no part in it are nil.
func (s Shared) ZWeights(combination []float64) (weights [3][]float64) {
	for i, m := range []Map{s.FromA, s.FromB, s.FromImage} {
		if m.Outputs() == 0 {
			continue
		}
		if w := m.mix(combination).Weights[0]; floats.Norm(w, 1) > 0 {
			weights[i] = w
		}
	}
	return weights
}

// PsiWeights is [Shared.ZWeights] for one side's surrogate, or for the line that a curved one is a function of.
func (s Shared) PsiWeights(side int) (weights [3][]float64) {
	psi := [2]Surrogate{s.Psi1, s.Psi2}[side]
	if psi.Response != nil {
		return s.ZWeights(psi.Response.Line.Weights[0])
	}
	weights[side] = psi.Map.Weights[0]
	return weights
}
