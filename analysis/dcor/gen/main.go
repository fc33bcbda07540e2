// Command gen writes the AVX-512 and AVX2 kernels of package dcor. Their
// contracts are those of the fields of its kernelSet.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// side, panel and depth are as in package dcor. Offsets here are in bytes.
const (
	side  = 128
	panel = 8
	depth = 192
	word  = 8
)

// An isa is an instruction set: its vector of so many float64 lanes, and the
// rows of the patch, two vectors wide, that fits in its registers.
type isa struct {
	name        string
	lanes, rows int
	vector      func() reg.VecVirtual
}

func main() {
	build.ConstraintExpr("!purego")
	for _, set := range []isa{{"AVX512", 8, 8, build.ZMM}, {"AVX2", 4, 4, build.YMM}} {
		set.squares()
		set.roots()
		set.margins()
		set.dot()
	}
	build.Generate()
}

func (s isa) squares() {
	build.TEXT("squares"+s.name, build.NOSPLIT, "func(dst, src, a, b *float64, stride, count int)")
	dst, src, a, b := pointer("dst"), pointer("src"), pointer("a"), pointer("b")
	halves := [2]operand.Mem{b, b.Offset(s.lanes * word)}
	if s.lanes == panel {
		halves[1] = b.Idx(argument("stride"), word)
	}
	sums := make([][2]reg.VecVirtual, s.rows)
	for r := range sums {
		for h := range halves {
			sums[r][h] = s.load(src.Offset((r*side + h*s.lanes) * word))
		}
	}
	repeat(argument("count"), func() {
		top := [2]reg.VecVirtual{s.load(halves[0]), s.load(halves[1])}
		for r := range sums {
			left := s.vector()
			build.VBROADCASTSD(a.Offset(r*word), left)
			for h := range top {
				difference := s.vector()
				build.VSUBPD(top[h], left, difference)
				build.VFMADD231PD(difference, difference, sums[r][h])
			}
		}
		// Wide rows do not fit in the cache, so the next pass's columns are sent for.
		for _, next := range []operand.Mem{a, halves[0], halves[1]} {
			build.PREFETCHT1(next.Offset(depth * panel * word))
		}
		advance(panel, a, b)
	})
	for r := range sums {
		for h, sum := range sums[r] {
			build.VMOVUPD(sum, dst.Offset((r*side+h*s.lanes)*word))
		}
	}
	finish()
}

func (s isa) roots() {
	build.TEXT("roots"+s.name, build.NOSPLIT, "func(t, left, top *float64)")
	t, left, top := pointer("t"), pointer("left"), pointer("top")
	repeat(constant(side), func() {
		norm := s.vector()
		build.VBROADCASTSD(left, norm)
		for c := 0; c < side; c += s.lanes {
			h := s.vector()
			build.VSQRTPD(t.Offset(c*word), h)
			build.VSUBPD(norm, h, h)
			build.VSUBPD(top.Offset(c*word), h, h)
			build.VMOVUPD(h, t.Offset(c*word))
		}
		advance(side, t)
		advance(1, left)
	})
	finish()
}

func (s isa) margins() {
	build.TEXT("margins"+s.name, build.NOSPLIT, "func(t, across, down *float64)")
	t, across, down := pointer("t"), pointer("across"), pointer("down")
	const rows = 4 // at a time, so that down is loaded and stored less often
	repeat(constant(side/rows), func() {
		sums := s.zeros(rows)
		for c := 0; c < side; c += s.lanes {
			column := s.load(down.Offset(c * word))
			for r, sum := range sums {
				h := s.load(t.Offset((r*side + c) * word))
				build.VADDPD(h, sum, sum)
				build.VADDPD(h, column, column)
			}
			build.VMOVUPD(column, down.Offset(c*word))
		}
		for r, sum := range sums {
			total := s.reduce(sum)
			build.VADDSD(across.Offset(r*word), total, total)
			build.VMOVSD(total, across.Offset(r*word))
		}
		advance(rows*side, t)
		advance(rows, across)
	})
	finish()
}

func (s isa) dot() {
	build.TEXT("dot"+s.name, build.NOSPLIT, "func(a, b *float64) float64")
	a, b := pointer("a"), pointer("b")
	sums := s.zeros(8)
	repeat(constant(side*side/(len(sums)*s.lanes)), func() {
		for i, sum := range sums {
			build.VFMADD231PD(b.Offset(i*s.lanes*word), s.load(a.Offset(i*s.lanes*word)), sum)
		}
		advance(len(sums)*s.lanes, a, b)
	})
	for _, sum := range sums[1:] {
		build.VADDPD(sum, sums[0], sums[0])
	}
	build.Store(s.reduce(sums[0]), build.ReturnIndex(0))
	finish()
}

func (s isa) load(from operand.Mem) reg.VecVirtual {
	v := s.vector()
	build.VMOVUPD(from, v)
	return v
}

func (s isa) zeros(count int) []reg.VecVirtual {
	vectors := make([]reg.VecVirtual, count)
	for i := range vectors {
		vectors[i] = s.vector()
		build.VXORPD(vectors[i], vectors[i], vectors[i])
	}
	return vectors
}

// reduce leaves the sum of v's lanes in its lowest.
func (s isa) reduce(v reg.VecVirtual) reg.Register {
	upper := build.YMM()
	if s.lanes == 8 {
		build.VEXTRACTF64X4(operand.U8(1), v, upper)
		build.VADDPD(upper, v.AsY(), v.AsY())
	}
	build.VEXTRACTF128(operand.U8(1), v.AsY(), upper.AsX())
	build.VADDPD(upper.AsX(), v.AsX(), v.AsX())
	build.VHADDPD(v.AsX(), v.AsX(), v.AsX())
	return v.AsX()
}

func argument(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

func pointer(name string) operand.Mem { return operand.Mem{Base: argument(name)} }

func constant(value int) reg.Register {
	r := build.GP64()
	build.MOVQ(operand.U32(value), r)
	return r
}

// repeat is a loop that runs count times, at least once. A function has one.
func repeat(count reg.Register, body func()) {
	build.Label("loop")
	body()
	build.DECQ(count)
	build.JNZ(operand.LabelRef("loop"))
}

func advance(values int, pointers ...operand.Mem) {
	for _, p := range pointers {
		build.ADDQ(operand.U32(values*word), p.Base)
	}
}

func finish() {
	build.VZEROUPPER()
	build.RET()
}
