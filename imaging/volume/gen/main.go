// Gen writes the package volume's vector_amd64.s.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/internal/avx"
)

const lanes = avx.Lanes

func main() {
	mix()
	transpose()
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
