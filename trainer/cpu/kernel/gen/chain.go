package main

import (
	"fmt"
	"unsafe"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

var (
	chainArgs   abi.Chain
	instruction abi.Instruction
)

// The predicates of VCMPPS. All but NotEqual are false for a NaN.
var predicates = map[abi.Op]operand.U8{
	abi.Equal: 0x00, abi.NotEqual: 0x04, abi.Less: 0x11, abi.LessOrEqual: 0x12, abi.GreaterOrEqual: 0x1d, abi.Greater: 0x1e,
}

// A machine interprets abi.Chain with half of the vector registers as its
// accumulator, so that choosing an instruction costs less than running it.
// BX is the next instruction, DX its operand and SI the number of values left.
type machine struct {
	isa
	held int
}

type handler struct {
	op   abi.Op
	mode abi.Mode
}

func cursor(c abi.Cursor) operand.Mem { return field(unsafe.Offsetof(chainArgs.At)).Offset(8 * int(c)) }

// chain writes the interpreter. It moves the arguments' cursors.
func chain(set isa) {
	m := machine{set, set.registers / 2}
	begin("chain" + set.name)
	build.MOVQ(field(unsafe.Offsetof(chainArgs.N)), reg.RSI)
	build.Label("block")
	build.MOVQ(field(unsafe.Offsetof(chainArgs.Code)), reg.RBX)
	build.Label("next")
	build.MOVL(operand.Mem{Base: reg.RBX, Disp: int(unsafe.Offsetof(instruction.Cursor))}, reg.ECX)
	build.MOVQ(cursor(0).Idx(reg.RCX, 8), reg.RDX)
	build.ADDQ(operand.Mem{Base: reg.RBX, Disp: int(unsafe.Offsetof(instruction.Base))}, reg.RDX)
	build.MOVL(operand.Mem{Base: reg.RBX, Disp: int(unsafe.Offsetof(instruction.Code))}, reg.ECX)
	build.ADDQ(operand.U8(unsafe.Sizeof(instruction)), reg.RBX)
	m.choose(m.handlers())
}

func (m machine) handlers() (all []handler) {
	for op := range abi.End + 1 {
		for mode := range abi.Modes {
			needsBF16 := mode == abi.Halves || op == abi.StoreHalf || op == abi.StoreLow || op == abi.StoreHigh
			exists := op < abi.LoadByte || mode == abi.Floats || op == abi.Sum && mode == abi.Cycle
			if exists && (m.isa == avx512 || !needsBF16) {
				all = append(all, handler{op, mode})
			}
		}
	}
	return all
}

// choose writes a binary search for the code in CX: Go's assembler has no jump tables.
func (m machine) choose(among []handler) {
	if len(among) == 1 {
		m.handle(among[0])
		return
	}
	half := len(among) / 2
	code := abi.Code(among[half].op, among[half].mode)
	label := fmt.Sprint("from", code)
	build.CMPL(reg.ECX, operand.U8(code))
	build.JAE(operand.LabelRef(label))
	m.choose(among[:half])
	build.Label(label)
	m.choose(among[half:])
}

func (m machine) handle(h handler) {
	switch {
	case h.op == abi.End:
		m.advance()
		return
	case h.op >= abi.Store:
		m.write(h)
	default:
		if h.mode == abi.Scalar {
			build.VBROADCASTSS(operand.Mem{Base: reg.RDX}, m.vec(m.held))
		}
		if h.mode == abi.Cycle {
			for i := range abi.CycleVectors {
				build.VMOVUPS(m.at(i, 4), m.cycle(i))
			}
		}
		for i := range m.held {
			m.compute(h, i)
		}
	}
	build.JMP(operand.LabelRef("next"))
}

// at is the part of the operand that goes with accumulator i, for values of size bytes.
func (m machine) at(i, size int) operand.Mem {
	return operand.Mem{Base: reg.RDX, Disp: i * m.lanes * size}
}

// cycle is the register that holds accumulator i's part of an abi.Cycle.
func (m machine) cycle(i int) reg.Physical { return m.vec(m.held + 2 + i%abi.CycleVectors) }

// fetch brings accumulator i's operand into a register, the given one unless it is in one already.
func (m machine) fetch(mode abi.Mode, i int, into reg.Physical) reg.Physical {
	switch mode {
	case abi.Scalar:
		return m.vec(m.held)
	case abi.Cycle:
		return m.cycle(i)
	case abi.Halves:
		build.VPMOVZXWD(m.at(i, 2), into)
		build.VPSLLD(operand.U8(16), into, into)
	default:
		build.VMOVUPS(m.at(i, 4), into)
	}
	return into
}

func (m machine) compute(h handler, i int) {
	acc := m.vec(i)
	switch h.op {
	case abi.Load:
		// Tiles and tensors are in the L2 cache at best, and a block is too long for the processor to look past.
		if h.mode == abi.Floats && i*m.bytes()%64 == 0 {
			build.PREFETCHT0(m.at(i, 4).Offset(2 * 4 * abi.Block))
		}
		if x := m.fetch(h.mode, i, acc); x != acc {
			build.VMOVAPS(x, acc)
		}
	case abi.LoadByte:
		build.VPMOVZXBD(m.at(i, 1), acc)
		build.VCVTDQ2PS(acc, acc)
	case abi.Sqrt:
		build.VSQRTPS(acc, acc)
	default:
		m.combine(h, i)
	}
}

func (m machine) combine(h handler, i int) {
	type emit = func(...operand.Op)
	acc, spare := m.vec(i), m.vec(m.held+1)
	reversed := map[abi.Op]emit{abi.SubFrom: build.VSUBPS, abi.DivInto: build.VDIVPS, abi.Max: build.VMAXPS, abi.Min: build.VMINPS}
	if op, ok := reversed[h.op]; ok {
		op(acc, m.fetch(h.mode, i, spare), acc)
		return
	}
	var x operand.Op = m.at(i, 4)
	if h.mode != abi.Floats {
		x = m.fetch(h.mode, i, spare)
	}
	predicate, compares := predicates[h.op]
	switch {
	case compares && m.isa == avx512:
		build.VCMPPS(predicate, x, acc, reg.K1)
		build.VPMOVM2D(reg.K1, acc)
	case compares:
		build.VCMPPS(predicate, x, acc, acc)
	default:
		map[abi.Op]emit{
			abi.Add: build.VADDPS, abi.Sub: build.VSUBPS, abi.Mul: build.VMULPS, abi.Div: build.VDIVPS,
			abi.And: build.VANDPS, abi.Or: build.VORPS, abi.Xor: build.VXORPS,
		}[h.op](x, acc, acc)
	}
}

// write emits a storing instruction twice: for a whole block, and masked for the last one.
func (m machine) write(h handler) {
	op, last := h.op, fmt.Sprint("last", abi.Code(h.op, h.mode))
	build.CMPQ(reg.RSI, operand.U32(m.held*m.lanes))
	build.JL(operand.LabelRef(last))
	for i := range m.held {
		if h.mode == abi.Cycle {
			m.sumInCycle(i)
		} else {
			m.writeVector(op, i, false)
		}
	}
	build.JMP(operand.LabelRef("next"))

	build.Label(last)
	build.MOVQ(field(unsafe.Offsetof(chainArgs.Masks)), reg.RCX)
	build.LEAQ(operand.Mem{Base: reg.RSI, Index: reg.RSI, Scale: 1}, reg.RDI)
	build.ADDQ(reg.RDI, reg.RDI)
	build.SUBQ(reg.RDI, reg.RCX)
	for i := range m.held {
		build.CMPQ(reg.RSI, operand.U32(i*m.lanes))
		build.JLE(operand.LabelRef("next"))
		m.loadMask(operand.Mem{Base: reg.RCX, Disp: i * m.bytes()}, m.vec(m.held))
		m.writeVector(op, i, true)
	}
}

func (m machine) sumInCycle(i int) {
	var sum operand.Op = m.cycle(i)
	if i < abi.CycleVectors {
		sum = m.at(i, 4)
	}
	build.VADDPS(sum, m.vec(i), m.cycle(i))
	if i >= m.held-abi.CycleVectors {
		build.VMOVUPS(m.cycle(i), m.at(i%abi.CycleVectors, 4))
	}
}

func (m machine) writeVector(op abi.Op, i int, masked bool) {
	value, spare, halves := m.vec(i), m.vec(m.held+1), vector(m.held+1, 32)
	switch op {
	case abi.Stream:
		if !masked {
			build.VMOVNTPS(value, m.at(i, 4))
			return
		}
	case abi.Sum:
		build.VADDPS(m.at(i, 4), value, spare)
		value = spare
	case abi.StoreHalf:
		evex(vcvtneps2bf16, m.held+1, 0, i)
		if masked {
			build.VMOVDQU16(halves, reg.K1, m.at(i, 2))
		} else {
			build.VMOVDQU16(halves, m.at(i, 2))
		}
		return
	case abi.StoreLow, abi.StoreHigh:
		evex(vcvtneps2bf16, m.held+1, 0, i)
		build.VPMOVZXWD(halves, spare)
		if op == abi.StoreHigh {
			build.VPSLLD(operand.U8(16), spare, spare)
			build.VORPS(m.at(i, 4), spare, spare)
		}
		value = spare
	}
	m.store(value, m.at(i, 4), masked, m.vec(m.held))
}

// advance moves the cursors to the next block, or returns after the last.
func (m machine) advance() {
	block := m.held * m.lanes
	build.SUBQ(operand.U32(block), reg.RSI)
	build.JG(operand.LabelRef("more"))
	build.VZEROUPPER()
	build.RET()
	build.Label("more")
	for c := range abi.Cursors {
		if c.Stride() > 0 {
			build.ADDQ(operand.U32(block*c.Stride()), cursor(c))
		}
	}
	build.MOVQ(field(unsafe.Offsetof(chainArgs.Period)), reg.RCX)
	build.CMPQ(cursor(abi.Phase), reg.RCX)
	build.JL(operand.LabelRef("block"))
	build.SUBQ(reg.RCX, cursor(abi.Phase))
	build.SUBQ(reg.RCX, cursor(abi.SumPhase))
	build.JMP(operand.LabelRef("block"))
}
