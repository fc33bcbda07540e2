package analysis

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Map is an affine function from p inputs to k outputs:
//
//	output[j] = Weights[j] · (input − Center) + Offset[j]
//
// Its JSON form is a stored format.
type Map struct {
	// Center has a value for each input.
	Center []float64 `json:"center"`
	// Weights has a row of p values for each output.
	Weights [][]float64 `json:"weights"`
	// Offset has a value for each output, or none for zeros.
	Offset []float64 `json:"offset,omitempty"`
}

// Inputs is p, the number of columns that the map takes.
func (m Map) Inputs() int { return len(m.Center) }

// Outputs is k, the number of columns that the map gives.
func (m Map) Outputs() int { return len(m.Weights) }

// Apply maps each row of the n×p matrix x. The result is n×k, or nil if k is 0.
// It panics if x has another number of columns.
func (m Map) Apply(x *mat.Dense) *mat.Dense {
	n, p := x.Dims()
	if p != m.Inputs() {
		panic(mat.ErrShape)
	}
	if m.Outputs() == 0 {
		return nil
	}
	const block = 1024 // rows that are centred at a time
	out, centered := mat.NewDense(n, m.Outputs(), nil), mat.NewDense(min(n, block), p, nil)
	weights := mat.NewDense(m.Outputs(), p, slices.Concat(m.Weights...))
	for first := 0; first < n; first += block {
		rows := min(block, n-first)
		for i := range rows {
			floats.SubTo(centered.RawRowView(i), x.RawRowView(first+i), m.Center)
		}
		out.Slice(first, first+rows, 0, m.Outputs()).(*mat.Dense).Mul(centered.Slice(0, rows, 0, p), weights.T())
	}
	if m.Offset != nil {
		for i := range n {
			floats.Add(out.RawRowView(i), m.Offset)
		}
	}
	return out
}

// Then is the map that applies m and then next.
func (m Map) Then(next Map) Map {
	both := Map{Center: m.Center}
	shift := make([]float64, m.Outputs())
	copy(shift, m.Offset)
	floats.Sub(shift, next.Center)
	for j, mix := range next.Weights {
		weights := make([]float64, m.Inputs())
		for k, share := range mix {
			floats.AddScaled(weights, share, m.Weights[k])
		}
		offset := floats.Dot(mix, shift)
		if next.Offset != nil {
			offset += next.Offset[j]
		}
		both.Weights = append(both.Weights, weights)
		both.Offset = append(both.Offset, offset)
	}
	return both
}

// mix is the map whose outputs are the given combinations of m's.
func (m Map) mix(combinations ...[]float64) Map {
	return m.Then(Map{Center: make([]float64, m.Outputs()), Weights: combinations})
}

// Vector applies a map of one output.
func (m Map) Vector(x *mat.Dense) []float64 { return m.Apply(x).RawMatrix().Data }
