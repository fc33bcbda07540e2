// Command gen writes the AVX2 kernel of package gemm.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A patch is rows × two vectors, in a block of the width that package gemm has. Sizes are in bytes.
const (
	rows         = 6
	word, vector = 8, 32
	blockWidth   = 256 * word
)

func main() {
	build.ConstraintExpr("!purego")
	build.TEXT("addPatch", build.NOSPLIT, "func(sums, a, b *float64, depth int)")
	var arguments [4]reg.Register
	for i := range arguments {
		arguments[i] = build.Load(build.ParamIndex(i), build.GP64())
	}
	sums, a, b, depth := operand.Mem{Base: arguments[0]}, operand.Mem{Base: arguments[1]}, operand.Mem{Base: arguments[2]}, arguments[3]

	var patch [rows][2]reg.VecVirtual
	for r := range patch {
		patch[r] = loadTwo(sums.Offset(r * blockWidth))
	}
	build.Label("loop")
	top := loadTwo(b)
	for r := range patch {
		left := build.YMM()
		build.VBROADCASTSD(a.Offset(r*word), left)
		for h := range top {
			build.VFMADD231PD(top[h], left, patch[r][h])
		}
	}
	build.ADDQ(operand.U8(rows*word), a.Base)
	build.ADDQ(operand.U8(2*vector), b.Base)
	build.DECQ(depth)
	build.JNZ(operand.LabelRef("loop"))
	for r := range patch {
		for h, sum := range patch[r] {
			build.VMOVUPD(sum, sums.Offset(r*blockWidth+h*vector))
		}
	}
	build.VZEROUPPER()
	build.RET()
	build.Generate()
}

func loadTwo(from operand.Mem) (vectors [2]reg.VecVirtual) {
	for h := range vectors {
		vectors[h] = build.YMM()
		build.VMOVUPD(from.Offset(h*vector), vectors[h])
	}
	return vectors
}
