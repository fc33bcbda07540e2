package main

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
	"github.com/dcid/dcid/trainer/cpu/kernel/chaingen"
)

// The chain's general registers, beside args.
const instruction, code, operand, valuesLeft, cursors, word, otherWord = "R1", "R2", "R3", "R4", "R5", "R6", "R7"

const scratch = chaingen.Reg(registers - 1)

// A target is the [chaingen.Target] of arm64.
type target struct {
	assembly
	labels int
}

func chain(a assembly) {
	a.function("chainNEON")
	chaingen.Write(&target{assembly: a}, chaingen.Vectors{Lanes: lanes, Registers: registers})
}

func (t *target) Decode() {
	var c abi.Chain
	var in abi.Instruction
	t.emit("MOVD args+0(FP), %s", args)
	t.emit("MOVD %d(%s), %s", unsafe.Offsetof(c.N), args, valuesLeft)
	t.emit("ADD $%d, %s, %s", unsafe.Offsetof(c.At), args, cursors)
	t.label("block")
	t.emit("MOVD %d(%s), %s", unsafe.Offsetof(c.Code), args, instruction)
	t.label(chaingen.Next)
	t.emit("MOVWU %d(%s), %s", unsafe.Offsetof(in.Cursor), instruction, word)
	t.emit("MOVD (%s)(%s<<3), %[2]s", cursors, word)
	t.emit("MOVD %d(%s), %s", unsafe.Offsetof(in.Base), instruction, operand)
	t.emit("ADD %s, %s", word, operand)
	t.emit("MOVWU %d(%s), %s", unsafe.Offsetof(in.Code), instruction, code)
	t.emit("ADD $%d, %s", unsafe.Sizeof(in), instruction)
}

// changeCursor applies an instruction that lacks only its destination.
func (t *target) changeCursor(c abi.Cursor, change string) {
	t.emit("MOVD %d(%s), %s", 8*c, cursors, word)
	t.emit("%s, %s", change, word)
	t.emit("MOVD %s, %d(%s)", word, 8*c, cursors)
}

func (t *target) Advance(block int) {
	t.emit("SUBS $%d, %s", block, valuesLeft)
	t.emit("BGT more")
	t.emit("RET")
	t.label("more")
	for c := range abi.Cursors {
		if c.Stride() > 0 {
			t.changeCursor(c, fmt.Sprint("ADD $", block*c.Stride()))
		}
	}
	t.emit("MOVD %d(%s), %s", unsafe.Offsetof(abi.Chain{}.Period), args, otherWord)
	t.emit("MOVD %d(%s), %s", 8*abi.Phase, cursors, word)
	t.emit("CMP %s, %s", otherWord, word)
	t.emit("BLT block")
	t.changeCursor(abi.Phase, "SUB "+otherWord)
	t.changeCursor(abi.SumPhase, "SUB "+otherWord)
	t.Jump("block")
}

func (t *target) Label(name string) { t.label(name) }
func (t *target) Jump(label string) { t.emit("B %s", label) }

func (t *target) JumpIfCodeFrom(from uint32, label string) {
	t.emit("CMP $%d, %s", from, code)
	t.emit("BGE %s", label)
}

func (t *target) JumpIfFewer(n int, label string) {
	t.emit("CMP $%d, %s", n, valuesLeft)
	t.emit("BLT %s", label)
}

func (t *target) Load(dst chaingen.Reg, mode abi.Mode, i int) {
	if mode == abi.Scalar {
		t.emit("VLD1R (%s), [V%d.S4]", operand, dst)
	} else {
		t.emit("FMOVQ %d(%s), F%d", 4*lanes*i, operand, dst)
	}
}

func (t *target) LoadBytes(dst chaingen.Reg, i int) {
	t.emit("FMOVS %d(%s), F%d", lanes*i, operand, dst)
	t.emit("VUXTL V%d.B8, V%[1]d.H8", dst)
	t.emit("VUXTL V%d.H4, V%[1]d.S4", dst)
	t.emit("VUCVTF V%d.S4, V%[1]d.S4", dst)
}

// Prefetch leaves that to the processor.
func (*target) Prefetch(int) {}

// Fetch does too.
func (*target) Fetch(int) {}

// PreparePartial has nothing to do without masks.
func (*target) PreparePartial() {}

// Store streams as it stores. A vector that is not whole goes lane by lane, and is the instruction's last.
func (t *target) Store(_ abi.Op, src chaingen.Reg, i int, partial bool) {
	if partial {
		t.labels++
		whole := fmt.Sprint("whole", t.labels)
		t.emit("CMP $%d, %s", (i+1)*lanes, valuesLeft)
		t.emit("BGE %s", whole)
		t.emit("ADD $%d, %s", 4*lanes*i, operand)
		for lane := range lanes - 1 {
			t.JumpIfFewer(i*lanes+lane+1, chaingen.Next)
			t.emit("VST1.P V%d.S[%d], 4(%s)", src, lane, operand)
		}
		t.Jump(chaingen.Next)
		t.label(whole)
	}
	t.emit("FMOVQ F%d, %d(%s)", src, 4*lanes*i, operand)
}

func (t *target) Constant(dst chaingen.Reg, value float32) {
	t.emit("MOVW $%#x, %s", math.Float32bits(value), word)
	t.emit("VDUP %s, V%d.S4", word, dst)
}

var (
	arithmetic = map[abi.Op]string{
		abi.Add: "VFADD", abi.Sub: "VFSUB", abi.Mul: "VFMUL", abi.Div: "VFDIV", abi.Max: "VFMAX", abi.Min: "VFMIN",
		abi.Greater: "VFCMGT", abi.GreaterOrEqual: "VFCMGE", abi.Equal: "VFCMEQ",
	}
	logic = map[abi.Op]string{abi.And: "VAND", abi.Or: "VORR", abi.Xor: "VEOR"}
)

func (t *target) Apply(op abi.Op, dst, a, b chaingen.Reg) {
	if i, ok := b.InMemory(); ok {
		b = scratch
		t.Load(b, abi.Floats, i)
	}
	switch {
	case op == abi.Less:
		t.Apply(abi.Greater, dst, b, a)
	case op == abi.LessOrEqual:
		t.Apply(abi.GreaterOrEqual, dst, b, a)
	case op == abi.NotEqual:
		t.Apply(abi.Equal, dst, a, b)
		t.emit("VNOT V%d.B16, V%[1]d.B16", dst)
	case logic[op] != "":
		t.emit("%s V%d.B16, V%d.B16, V%d.B16", logic[op], b, a, dst)
	default:
		t.emit("%s V%d.S4, V%d.S4, V%d.S4", arithmetic[op], b, a, dst)
	}
}

func (t *target) Move(dst, src chaingen.Reg) { t.emit("VMOV V%d.B16, V%d.B16", src, dst) }
func (t *target) Sqrt(dst chaingen.Reg)      { t.emit("VFSQRT V%d.S4, V%[1]d.S4", dst) }

func (t *target) AddProduct(dst, a, b chaingen.Reg) {
	t.emit("VFMLA V%d.S4, V%d.S4, V%d.S4", b, a, dst)
}

func (t *target) MulAdd(dst, a, b chaingen.Reg) {
	t.Move(scratch, b)
	t.AddProduct(scratch, dst, a)
	t.Move(dst, scratch)
}

func (t *target) ShiftLeft(dst chaingen.Reg, bits int) {
	t.emit("VSHL $%d, V%d.S4, V%[2]d.S4", bits, dst)
}
