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
