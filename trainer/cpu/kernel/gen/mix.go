package main

import (
	"fmt"
	"unsafe"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

var mixArgs abi.Mix

// A mixer holds some vectors of each input of an abi.Mix in registers, and makes every output from them.
// SI and DI are its place in the first input and output, and R8 is the number of values left.
type mixer struct {
	isa
	inputs, vectors int
}

// mix writes the kernel for abi.Mix with so many inputs.
func mix(set isa, inputs int) {
	begin(fmt.Sprint("mix", inputs, set.name))
	build.MOVQ(field(unsafe.Offsetof(mixArgs.In)), reg.RSI)
	build.MOVQ(field(unsafe.Offsetof(mixArgs.Out)), reg.RDI)
	build.MOVQ(field(unsafe.Offsetof(mixArgs.N)), reg.R8)
	build.MOVQ(field(unsafe.Offsetof(mixArgs.StrideIn)), reg.R9)
	build.MOVQ(field(unsafe.Offsetof(mixArgs.StrideOut)), reg.R10)

	wide, single := mixer{set, inputs, set.vectors}, mixer{set, inputs, 1}
	build.Label("wide")
	build.CMPQ(reg.R8, operand.U8(wide.vectors*set.lanes))
	build.JL(operand.LabelRef("single"))
	wide.pass(false)
	build.JMP(operand.LabelRef("wide"))

	build.Label("single")
	build.TESTQ(reg.R8, reg.R8)
	build.JLE(operand.LabelRef("done"))
	build.MOVQ(field(unsafe.Offsetof(mixArgs.Masks)), reg.RCX)
	build.IMUL3Q(operand.U32(4), reg.R8, reg.RDX)
	build.SUBQ(reg.RDX, reg.RCX)
	set.loadMask(operand.Mem{Base: reg.RCX}, single.mask())
	single.pass(true)
	build.JMP(operand.LabelRef("single"))

	build.Label("done")
	build.VZEROUPPER()
	build.RET()
}

func (m mixer) input(k, v int) reg.Physical { return m.vec(k*m.vectors + v) }
func (m mixer) sum(v int) reg.Physical      { return m.input(m.inputs, v) }
func (m mixer) factor() reg.Physical        { return m.sum(m.vectors) }
func (m mixer) mask() reg.Physical          { return m.sum(m.vectors + 1) }

// pass does the next vectors of every output.
func (m mixer) pass(masked bool) {
	at := func(v int) operand.Mem { return operand.Mem{Base: reg.RDX, Disp: v * m.bytes()} }
	build.MOVQ(reg.RSI, reg.RDX)
	for k := range m.inputs {
		for v := range m.vectors {
			build.VMOVUPS(at(v), m.input(k, v))
		}
		build.ADDQ(reg.R9, reg.RDX)
	}
	build.MOVQ(reg.RDI, reg.RDX)
	build.MOVQ(field(unsafe.Offsetof(mixArgs.Factors)), reg.RBX)
	build.MOVQ(field(unsafe.Offsetof(mixArgs.M)), reg.RCX)
	output := fmt.Sprint("output", m.vectors)
	build.Label(output)
	for k := range m.inputs {
		build.VBROADCASTSS(operand.Mem{Base: reg.RBX, Disp: 4 * k}, m.factor())
		for v := range m.vectors {
			if k == 0 {
				build.VMULPS(m.factor(), m.input(k, v), m.sum(v))
			} else {
				build.VFMADD231PS(m.factor(), m.input(k, v), m.sum(v))
			}
		}
	}
	for v := range m.vectors {
		m.store(m.sum(v), at(v), masked, m.mask())
	}
	build.ADDQ(operand.U8(4*m.inputs), reg.RBX)
	build.ADDQ(reg.R10, reg.RDX)
	build.DECQ(reg.RCX)
	build.JNZ(operand.LabelRef(output))
	build.ADDQ(operand.U32(m.vectors*m.bytes()), reg.RSI)
	build.ADDQ(operand.U32(m.vectors*m.bytes()), reg.RDI)
	build.SUBQ(operand.U8(m.vectors*m.lanes), reg.R8)
}
