package main

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
	"github.com/dcid/dcid/trainer/cpu/kernel/chaingen"
)

var (
	chainArgs   abi.Chain
	instruction abi.Instruction
	constants   = map[float32]operand.Mem{}
)

// The predicates of VCMPPS. All but NotEqual are false for a NaN.
var predicates = map[abi.Op]operand.U8{
	abi.Equal: 0x00, abi.NotEqual: 0x04, abi.Less: 0x11, abi.LessOrEqual: 0x12, abi.GreaterOrEqual: 0x1d, abi.Greater: 0x1e,
}

// A target is the [chaingen.Target] of amd64. BX is the next instruction, CX the
// present one's code, DX its operand and SI the number of values left.
type target struct{ isa }

func chain(set isa) {
	begin("chain" + set.name)
	chaingen.Write(target{set}, chaingen.Vectors{Lanes: set.lanes, Registers: set.registers, BF16: set == avx512})
}

func cursor(c abi.Cursor) operand.Mem { return field(unsafe.Offsetof(chainArgs.At)).Offset(8 * int(c)) }

// at is vector i of the operand, for values of size bytes.
func (t target) at(i, size int) operand.Mem {
	return operand.Mem{Base: reg.RDX, Disp: i * t.lanes * size}
}

func (t target) reg(r chaingen.Reg) operand.Op {
	if i, ok := r.InMemory(); ok {
		return t.at(i, 4)
	}
	return t.vec(int(r))
}

// The numbers of the target's own registers.
func (t target) scratch() int { return t.registers - 1 }
func (t target) mask() int    { return t.registers - chaingen.OwnRegisters }

func (target) Decode() {
	build.MOVQ(field(unsafe.Offsetof(chainArgs.N)), reg.RSI)
	build.Label("block")
	build.MOVQ(field(unsafe.Offsetof(chainArgs.Code)), reg.RBX)
	build.Label(chaingen.Next)
	build.MOVL(operand.Mem{Base: reg.RBX, Disp: int(unsafe.Offsetof(instruction.Cursor))}, reg.ECX)
	build.MOVQ(cursor(0).Idx(reg.RCX, 8), reg.RDX)
	build.ADDQ(operand.Mem{Base: reg.RBX, Disp: int(unsafe.Offsetof(instruction.Base))}, reg.RDX)
	build.MOVL(operand.Mem{Base: reg.RBX, Disp: int(unsafe.Offsetof(instruction.Code))}, reg.ECX)
	build.ADDQ(operand.U8(unsafe.Sizeof(instruction)), reg.RBX)
}

func (target) Advance(block int) {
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

func (target) Label(name string) { build.Label(name) }
func (target) Jump(label string) { build.JMP(operand.LabelRef(label)) }

func (target) JumpIfCodeFrom(code uint32, label string) {
	build.CMPL(reg.ECX, operand.U8(code))
	build.JAE(operand.LabelRef(label))
}

func (target) JumpIfFewer(n int, label string) {
	build.CMPQ(reg.RSI, operand.U32(n))
	build.JL(operand.LabelRef(label))
}

func (t target) Load(dst chaingen.Reg, mode abi.Mode, i int) {
	switch into := t.reg(dst); mode {
	case abi.Scalar:
		build.VBROADCASTSS(t.at(0, 4), into)
	case abi.Halves:
		build.VPMOVZXWD(t.at(i, 2), into)
		t.ShiftLeft(dst, 16)
	default:
		build.VMOVUPS(t.at(i, 4), into)
	}
}

func (t target) LoadBytes(dst chaingen.Reg, i int) {
	build.VPMOVZXBD(t.at(i, 1), t.reg(dst))
	build.VCVTDQ2PS(t.reg(dst), t.reg(dst))
}

// Prefetch looks two blocks ahead. Tiles and tensors are in the L2 cache at best, and a block is too long for the processor to look past.
func (t target) Prefetch(i int) {
	if i*t.bytes()%64 == 0 {
		build.PREFETCHT0(t.at(i, 4).Offset(2 * 4 * abi.Block))
	}
}

func (t target) Fetch(i int) {
	if i*t.bytes()%64 == 0 {
		build.PREFETCHT1(t.at(i, 4))
	}
}

// PreparePartial points CX at the first vector's mask.
func (target) PreparePartial() {
	build.MOVQ(field(unsafe.Offsetof(chainArgs.Masks)), reg.RCX)
	build.LEAQ(operand.Mem{Base: reg.RSI, Index: reg.RSI, Scale: 1}, reg.RDI)
	build.ADDQ(reg.RDI, reg.RDI)
	build.SUBQ(reg.RDI, reg.RCX)
}

func (t target) Store(op abi.Op, src chaingen.Reg, i int, partial bool) {
	value, scratch, halves := t.vec(int(src)), t.vec(t.scratch()), vector(t.scratch(), 32)
	if partial {
		t.loadMask(operand.Mem{Base: reg.RCX, Disp: i * t.bytes()}, t.vec(t.mask()))
	}
	switch op {
	case abi.Stream:
		if !partial {
			build.VMOVNTPS(value, t.at(i, 4))
			return
		}
	case abi.StoreHalf:
		evex(vcvtneps2bf16, t.scratch(), 0, int(src))
		if partial {
			build.VMOVDQU16(halves, reg.K1, t.at(i, 2))
		} else {
			build.VMOVDQU16(halves, t.at(i, 2))
		}
		return
	case abi.StoreLow, abi.StoreHigh:
		evex(vcvtneps2bf16, t.scratch(), 0, int(src))
		build.VPMOVZXWD(halves, scratch)
		if op == abi.StoreHigh {
			build.VPSLLD(operand.U8(16), scratch, scratch)
			build.VORPS(t.at(i, 4), scratch, scratch)
		}
		value = scratch
	}
	t.store(value, t.at(i, 4), partial, t.vec(t.mask()))
}

func (t target) Constant(dst chaingen.Reg, value float32) {
	if _, ok := constants[value]; !ok {
		bits := math.Float32bits(value)
		constants[value] = build.ConstData(fmt.Sprintf("float%08x", bits), operand.U32(bits))
	}
	build.VBROADCASTSS(constants[value], t.reg(dst))
}

func (t target) Apply(op abi.Op, dst, a, b chaingen.Reg) {
	type emit = func(...operand.Op)
	// Given a NaN these return their second source, which is the first operand here.
	if extreme, ok := map[abi.Op]emit{abi.Max: build.VMAXPS, abi.Min: build.VMINPS}[op]; ok {
		if i, ok := b.InMemory(); ok {
			b = chaingen.Reg(t.scratch())
			t.Load(b, abi.Floats, i)
		}
		extreme(t.reg(a), t.reg(b), t.reg(dst))
		return
	}
	predicate, compares := predicates[op]
	switch {
	case compares && t.isa == avx512:
		build.VCMPPS(predicate, t.reg(b), t.reg(a), reg.K1)
		build.VPMOVM2D(reg.K1, t.reg(dst))
	case compares:
		build.VCMPPS(predicate, t.reg(b), t.reg(a), t.reg(dst))
	default:
		map[abi.Op]emit{
			abi.Add: build.VADDPS, abi.Sub: build.VSUBPS, abi.Mul: build.VMULPS, abi.Div: build.VDIVPS,
			abi.And: build.VANDPS, abi.Or: build.VORPS, abi.Xor: build.VXORPS,
		}[op](t.reg(b), t.reg(a), t.reg(dst))
	}
}

func (t target) Move(dst, src chaingen.Reg)        { build.VMOVAPS(t.reg(src), t.reg(dst)) }
func (t target) AddProduct(dst, a, b chaingen.Reg) { build.VFMADD231PS(t.reg(b), t.reg(a), t.reg(dst)) }
func (t target) MulAdd(dst, a, b chaingen.Reg)     { build.VFMADD213PS(t.reg(b), t.reg(a), t.reg(dst)) }
func (t target) Sqrt(dst chaingen.Reg)             { build.VSQRTPS(t.reg(dst), t.reg(dst)) }

func (t target) ShiftLeft(dst chaingen.Reg, bits int) {
	build.VPSLLD(operand.U8(bits), t.reg(dst), t.reg(dst))
}
