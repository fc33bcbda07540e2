package analysis

import (
	"fmt"
	"iter"

	"gonum.org/v1/gonum/mat"
)

// A Fit takes two networks' features to Ẑ, to the surrogates and to the
// predicted traits. Its JSON form is a stored format.
type Fit struct {
	Shared
	// Readout1 predicts the first trait from the features A, and Readout2 the second from B.
	Readout1 Map `json:"readout1"`
	Readout2 Map `json:"readout2"`
	// Filter is set under [AssumeFootprints]. It takes an image's values to the one reading.
	Filter *Map `json:"-"`
}

// Outputs is what a [Fit] gives for some rows. Each pair is of the first trait
// and the second, in that trait's units.
type Outputs struct {
	// Z is Ẑ, or nil if nothing is shared.
	Z              *mat.Dense
	Psi, Predicted [2][]float64
}

// Apply gives the outputs for rows with features a and b. readings is as in [Shared.Z].
func (f Fit) Apply(a, b, readings *mat.Dense) Outputs {
	z := f.Z(a, b, readings)
	return Outputs{
		Z:         z,
		Psi:       [2][]float64{f.Psi1.apply(a, z), f.Psi2.apply(b, z)},
		Predicted: [2][]float64{f.Readout1.Vector(a), f.Readout2.Vector(b)},
	}
}

// outputPair is a field of [Outputs], with the stem of its two columns' names.
type outputPair struct {
	stem   string
	values *[2][]float64
}

func (p outputPair) name(side int) string { return fmt.Sprint(p.stem, side+1) }

// PsiName is the name of the column of ψ1, for side 0, or of ψ2.
func PsiName(side int) string { return outputPair{stem: psiStem}.name(side) }

const psiStem = "psi"

func (o *Outputs) pairs() []outputPair {
	return []outputPair{{psiStem, &o.Psi}, {"predicted", &o.Predicted}}
}

// Columns names every output but Ẑ: psi1, psi2, predicted1 and predicted2.
func (o Outputs) Columns() iter.Seq2[string, []float64] {
	return func(yield func(string, []float64) bool) {
		for _, p := range o.pairs() {
			if !yield(p.name(0), p.values[0]) || !yield(p.name(1), p.values[1]) {
				return
			}
		}
	}
}

// OutputsFrom is the reverse of [Outputs.Columns]. It leaves Z nil.
func OutputsFrom(column func(name string) []float64) (o Outputs) {
	for _, p := range o.pairs() {
		*p.values = [2][]float64{column(p.name(0)), column(p.name(1))}
	}
	return o
}
