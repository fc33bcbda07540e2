// Package avx has what the generators of AVX assembly share. The program does not import it.
package avx

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Lanes is how many values of 32 bits a vector holds.
const Lanes = 8

// Apply emits an instruction with a new vector for its result. Its operands are in Go's order, the last one first.
func Apply(instruction func(...operand.Op), operands ...operand.Op) reg.VecVirtual {
	result := build.YMM()
	instruction(append(operands, result)...)
	return result
}

var constants = map[string]operand.Mem{}

// Constant is a vector in memory, which repeats some whole numbers of 32 bits.
func Constant(values ...int32) operand.Mem {
	name := strings.NewReplacer("[", "lanes_", "]", "", " ", "_", "-", "minus").Replace(fmt.Sprint(values))
	if _, ok := constants[name]; !ok {
		constants[name] = build.GLOBL(name, build.RODATA|build.NOPTR)
		for lane := range Lanes {
			build.DATA(4*lane, operand.U32(values[lane%len(values)]))
		}
	}
	return constants[name]
}

// Transpose turns a square of eight vectors, in three rounds of pairwise shuffles.
func Transpose(rows [Lanes]reg.VecVirtual) (columns [Lanes]reg.VecVirtual) {
	var pairs, fours [Lanes]reg.VecVirtual
	for i := 0; i < Lanes; i += 2 {
		pairs[i], pairs[i+1] = Apply(build.VUNPCKLPS, rows[i+1], rows[i]), Apply(build.VUNPCKHPS, rows[i+1], rows[i])
	}
	for i := range Lanes {
		first := i/4*4 + i/2%2
		fours[i] = Apply(build.VSHUFPS, []operand.U8{0x44, 0xee}[i%2], pairs[first+2], pairs[first])
	}
	for i := range Lanes {
		columns[i] = build.YMM()
		build.VPERM2F128([]operand.U8{0x20, 0x31}[i/4], fours[i%4+4], fours[i%4], columns[i])
	}
	return columns
}

var loops int

// Cover emits a loop that calls for width values at a time, from position at on. There must be that
// many at least, and the last turn overlaps the one before it.
func Cover(count reg.Register, width int, turn func(at reg.Register)) {
	at, last := build.GP64(), build.GP64()
	build.XORQ(at, at)
	build.LEAQ(operand.Mem{Base: count, Disp: -width}, last)
	loops++
	label := fmt.Sprint("turn", loops)
	build.Label(label)
	build.CMPQ(at, last)
	build.CMOVQGT(last, at)
	turn(at)
	build.ADDQ(operand.U8(width), at)
	build.CMPQ(at, count)
	build.JLT(operand.LabelRef(label))
}

// Pointer loads the address of a slice that is a parameter.
func Pointer(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

// Length loads the length of a slice that is a parameter.
func Length(name string) reg.Register { return build.Load(build.Param(name).Len(), build.GP64()) }

// Return ends a function that used whole vectors.
func Return() {
	build.VZEROUPPER()
	build.RET()
}

// InOrder takes four vectors that were packed to bytes, which mixes their halves. Each of its results has two of them whole.
func InOrder(packed reg.VecVirtual) [2]reg.Register {
	ordered, high := Apply(build.VPERMD, packed, Apply(build.VMOVUPS, Constant(0, 4, 1, 5, 2, 6, 3, 7))), build.XMM()
	build.VEXTRACTI128(operand.U8(1), ordered, high)
	return [2]reg.Register{ordered.AsX(), high}
}
