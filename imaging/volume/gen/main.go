// Gen writes the package volume's vector_amd64.s.
package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/internal/avx"
)

const lanes = avx.Lanes

func main() {
	mix()
	transpose()
	sample()
	build.Generate()
}

func mix() {
	build.TEXT("mixAVX", build.NOSPLIT, "func(dst, rows, weights []float32)")
	dst, n := build.Load(build.Param("dst").Base(), build.GP64()), build.Load(build.Param("dst").Len(), build.GP64())
	rows := build.Load(build.Param("rows").Base(), build.GP64())
	weights, count := build.Load(build.Param("weights").Base(), build.GP64()), build.Load(build.Param("weights").Len(), build.GP64())
	at, end := build.GP64(), build.GP64()
	build.XORQ(at, at)

	// block mixes that many vectors of columns, from column at on.
	block := func(name string, vectors int) {
		row, r, weight, product := build.GP64(), build.GP64(), build.YMM(), build.YMM()
		sums := make([]reg.VecVirtual, vectors)
		for v := range sums {
			sums[v] = build.YMM()
			build.VXORPS(sums[v], sums[v], sums[v])
		}
		build.LEAQ(operand.Mem{Base: rows, Index: at, Scale: 4}, row)
		build.XORQ(r, r)
		build.Label(name)
		build.VBROADCASTSS(operand.Mem{Base: weights, Index: r, Scale: 4}, weight)
		for v, sum := range sums {
			build.VMULPS(operand.Mem{Base: row, Disp: 4 * lanes * v}, weight, product)
			build.VADDPS(product, sum, sum)
		}
		build.LEAQ(operand.Mem{Base: row, Index: n, Scale: 4}, row)
		build.INCQ(r)
		build.CMPQ(r, count)
		build.JLT(operand.LabelRef(name))
		for v, sum := range sums {
			build.VMOVUPS(sum, operand.Mem{Base: dst, Index: at, Scale: 4, Disp: 4 * lanes * v})
		}
	}

	for _, vectors := range []int{4, 1} {
		loop := fmt.Sprint("by", vectors)
		build.Label(loop)
		build.LEAQ(operand.Mem{Base: at, Disp: lanes * vectors}, end)
		build.CMPQ(end, n)
		build.JGT(operand.LabelRef(loop + "done"))
		block(loop+"rows", vectors)
		build.MOVQ(end, at)
		build.JMP(operand.LabelRef(loop))
		build.Label(loop + "done")
		build.NOP()
	}
	build.Comment("The last vector overlaps those before it.")
	build.LEAQ(operand.Mem{Base: n, Disp: -lanes}, at)
	block("lastrows", 1)
	avx.Return()
}

// transpose turns a square of eight vectors.
func transpose() {
	build.TEXT("transposeAVX", build.NOSPLIT, "func(dst, src *float32, dstStride, srcStride int)")
	dst, dstStride := build.Load(build.Param("dst"), build.GP64()), build.Load(build.Param("dstStride"), build.GP64())
	src, srcStride := build.Load(build.Param("src"), build.GP64()), build.Load(build.Param("srcStride"), build.GP64())
	var rows [avx.Lanes]reg.VecVirtual
	for i := range rows {
		rows[i] = avx.Apply(build.VMOVUPS, operand.Mem{Base: src})
		build.LEAQ(operand.Mem{Base: src, Index: srcStride, Scale: 4}, src)
	}
	for _, column := range avx.Transpose(rows) {
		build.VMOVUPS(column, operand.Mem{Base: dst})
		build.LEAQ(operand.Mem{Base: dst, Index: dstStride, Scale: 4}, dst)
	}
	avx.Return()
}

// The layout of a sampledAxis, in bytes.
const (
	blockVoxels = 64
	last        = 4 * blockVoxels
	edge        = last + 4
	lastPair    = edge + 4
	step        = lastPair + 4
	axisSize    = step + 4
)

// sample loads each voxel's four pairs of neighbours one by one, which is quicker than gathering on most processors.
func sample() {
	const less, atLeast = 0x11, 0x1d // comparisons that are false for NaN
	build.TEXT("sampleAVX2", 0, "func(values *[64]float32, data *float32, axes *byte, origin *[3]float32, outside *uint64)")
	load := func(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
	values, axes, origin, outside := load("values"), load("axes"), load("origin"), load("outside")
	// All voxels are located first, so that their loads need not wait for that.
	located := build.AllocLocal(4 * 4 * blockVoxels)
	kept := func(what int, at reg.Register) operand.Mem { return located.Offset(4*blockVoxels*what).Idx(at, 4) }
	const offsets = 3 // after each axis's fractions
	rows := [4]reg.Register{load("data"), build.GP64(), build.GP64(), build.GP64()}
	for r, from := range [][2]int{1: {0, 1}, 2: {0, 2}, 3: {1, 2}} { // a row, and the axis that leads on from it
		if r > 0 {
			build.MOVLQSX(operand.Mem{Base: axes, Disp: from[1]*axisSize + step}, rows[r])
			build.LEAQ(operand.Mem{Base: rows[from[0]], Index: rows[r], Scale: 4}, rows[r])
		}
	}
	count := build.GP64()
	build.MOVQ(operand.U32(blockVoxels), count)
	avx.Cover(count, lanes, func(at reg.Register) {
		offset, inside := avx.Apply(build.VMOVUPS, avx.Constant(0)), avx.Apply(build.VMOVUPS, avx.Constant(-1))
		for axis := range 3 {
			field := func(at int) reg.VecVirtual {
				return avx.Apply(build.VPBROADCASTD, operand.Mem{Base: axes, Disp: axis*axisSize + at})
			}
			x := avx.Apply(build.VADDPS, operand.Mem{Base: axes, Index: at, Scale: 4, Disp: axis * axisSize},
				avx.Apply(build.VPBROADCASTD, operand.Mem{Base: origin, Disp: 4 * axis}))
			build.VANDPS(avx.Apply(build.VCMPPS, operand.U8(atLeast), avx.Constant(int32(math.Float32bits(-0.5))), x), inside, inside)
			build.VANDPS(avx.Apply(build.VCMPPS, operand.U8(less), field(edge), x), inside, inside)
			x = avx.Apply(build.VMINPS, field(last), avx.Apply(build.VMAXPS, avx.Constant(0), x)) // NaN becomes 0.
			low := avx.Apply(build.VPMINUD, field(lastPair), avx.Apply(build.VCVTTPS2DQ, x))
			build.VMOVUPS(avx.Apply(build.VSUBPS, avx.Apply(build.VCVTDQ2PS, low), x), kept(axis, at))
			build.VPADDD(avx.Apply(build.VPMULLD, field(step), low), offset, offset)
		}
		build.VMOVUPS(offset, kept(offsets, at))
		mask := build.GP32()
		build.VMOVMSKPS(inside, mask)
		build.NOTL(mask)
		build.MOVB(mask.As8(), operand.Mem{Base: outside})
		build.INCQ(outside)
	})
	avx.Cover(count, lanes, func(at reg.Register) {
		lerp := func(a, b reg.VecVirtual, axis int) reg.VecVirtual {
			return avx.Apply(build.VADDPS, avx.Apply(build.VMULPS, kept(axis, at), avx.Apply(build.VSUBPS, a, b)), a)
		}
		alongRow := func(row reg.Register) reg.VecVirtual {
			// pairs has those of the voxels first, first+1, first+4 and first+5.
			pairs := func(first int) reg.VecVirtual {
				halves := [2]reg.VecVirtual{build.YMM(), build.YMM()}
				for h, half := range halves {
					a, b := build.GP64(), build.GP64()
					build.MOVL(kept(offsets, at).Offset(4*(first+4*h)), a.As32())
					build.MOVL(kept(offsets, at).Offset(4*(first+4*h+1)), b.As32())
					build.VMOVSD(operand.Mem{Base: row, Index: a, Scale: 4}, half.AsX())
					build.VMOVHPS(operand.Mem{Base: row, Index: b, Scale: 4}, half.AsX(), half.AsX())
				}
				both := build.YMM()
				build.VINSERTF128(operand.U8(1), halves[1].AsX(), halves[0], both)
				return both
			}
			a, b := pairs(0), pairs(2)
			return lerp(avx.Apply(build.VSHUFPS, operand.U8(0x88), b, a), avx.Apply(build.VSHUFPS, operand.U8(0xdd), b, a), 0)
		}
		mixed := lerp(lerp(alongRow(rows[0]), alongRow(rows[1]), 1), lerp(alongRow(rows[2]), alongRow(rows[3]), 1), 2)
		build.VMOVUPS(mixed, operand.Mem{Base: values, Index: at, Scale: 4})
	})
	avx.Return()
}
