// Gen writes the package picture's vector_amd64.s.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/internal/avx"
)

func main() {
	double()
	convert()
	build.Generate()
}

func double() {
	build.TEXT("doubleAVX2", build.NOSPLIT, "func(dst, near, far []uint8, rounding *[2]int16)")
	dst, near, far, count := avx.Pointer("dst"), avx.Pointer("near"), avx.Pointer("far"), avx.Length("dst")
	build.SHRQ(operand.U8(1), count)
	rounding := build.Load(build.Param("rounding"), build.GP64())
	even, odd := avx.Apply(build.VPBROADCASTW, operand.Mem{Base: rounding}), avx.Apply(build.VPBROADCASTW, operand.Mem{Base: rounding, Disp: 2})
	add := func(a, b reg.VecVirtual) reg.VecVirtual { return avx.Apply(build.VPADDW, a, b) }
	triple := func(a reg.VecVirtual) reg.VecVirtual { return add(a, add(a, a)) }
	avx.Cover(count, 2*avx.Lanes, func(at reg.Register) {
		mixed := func(offset int) reg.VecVirtual {
			load := func(row reg.Register) reg.VecVirtual {
				return avx.Apply(build.VPMOVZXBW, operand.Mem{Base: row, Index: at, Scale: 1, Disp: offset})
			}
			return add(triple(load(near)), load(far))
		}
		middle := triple(mixed(1))
		left := avx.Apply(build.VPSRLW, operand.U8(4), add(add(middle, even), mixed(0)))
		right := avx.Apply(build.VPSRLW, operand.U8(4), add(add(middle, odd), mixed(2)))
		build.VMOVDQU(add(left, avx.Apply(build.VPSLLW, operand.U8(8), right)), operand.Mem{Base: dst, Index: at, Scale: 2})
	})
	avx.Return()
}

func convert() {
	build.TEXT("convertAVX2", build.NOSPLIT, "func(r, g, b, lumas, cbs, crs []uint8, k *[6]int32)")
	r, g, b, count := avx.Pointer("r"), avx.Pointer("g"), avx.Pointer("b"), avx.Length("r")
	lumas, cbs, crs, k := avx.Pointer("lumas"), avx.Pointer("cbs"), avx.Pointer("crs"), build.Load(build.Param("k"), build.GP64())
	field := func(i int) reg.VecVirtual { return avx.Apply(build.VPBROADCASTD, operand.Mem{Base: k, Disp: 4 * i}) }
	black, luma, redCr, greenCb, greenCr, blueCb := field(0), field(1), field(2), field(3), field(4), field(5)
	avx.Cover(count, avx.Lanes, func(at reg.Register) {
		in := func(row reg.Register) operand.Mem { return operand.Mem{Base: row, Index: at, Scale: 1} }
		less := func(row reg.Register, zero operand.Op) reg.VecVirtual {
			return avx.Apply(build.VPSUBD, zero, avx.Apply(build.VPMOVZXBD, in(row)))
		}
		plus := func(sum operand.Op, factor, v reg.VecVirtual) reg.VecVirtual {
			return avx.Apply(build.VPADDD, sum, avx.Apply(build.VPMULLD, factor, v))
		}
		whole := func(v reg.VecVirtual) reg.VecVirtual { return avx.Apply(build.VPSRAD, operand.U8(16), v) }
		l, cb, cr := plus(avx.Constant(1<<15), luma, less(lumas, black)), less(cbs, avx.Constant(128)), less(crs, avx.Constant(128))
		red, green, blue := whole(plus(l, redCr, cr)), whole(plus(plus(l, greenCb, cb), greenCr, cr)), whole(plus(l, blueCb, cb))
		bytes := avx.InOrder(avx.Apply(build.VPACKUSWB, avx.Apply(build.VPACKSSDW, blue, blue), avx.Apply(build.VPACKSSDW, green, red)))
		build.VMOVQ(bytes[0], in(r))
		build.VMOVHPS(bytes[0], in(g))
		build.VMOVQ(bytes[1], in(b))
	})
	avx.Return()
}
