// Gen writes the package jpeg's idct_amd64.s.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/internal/avx"
)

type vector = reg.VecVirtual

func main() {
	build.TEXT("inverseDCTAVX2", build.NOSPLIT, "func(dst *uint8, stride int, b *[64]int16, q *[64]int32)")
	dst, stride := build.Load(build.Param("dst"), build.GP64()), build.Load(build.Param("stride"), build.GP64())
	b, q := build.Load(build.Param("b"), build.GP64()), build.Load(build.Param("q"), build.GP64())
	var rows [8]vector
	for y := range rows {
		rows[y] = avx.Apply(build.VPMULLD, operand.Mem{Base: q, Disp: 32 * y}, avx.Apply(build.VPMOVSXWD, operand.Mem{Base: b, Disp: 16 * y}))
	}
	rows = avx.Transpose(transform(avx.Transpose(transform(rows, 0, 11)), 128, 18))

	for y := 0; y < 8; y += 4 {
		bytes := avx.Apply(build.VPACKUSWB, avx.Apply(build.VPACKSSDW, rows[y+3], rows[y+2]), avx.Apply(build.VPACKSSDW, rows[y+1], rows[y]))
		for _, pair := range avx.InOrder(bytes) {
			build.VMOVQ(pair, operand.Mem{Base: dst})
			build.VMOVHPS(pair, operand.Mem{Base: dst, Index: stride, Scale: 1})
			build.LEAQ(operand.Mem{Base: dst, Index: stride, Scale: 2}, dst)
		}
	}
	zero := avx.Apply(build.VMOVUPS, avx.Constant(0))
	for i := range 4 {
		build.VMOVDQU(zero, operand.Mem{Base: b, Disp: 32 * i})
	}
	avx.Return()
	build.Generate()
}

func add(a vector, b operand.Op) vector { return avx.Apply(build.VPADDD, b, a) }

func subtract(a, b vector) vector { return avx.Apply(build.VPSUBD, b, a) }

func times(factor int32, a vector) vector { return avx.Apply(build.VPMULLD, avx.Constant(factor), a) }

// transform is the package's own, on a lane for each column. It rounds off so many bits, and adds an offset.
func transform(v [8]vector, offset int32, shift uint8) (out [8]vector) {
	scaled := func(a vector) vector {
		return add(avx.Apply(build.VPSLLD, operand.U8(13), a), avx.Constant(offset<<shift+1<<(shift-1)))
	}
	sum, difference, turn := scaled(add(v[0], v[4])), scaled(subtract(v[0], v[4])), times(4433, add(v[2], v[6]))
	high, low := add(turn, times(6270, v[2])), add(turn, times(-15137, v[6]))
	even := [4]vector{add(sum, high), add(difference, low), subtract(difference, low), subtract(sum, high)}

	v37, v15 := add(v[3], v[7]), add(v[1], v[5])
	all := times(9633, add(v37, v15))
	z37, z15 := add(all, times(-16069, v37)), add(all, times(-3196, v15))
	z17, z35 := times(-7373, add(v[1], v[7])), times(-20995, add(v[3], v[5]))
	odd := [4]vector{
		add(times(12299, v[1]), add(z17, z15)), add(times(25172, v[3]), add(z35, z37)),
		add(times(16819, v[5]), add(z35, z15)), add(times(2446, v[7]), add(z17, z37)),
	}
	for i := range 4 {
		out[i] = avx.Apply(build.VPSRAD, operand.U8(shift), add(even[i], odd[i]))
		out[7-i] = avx.Apply(build.VPSRAD, operand.U8(shift), subtract(even[i], odd[i]))
	}
	return out
}
