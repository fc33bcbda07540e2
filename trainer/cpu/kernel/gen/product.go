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
	productArgs  abi.Product
	rowRegisters = []reg.Register{reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14, reg.R15, reg.RBP}
)

// A tile is the part of C that a product kernel holds in registers.
type tile struct {
	isa
	form          abi.Form
	rows, vectors int
}

// Register numbers: the sums, then one row of B, then two spares.
func (t tile) sum(row, v int) int { return row*t.vectors + v }
func (t tile) right(v int) int    { return t.rows*t.vectors + v }
func (t tile) spare(i int) int    { return t.right(t.vectors) + i%2 }

// product writes the kernel for abi.Product that is the given number of vectors
// wide. It uses up the arguments' M, Rows and Outs.
func product(set isa, form abi.Form, vectors int) {
	t := tile{set, form, form.TileRows(vectors, set.registers), vectors}
	name, number := [...]string{"dense", "depthwise", "paired", "fold", "fold", "spread", "spread"}[form], vectors
	if form.Narrow() {
		number = form.Word()
	}
	begin(fmt.Sprint(name, number, set.name))
	stepsEnd := build.AllocLocal(8)
	build.MOVQ(field(unsafe.Offsetof(productArgs.Steps)), reg.RBX)
	build.MOVQ(field(unsafe.Offsetof(productArgs.K)), reg.RCX)
	build.LEAQ(operand.Mem{Base: reg.RBX, Index: reg.RCX, Scale: 4}, reg.RBX)
	build.MOVQ(reg.RBX, stepsEnd)
	build.MOVQ(field(unsafe.Offsetof(productArgs.AheadAt)), reg.RSI)
	build.MOVQ(field(unsafe.Offsetof(productArgs.Ahead)), reg.RDI)
	build.MOVQ(field(unsafe.Offsetof(productArgs.StrideB)), reg.RBP)

	// The last few rows take a tile of half the height.
	half := t
	half.rows /= 2
	build.Label("tile")
	build.CMPQ(field(unsafe.Offsetof(productArgs.M)), operand.U8(half.rows))
	build.JLE(operand.LabelRef("half"))
	t.compute(stepsEnd)
	build.Label("half")
	build.MOVQ(field(unsafe.Offsetof(productArgs.StrideB)), reg.RBP)
	half.compute(stepsEnd)

	build.Label("done")
	build.VZEROUPPER()
	build.RET()
}

// label makes a name the tile's own.
func (t tile) label(name string) string { return fmt.Sprint(name, t.rows) }

// compute does one tile, and goes on to the next.
func (t tile) compute(stepsEnd operand.Mem) {
	t.start()
	// Steps go in pairs. An odd one goes first, as the second of a pair that begins before the table.
	build.TESTB(operand.U8(1), field(unsafe.Offsetof(productArgs.K)))
	build.JZ(operand.LabelRef(t.label("pair")))
	build.SUBQ(operand.U8(4), reg.RBX)
	build.JMP(operand.LabelRef(t.label("second")))
	build.Label(t.label("pair"))
	t.step(0)
	build.Label(t.label("second"))
	t.step(1)
	t.fetchAhead()
	build.ADDQ(operand.U8(8), reg.RBX)
	build.CMPQ(reg.RBX, stepsEnd)
	build.JNE(operand.LabelRef(t.label("pair")))
	t.finish()
}

// start points a register at each of the tile's rows of A and clears the sums.
func (t tile) start() {
	rows := field(unsafe.Offsetof(productArgs.Rows))
	build.MOVQ(rows, reg.RBX)
	build.MOVQ(field(unsafe.Offsetof(productArgs.A)), reg.RCX)
	for i, r := range rowRegisters[:t.rows] {
		build.MOVLQSX(operand.Mem{Base: reg.RBX, Disp: 4 * i}, r)
		build.ADDQ(reg.RCX, r)
	}
	build.ADDQ(operand.U8(4*t.rows), rows)
	for i := range t.rows * t.vectors {
		build.VXORPS(t.vec(i), t.vec(i), t.vec(i))
	}
	build.MOVQ(field(unsafe.Offsetof(productArgs.Steps)), reg.RBX)
	build.MOVQ(field(unsafe.Offsetof(productArgs.B)), reg.RDX)
}

// step adds the products of one k, the first or second of a pair.
func (t tile) step(k int) {
	build.MOVLQSX(operand.Mem{Base: reg.RBX, Disp: 4 * k}, reg.RCX)
	t.loadRight()
	for i, r := range rowRegisters[:t.rows] {
		left := operand.Mem{Base: r, Index: reg.RCX, Scale: 1}
		switch {
		case t.form == abi.Depthwise:
		case !t.form.Narrow():
			build.VBROADCASTSS(left, t.vec(t.spare(i)))
		case t.form.Word() == 2:
			build.VBROADCASTSD(left, t.vec(t.spare(i)))
		default:
			build.VBROADCASTF32X4(left, t.vec(t.spare(i)))
		}
		for v := range t.vectors {
			switch t.form {
			case abi.Depthwise:
				build.VFMADD231PS(left.Offset(v*t.bytes()), t.vec(t.right(v)), t.vec(t.sum(i, v)))
			case abi.Paired:
				evex(vdpbf16ps, t.sum(i, v), t.right(v), t.spare(i))
			default:
				build.VFMADD231PS(t.vec(t.spare(i)), t.vec(t.right(v)), t.vec(t.sum(i, v)))
			}
		}
	}
	if t.rows == len(rowRegisters) {
		build.ADDQ(field(unsafe.Offsetof(productArgs.StrideB)), reg.RDX)
	} else {
		build.ADDQ(reg.RBP, reg.RDX)
	}
}

// loadRight brings a row of B into its registers. To spread it, each value goes to a word's worth of lanes.
func (t tile) loadRight() {
	row, first, second := operand.Mem{Base: reg.RDX}, t.vec(t.right(0)), t.vec(t.right(1))
	switch t.form {
	case abi.Spread2:
		build.VMOVUPS(row, second)
		build.VPERMILPS(operand.U8(0b01_01_00_00), second, first)
		build.VPERMILPS(operand.U8(0b11_11_10_10), second, second)
	case abi.Spread4:
		build.VPMOVZXDQ(row, second)
		build.VPERMILPS(operand.U8(0b00_00_00_00), second, first)
		build.VPERMILPS(operand.U8(0b10_10_10_10), second, second)
	default:
		for v := range t.vectors {
			build.VMOVUPS(row.Offset(v*t.bytes()), t.vec(t.right(v)))
		}
	}
}

func (t tile) fetchAhead() {
	build.MOVQ(reg.RSI, reg.RCX)
	build.SHRQ(operand.U8(abi.AheadShift), reg.RCX)
	build.MOVQ(operand.Mem{Base: reg.RDI, Index: reg.RCX, Scale: 8}, reg.RCX)
	for line := range t.form.AheadLines() {
		build.PREFETCHT1(operand.Mem{Base: reg.RCX, Disp: 64 * line})
	}
	build.ADDQ(field(unsafe.Offsetof(productArgs.AheadPace)), reg.RSI)
}

// finish writes the tile in one of four ways: added or not, masked or not.
func (t tile) finish() {
	outs := field(unsafe.Offsetof(productArgs.Outs))
	build.MOVQ(outs, reg.RBX)
	build.ADDQ(operand.U8(4*t.rows), outs)
	build.MOVQ(field(unsafe.Offsetof(productArgs.C)), reg.RDX)
	build.MOVQ(field(unsafe.Offsetof(productArgs.M)), reg.R8)
	build.SUBQ(operand.U8(t.rows), field(unsafe.Offsetof(productArgs.M)))
	build.MOVQ(field(unsafe.Offsetof(productArgs.Mask)), reg.RCX)
	build.TESTQ(reg.RCX, reg.RCX)
	build.JNZ(operand.LabelRef(t.label("masked")))
	for _, masked := range []bool{false, true} {
		if masked {
			build.Label(t.label("masked"))
			t.loadMask(operand.Mem{Base: reg.RCX}, t.vec(t.spare(0)))
		}
		adding := t.label(fmt.Sprint("add_", masked))
		build.CMPB(field(unsafe.Offsetof(productArgs.Add)), operand.U8(0))
		build.JNE(operand.LabelRef(adding))
		t.write(false, masked)
		build.Label(adding)
		t.write(true, masked)
	}
}

func (t tile) write(add, masked bool) {
	for i := range t.rows {
		build.MOVLQSX(operand.Mem{Base: reg.RBX, Disp: 4 * i}, reg.RCX)
		sums := t.results(i)
		for v, sum := range sums {
			out := operand.Mem{Base: reg.RDX, Index: reg.RCX, Scale: 1, Disp: v * t.bytes()}
			if add {
				build.VADDPS(out, sum, sum)
			}
			t.store(sum, out, masked && v == len(sums)-1, t.vec(t.spare(0)))
		}
		build.DECQ(reg.R8)
		build.JZ(operand.LabelRef("done"))
	}
	build.JMP(operand.LabelRef("tile"))
}

// results gives the registers of a row of C. To fold it, each column's lanes are added up.
func (t tile) results(row int) (sums []reg.Physical) {
	for v := range t.vectors {
		sums = append(sums, t.vec(t.sum(row, v)))
	}
	if !t.form.Folds() {
		return sums
	}
	sum, odd := sums[0], t.vec(t.spare(1))
	build.VSHUFPS(operand.U8(0b11_01_11_01), sums[1], sum, odd)
	build.VSHUFPS(operand.U8(0b10_00_10_00), sums[1], sum, sum)
	build.VADDPS(odd, sum, sum)
	if t.form == abi.Fold2 {
		return sums[:1]
	}
	half := vector(t.sum(row, 0), t.bytes()/2)
	build.VPSRLQ(operand.U8(32), sum, odd)
	build.VADDPS(odd, sum, sum)
	build.VPMOVQD(sum, half)
	return []reg.Physical{half}
}
