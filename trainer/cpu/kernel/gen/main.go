// Gen writes the amd64 kernels. Run it with go generate.
package main

import (
	"encoding/binary"
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// An isa is an instruction set's vector registers.
type isa struct {
	name      string
	lanes     int
	registers int
	vectors   int // the widest product tile
}

var (
	avx512 = isa{"AVX512", 16, 32, 4}
	avx2   = isa{"AVX2", 8, 16, 2}
)

func main() {
	build.ConstraintExpr("amd64")
	for _, set := range []isa{avx512, avx2} {
		chain(set)
		for form := range abi.Forms {
			switch {
			case set != avx512 && (form == abi.Paired || form.Word() == 4):
			case form.Narrow():
				product(set, form, 2)
			default:
				for vectors := 1; vectors <= set.vectors; vectors++ {
					product(set, form, vectors)
				}
			}
		}
		for inputs := 2; inputs <= abi.MostMixed; inputs++ {
			mix(set, inputs)
		}
	}
	build.Generate()
}

// begin starts a function of one pointer argument, which it loads into AX.
func begin(name string) {
	build.TEXT(name, build.NOSPLIT, "func(args uintptr)")
	build.Load(build.Param("args"), reg.RAX)
}

// field is the argument's field at the offset.
func field(offset uintptr) operand.Mem { return operand.Mem{Base: reg.RAX, Disp: int(offset)} }

func (s isa) bytes() int { return 4 * s.lanes }

// vec is the vector register numbered i.
func (s isa) vec(i int) reg.Physical { return vector(i, s.bytes()) }

func vector(i, bytes int) reg.Physical {
	for _, r := range reg.Vector.Registers() {
		if int(r.PhysicalIndex()) == i && int(r.Size()) == bytes {
			return r
		}
	}
	panic(fmt.Sprintf("no vector register %d of %d bytes", i, bytes))
}

// loadMask makes the words at m the mask of later masked stores.
func (s isa) loadMask(m operand.Mem, spare reg.Physical) {
	build.VMOVUPS(m, spare)
	if s == avx512 {
		build.VPMOVD2M(spare, reg.K1)
	}
}

// store writes v to m; if masked, only the lanes that loadMask chose.
func (s isa) store(v reg.Physical, m operand.Mem, masked bool, spare reg.Physical) {
	switch {
	case !masked:
		build.VMOVUPS(v, m)
	case s == avx512:
		build.VMOVUPS(v, reg.K1, m)
	default:
		build.VMASKMOVPS(v, spare, m)
	}
}

// Opcodes of AVX512_BF16, which Go's assembler does not know.
const (
	vdpbf16ps     = 0x52
	vcvtneps2bf16 = 0x72
)

// evex encodes EVEX.512.F3.0F38.W0 opcode /r on three registers. An instruction
// with one source takes 0 for first.
func evex(opcode byte, dst, first, second int) {
	not := func(r, bit int) byte { return byte(^r>>bit) & 1 }
	prefix := []byte{
		0x62,
		not(dst, 3)<<7 | not(second, 4)<<6 | not(second, 3)<<5 | not(dst, 4)<<4 | 0b10,
		byte(^first&15)<<3 | 0b110,
		0x40 | not(first, 4)<<3,
	}
	modrm := uint16(0xc0 | dst&7<<3 | second&7)
	build.Instruction(&ir.Instruction{Opcode: "LONG", Operands: []operand.Op{operand.U32(binary.LittleEndian.Uint32(prefix))}})
	build.Instruction(&ir.Instruction{Opcode: "WORD", Operands: []operand.Op{operand.U16(modrm<<8 | uint16(opcode))}})
}
