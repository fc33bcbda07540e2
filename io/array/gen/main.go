// Gen writes the package array's widen_amd64.s.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/internal/avx"
)

func main() {
	widen("widenUint8", 1, build.VPMOVZXBD)
	widen("widenUint16", 2, build.VPMOVZXWD)
	widen("widenInt16", 2, build.VPMOVSXWD)
	allFinite()
	build.Generate()
}

func widen(name string, size uint8, load func(...operand.Op)) {
	build.TEXT(name, build.NOSPLIT, "func(dst []float32, raw []byte)")
	dst, raw := avx.Pointer("dst"), avx.Pointer("raw")
	avx.Cover(avx.Length("dst"), avx.Lanes, func(at reg.Register) {
		values := avx.Apply(build.VCVTDQ2PS, avx.Apply(load, operand.Mem{Base: raw, Index: at, Scale: size}))
		build.VMOVUPS(values, operand.Mem{Base: dst, Index: at, Scale: 4})
	})
	avx.Return()
}

// allFinite carries an exponent of all ones into the sign, as array.AllFinite does.
func allFinite() {
	const vectors, exponent = 2, 0xff << 23
	build.TEXT("nonFiniteLanes", build.NOSPLIT, "func(floats []byte) uint32")
	floats, carries := avx.Pointer("floats"), build.YMM()
	exponents, ones := avx.Apply(build.VMOVUPS, avx.Constant(exponent)), avx.Apply(build.VMOVUPS, avx.Constant(1<<23))
	build.VMOVAPS(ones, carries)
	avx.Cover(avx.Length("floats"), vectors*4*avx.Lanes, func(at reg.Register) {
		for v := range vectors {
			masked := avx.Apply(build.VANDPS, operand.Mem{Base: floats, Index: at, Scale: 1, Disp: v * 4 * avx.Lanes}, exponents)
			build.VORPS(avx.Apply(build.VPADDD, ones, masked), carries, carries)
		}
	})
	lanes := build.GP32()
	build.VMOVMSKPS(carries, lanes)
	build.Store(lanes, build.ReturnIndex(0))
	avx.Return()
}
