// Command gen writes the vector kernels of package gemm.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/internal/avx"
)

// The shapes that package gemm has, in values of a word each.
const (
	word                                  = 8
	patchRows, patchColumns, blockColumns = 12, 16, 256
)

func main() {
	build.ConstraintExpr("!purego")
	addPatch("addPatchAVX512", patchRows, 8, build.ZMM)
	addPatch("addPatchAVX2", patchRows/2, 4, build.YMM)
	packFour()
	dotAndAdd()
	build.Generate()
}

func arguments(count int) (loaded []reg.Register) {
	for i := range count {
		loaded = append(loaded, build.Load(build.ParamIndex(i), build.GP64()))
	}
	return loaded
}

// addPatch works on as much of a patch at a time as the registers hold: so many rows of two vectors.
func addPatch(name string, rows, lanes int, newVector func() reg.VecVirtual) {
	build.TEXT(name, build.NOSPLIT, "func(sums, a, b *float64, depth int)")
	given := arguments(4)
	loadTwo := func(from operand.Mem) (vectors [2]reg.VecVirtual) {
		for h := range vectors {
			vectors[h] = newVector()
			build.VMOVUPD(from.Offset(h*lanes*word), vectors[h])
		}
		return vectors
	}
	for left := 0; left < patchColumns; left += 2 * lanes {
		for top := 0; top < patchRows; top += rows {
			sums, a, b, depth := operand.Mem{Base: given[0], Disp: (top*blockColumns + left) * word}, build.GP64(), build.GP64(), build.GP64()
			build.LEAQ(operand.Mem{Base: given[1], Disp: top * word}, a)
			build.LEAQ(operand.Mem{Base: given[2], Disp: left * word}, b)
			build.MOVQ(given[3], depth)
			patch, loop := make([][2]reg.VecVirtual, rows), fmt.Sprint("from", top, "_", left)
			for r := range patch {
				patch[r] = loadTwo(sums.Offset(r * blockColumns * word))
			}
			build.Label(loop)
			row := loadTwo(operand.Mem{Base: b})
			for r := range patch {
				factor := newVector()
				build.VBROADCASTSD(operand.Mem{Base: a, Disp: r * word}, factor)
				for h := range row {
					build.VFMADD231PD(row[h], factor, patch[r][h])
				}
			}
			build.ADDQ(operand.U32(patchRows*word), a)
			build.ADDQ(operand.U32(patchColumns*word), b)
			build.DECQ(depth)
			build.JNZ(operand.LabelRef(loop))
			for r := range patch {
				for h, sum := range patch[r] {
					build.VMOVUPD(sum, sums.Offset((r*blockColumns+h*lanes)*word))
				}
			}
		}
	}
	avx.Return()
}

// packFour turns squares of four values.
func packFour() {
	build.TEXT("packFour", build.NOSPLIT, "func(panel, values *float64, width, stride, squares int)")
	given := arguments(5)
	panel, values, width, stride, squares := given[0], given[1], given[2], given[3], given[4]
	build.Label("square")
	var lines [4]reg.VecVirtual
	line := build.GP64()
	build.MOVQ(values, line)
	for i := range lines {
		lines[i] = avx.Apply(build.VMOVUPD, operand.Mem{Base: line})
		build.LEAQ(operand.Mem{Base: line, Index: stride, Scale: word}, line)
	}
	pairs := func(unpack func(...operand.Op)) [2]reg.VecVirtual {
		return [2]reg.VecVirtual{avx.Apply(unpack, lines[1], lines[0]), avx.Apply(unpack, lines[3], lines[2])}
	}
	evenAndOdd := [2][2]reg.VecVirtual{pairs(build.VUNPCKLPD), pairs(build.VUNPCKHPD)}
	for k := range 4 {
		four := build.YMM()
		build.VPERM2F128([]operand.U8{0x20, 0x31}[k/2], evenAndOdd[k%2][1], evenAndOdd[k%2][0], four)
		build.VMOVUPD(four, operand.Mem{Base: panel})
		build.LEAQ(operand.Mem{Base: panel, Index: width, Scale: word}, panel)
	}
	build.ADDQ(operand.U8(4*word), values)
	build.DECQ(squares)
	build.JNZ(operand.LabelRef("square"))
	avx.Return()
}

func dotAndAdd() {
	build.TEXT("dotAndAdd", build.NOSPLIT, "func(row, x, sums *float64, scale float64, n int) float64")
	given, scale := arguments(3), build.YMM()
	build.VBROADCASTSD(build.Load(build.Param("scale"), build.XMM()), scale)
	var dots [4]reg.VecVirtual
	for i := range dots {
		dots[i] = avx.Apply(build.VMOVUPD, avx.Constant(0))
	}
	avx.Cover(build.Load(build.Param("n"), build.GP64()), 4*len(dots), func(at reg.Register) {
		for i, dot := range dots {
			in := func(argument int) operand.Mem {
				return operand.Mem{Base: given[argument], Index: at, Scale: word, Disp: 4 * word * i}
			}
			values := avx.Apply(build.VMOVUPD, in(0))
			build.VFMADD231PD(in(1), values, dot)
			build.VFMADD213PD(in(2), scale, values)
			build.VMOVUPD(values, in(2))
		}
	})
	four, high := avx.Apply(build.VADDPD, avx.Apply(build.VADDPD, dots[0], dots[1]), avx.Apply(build.VADDPD, dots[2], dots[3])), build.XMM()
	build.VEXTRACTF128(operand.U8(1), four, high)
	build.VADDPD(four.AsX(), high, high)
	build.VHADDPD(high, high, high)
	build.VZEROUPPER()
	build.Store(high, build.ReturnIndex(0))
	build.RET()
}
