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
		abi.Dense:     {func(p *abi.Product) { tiles(p, denseTile) }},
		abi.Depthwise: {func(p *abi.Product) { tiles(p, depthwiseTile) }},
	},
}

type quad = [4]float32

// tiles covers the product with the 4×4 tiles that compute returns.
func tiles(p *abi.Product, compute func(p *abi.Product, rows []int32, column int) [4]quad) {
	rows, outs := unsafe.Slice(p.Rows, (p.M+3)&^3), unsafe.Slice(p.Outs, p.M)
	for i := 0; i < p.M; i += 4 {
		for j := 0; j < p.Columns; j += 4 {
			sums := compute(p, rows[i:i+4], j)
			for r, at := range outs[i:min(i+4, p.M)] {
				out := unsafe.Slice((*float32)(unsafe.Add(p.C, int(at)+4*j)), min(4, p.Columns-j))
				for c := range out {
					if p.Add {
						sums[r][c] += out[c]
					}
					out[c] = sums[r][c]
				}
			}
		}
	}
}

// denseTile takes two rows at a time, whose sums fit in 16 registers.
func denseTile(p *abi.Product, rows []int32, column int) (sums [4]quad) {
	right, stride := unsafe.Add(p.B, 4*column), p.StrideB
	for r := 0; r < 4; r += 2 {
		sums[r], sums[r+1] = denseRows(unsafe.Add(p.A, rows[r]), unsafe.Add(p.A, rows[r+1]), right, stride, unsafe.Slice(p.Steps, p.K))
	}
	return sums
}

func denseRows(upper, lower, right unsafe.Pointer, stride int, steps []int32) (quad, quad) {
	var u0, u1, u2, u3, l0, l1, l2, l3 float32
	for k, step := range steps {
		b := (*quad)(unsafe.Add(right, k*stride))
		u, l := *(*float32)(unsafe.Add(upper, step)), *(*float32)(unsafe.Add(lower, step))
		u0, u1, u2, u3 = u0+u*b[0], u1+u*b[1], u2+u*b[2], u3+u*b[3]
		l0, l1, l2, l3 = l0+l*b[0], l1+l*b[1], l2+l*b[2], l3+l*b[3]
	}
	return quad{u0, u1, u2, u3}, quad{l0, l1, l2, l3}
}

func depthwiseTile(p *abi.Product, rows []int32, column int) (sums [4]quad) {
	right, stride := unsafe.Add(p.B, 4*column), p.StrideB
	for r, row := range rows {
		var s0, s1, s2, s3 float32
		left := unsafe.Add(p.A, int(row)+4*column)
		for k, step := range unsafe.Slice(p.Steps, p.K) {
			a, b := (*quad)(unsafe.Add(left, step)), (*quad)(unsafe.Add(right, k*stride))
			s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
		}
		sums[r] = quad{s0, s1, s2, s3}
	}
	return sums
}

func chainPortable(c *abi.Chain) {
	var held, scalar [abi.Block]float32
	for left := c.N; left > 0; left -= abi.Block {
		acc := held[:min(left, abi.Block)]
		for in := c.Code; in.Code != abi.Code(abi.End, abi.Floats); in = (*abi.Instruction)(unsafe.Add(unsafe.Pointer(in), unsafe.Sizeof(*in))) {
			op, at := abi.Op(in.Code/uint32(abi.Modes)), unsafe.Add(in.Base, c.At[in.Cursor])
			switch {
			case op == abi.Sqrt:
				for i, a := range acc {
					acc[i] = float32(math.Sqrt(float64(a)))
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
