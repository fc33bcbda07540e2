package kernel

import (
	"math"
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// portable is plain Go.
var portable = &Set{
	Name: "portable", Lanes: 32, registers: 32, chain: chainPortable,
	products: [abi.Forms][]func(*abi.Product){
		abi.Dense:     {func(p *abi.Product) { quads(p, denseQuad, 0) }},
		abi.Depthwise: {func(p *abi.Product) { quads(p, depthwiseQuad, 4) }},
	},
}

type quad = [4]float32

// quads covers the product with the sums of four columns that compute returns.
// More at once would not stay in 16 registers.
func quads(p *abi.Product, compute func(left, right unsafe.Pointer, stride int, steps []int32) quad, leftStride int) {
	steps, outs := unsafe.Slice(p.Steps, p.K), unsafe.Slice(p.Outs, p.M)
	for i, row := range unsafe.Slice(p.Rows, p.M) {
		for j := 0; j < p.Columns; j += 4 {
			sums := compute(unsafe.Add(p.A, int(row)+leftStride*j), unsafe.Add(p.B, 4*j), p.StrideB, steps)
			out := unsafe.Slice((*float32)(unsafe.Add(p.C, int(outs[i])+4*j)), min(4, p.Columns-j))
			for c := range out {
				if p.Add {
					sums[c] += out[c]
				}
				out[c] = sums[c]
			}
		}
	}
}

func denseQuad(left, right unsafe.Pointer, stride int, steps []int32) quad {
	var s0, s1, s2, s3 float32
	for k, step := range steps {
		a, b := *(*float32)(unsafe.Add(left, step)), (*quad)(unsafe.Add(right, k*stride))
		s0, s1, s2, s3 = s0+a*b[0], s1+a*b[1], s2+a*b[2], s3+a*b[3]
	}
	return quad{s0, s1, s2, s3}
}

func depthwiseQuad(left, right unsafe.Pointer, stride int, steps []int32) quad {
	var s0, s1, s2, s3 float32
	for k, step := range steps {
		a, b := (*quad)(unsafe.Add(left, step)), (*quad)(unsafe.Add(right, k*stride))
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	return quad{s0, s1, s2, s3}
}

var functions = [...]func(float64) float64{
	abi.Sqrt: math.Sqrt, abi.Exp: math.Exp, abi.Tanh: math.Tanh, abi.Erf: math.Erf,
	abi.Sigmoid: func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
}

func chainPortable(c *abi.Chain) {
	var held, scalar [abi.Block]float32
	for left := c.N; left > 0; left -= abi.Block {
		acc := held[:min(left, abi.Block)]
		for in := c.Code; in.Code != abi.Code(abi.End, abi.Floats); in = (*abi.Instruction)(unsafe.Add(unsafe.Pointer(in), unsafe.Sizeof(*in))) {
			op, at := abi.Op(in.Code/uint32(abi.Modes)), unsafe.Add(in.Base, c.At[in.Cursor])
			switch {
			case op == abi.Fetch:
			case op == abi.Sqrt || op.Transcendental():
				for i, a := range acc {
					acc[i] = float32(functions[op](float64(a)))
				}
			case op == abi.LoadByte:
				for i, b := range unsafe.Slice((*uint8)(at), len(acc)) {
					acc[i] = float32(b)
				}
			case in.Code == abi.Code(op, abi.Scalar):
				scalar[0] = *(*float32)(at)
				for n := 1; n < len(acc); n *= 2 {
					copy(scalar[n:], scalar[:n])
				}
				combine(op, acc, scalar[:])
			default:
				combine(op, acc, unsafe.Slice((*float32)(at), len(acc)))
			}
		}
		for cursor := range abi.Cursors {
			c.At[cursor] += abi.Block * cursor.Stride()
		}
		if c.At[abi.Phase] >= c.Period {
			c.At[abi.Phase] -= c.Period
			c.At[abi.SumPhase] -= c.Period
		}
	}
}

// combine runs one instruction on the accumulator and its operand.
func combine(op abi.Op, acc, x []float32) {
	switch op {
	case abi.Load:
		copy(acc, x)
	case abi.Store, abi.Stream:
		copy(x, acc)
	case abi.Sum:
		combine(abi.Add, x, acc)
	case abi.Add:
		each(acc, x, func(a, b float32) float32 { return a + b })
	case abi.Sub:
		each(acc, x, func(a, b float32) float32 { return a - b })
	case abi.SubFrom:
		each(acc, x, func(a, b float32) float32 { return b - a })
	case abi.Mul:
		each(acc, x, func(a, b float32) float32 { return a * b })
	case abi.Div:
		each(acc, x, func(a, b float32) float32 { return a / b })
	case abi.DivInto:
		each(acc, x, func(a, b float32) float32 { return b / a })
	case abi.Max:
		each(acc, x, func(a, b float32) float32 { return max(a, b) })
	case abi.Min:
		each(acc, x, func(a, b float32) float32 { return min(a, b) })
	default:
		combineTruths(op, acc, x)
	}
}

func combineTruths(op abi.Op, acc, x []float32) {
	bits, word := math.Float32bits, math.Float32frombits
	switch op {
	case abi.And:
		each(acc, x, func(a, b float32) float32 { return word(bits(a) & bits(b)) })
	case abi.Or:
		each(acc, x, func(a, b float32) float32 { return word(bits(a) | bits(b)) })
	case abi.Xor:
		each(acc, x, func(a, b float32) float32 { return word(bits(a) ^ bits(b)) })
	case abi.Greater:
		each(acc, x, func(a, b float32) float32 { return truth(a > b) })
	case abi.GreaterOrEqual:
		each(acc, x, func(a, b float32) float32 { return truth(a >= b) })
	case abi.Less:
		each(acc, x, func(a, b float32) float32 { return truth(a < b) })
	case abi.LessOrEqual:
		each(acc, x, func(a, b float32) float32 { return truth(a <= b) })
	case abi.Equal:
		each(acc, x, func(a, b float32) float32 { return truth(a == b) })
	case abi.NotEqual:
		each(acc, x, func(a, b float32) float32 { return truth(a != b) })
	}
}

// each is small enough to be inlined together with f.
func each(acc, x []float32, f func(a, b float32) float32) {
	for i, b := range x[:len(acc)] {
		acc[i] = f(acc[i], b)
	}
}

func truth(b bool) float32 {
	var one uint32
	if b {
		one = 1
	}
	return math.Float32frombits(-one)
}
