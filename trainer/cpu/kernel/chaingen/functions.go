package chaingen

import (
	"math"
	"slices"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// The functions have a relative error below 4·10⁻⁷, and keep a NaN.
var functions = map[abi.Op]func(group){
	abi.Exp:     group.exp,
	abi.Sigmoid: group.sigmoid,
	// The coefficients are near-minimax fits of the relative error, by Lawson's reweighted least squares.
	abi.Tanh: func(g group) {
		g.oddRational(10, []float32{0.99999994, 0.13314115, 0.0034167469, 1.9342655e-05, 1.1671306e-08},
			[]float32{1, 0.46647403, 0.025575355, 0.00031579545, 7.071725e-07})
	},
	abi.Erf: func(g group) {
		g.oddRational(4, []float32{1.1283791, 0.1935455, 0.053101808, 0.0038833646, 0.0002845667, 1.9867828e-06},
			[]float32{1, 0.5048578, 0.11535019, 0.015207292, 0.0011855768, 3.742022e-05})
	},
}

// A group is some accumulators whose instructions are interleaved, to hide their latency.
type group struct {
	Target
	members []member
	k       Reg // for a constant
}

// A member is an accumulator x with two registers for its intermediate values.
type member struct{ x, a, b Reg }

func (m machine) inGroups(function func(group)) {
	size := m.held / 4
	for first := 0; first < m.held; first += size {
		g := group{Target: m.Target, k: m.spare(0)}
		for i := range size {
			g.members = append(g.members, member{Reg(first + i), m.spare(1 + 2*i), m.spare(2 + 2*i)})
		}
		function(g)
	}
}

func (g group) each(do func(v member)) {
	for _, v := range g.members {
		do(v)
	}
}

// with is each, with a constant in g.k.
func (g group) with(constant float32, do func(v member)) {
	g.Constant(g.k, constant)
	g.each(do)
}

// update sets x to x op constant.
func (g group) update(op abi.Op, constant float32) {
	g.with(constant, func(v member) { g.Apply(op, v.x, v.x, g.k) })
}

func (g group) clamp(low, high float32) {
	g.update(abi.Max, low)
	g.update(abi.Min, high)
}

// polynomial sets b to a polynomial, whose coefficients start with the constant, by Horner's rule.
func (g group) polynomial(coefficients []float32, variable func(member) Reg) {
	last := len(coefficients) - 1
	g.each(func(v member) { g.Constant(v.b, coefficients[last]) })
	for _, c := range slices.Backward(coefficients[:last]) {
		g.with(c, func(v member) { g.MulAdd(v.b, variable(v), g.k) })
	}
}

// exp is 2ⁿ·eʳ, where n is x ÷ ln 2 rounded, and eʳ is a Taylor series. It is 0 below −87.7 and infinite above 88.4.
func (g group) exp() {
	const (
		mantissaBits, exponentBias = 23, 127
		// Adding this rounds to a whole number, and leaves the exponent of 2ⁿ in the lowest bits.
		rounder = 3<<(mantissaBits-1) + exponentBias
		// This part of ln 2 has so few bits that its product with n is exact.
		ln2High = 355.0 / 512
	)
	g.clamp(-88, 89)
	g.each(func(v member) { g.Constant(v.a, rounder) })
	g.with(math.Log2E, func(v member) { g.AddProduct(v.a, v.x, g.k) })
	g.with(rounder, func(v member) { g.Apply(abi.Sub, v.b, v.a, g.k) })
	for _, part := range []float32{ln2High, math.Ln2 - ln2High} {
		g.with(-part, func(v member) { g.AddProduct(v.x, v.b, g.k) })
	}
	g.polynomial([]float32{1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720}, func(v member) Reg { return v.x })
	g.each(func(v member) {
		g.ShiftLeft(v.a, mantissaBits)
		g.Apply(abi.Mul, v.x, v.a, v.b)
	})
}

func (g group) sigmoid() {
	g.with(0, func(v member) { g.Apply(abi.Sub, v.x, g.k, v.x) })
	g.exp()
	g.update(abi.Add, 1)
	g.each(func(v member) { g.Apply(abi.Div, v.x, g.k, v.x) })
}

// oddRational is x·p(x²) ÷ q(x²), for a function that is ±1 in float32 beyond the limit.
func (g group) oddRational(limit float32, p, q []float32) {
	square := func(v member) Reg { return v.a }
	g.clamp(-limit, limit)
	g.each(func(v member) { g.Apply(abi.Mul, v.a, v.x, v.x) })
	g.polynomial(p, square)
	g.each(func(v member) { g.Apply(abi.Mul, v.x, v.x, v.b) })
	g.polynomial(q, square)
	g.each(func(v member) { g.Apply(abi.Div, v.x, v.x, v.b) })
	g.clamp(-1, 1)
}
