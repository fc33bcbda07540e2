// Package abi is what the kernels and their generator agree on: the layout of
// the arguments and the numbering of the instructions.
package abi

import "unsafe"

// Block is the most values that a chain handles at once. A kernel may read, but
// never writes, up to that many values past the end of any operand.
const Block = 256

// RowMultiple is a number of rows that every product kernel takes without waste.
const RowMultiple = 24

// RowSlack is the room that Product.Rows and Outs need after their last entry.
// Kernels read that far, and leave the pointers there.
const RowSlack = 8

// A Product is a matrix product whose left operand is addressed through two
// tables, so that one kernel serves convolutions and their gradients:
//
//	C[Outs[i]][j] = Σ_k A[Rows[i]+Steps[k]] · B[k·StrideB][j]    i < M, k < K, j < Columns
//
// Table entries and strides are in bytes. K is at least 1.
type Product struct {
	A, B, C           unsafe.Pointer
	Rows, Steps, Outs *int32
	M, K, Columns     int
	StrideB           int
	// Add adds to C, one row after another, so that rows of C may overlap.
	Add bool
	// Mask is the lanes of the last vector that hold columns, or nil for all.
	Mask *int32
	// Ahead lists addresses to bring into the cache meanwhile. For every two k of each
	// tile the kernel fetches Ahead[AheadAt/AheadUnit], and adds AheadPace to its copy of AheadAt.
	Ahead              *uintptr
	AheadAt, AheadPace int
}

// A Form says what the operands of a Product hold.
type Form int

const (
	// Dense is the product as written, in float32.
	Dense Form = iota
	// Depthwise reads column j's left factor at A[Rows[i]+Steps[k]][j].
	Depthwise
	// Paired has two bfloat16 values in each word of A and B, and adds both products.
	Paired
	// Forms is the number of forms.
	Forms
)

// AheadShift is the number of fractional bits in Product.AheadAt, and AheadUnit is 1 in that form.
const (
	AheadShift = 16
	AheadUnit  = 1 << AheadShift
)

// AheadLines is the number of cache lines that are fetched at each address of Product.Ahead.
func (f Form) AheadLines() int {
	if f == Depthwise {
		return 12
	}
	return 3
}

// An Op is what an instruction does to the accumulator, a block of float32
// values. Truth values are words of all ones or all zeros.
type Op uint32

// The operations. Those before LoadByte take an operand in any Mode, and Sum takes a Cycle too.
const (
	Load Op = iota
	Add
	Sub
	SubFrom // operand − accumulator
	Mul
	Div
	DivInto // operand ÷ accumulator
	Max     // keeps a NaN in the accumulator
	Min     // keeps a NaN in the accumulator
	And
	Or
	Xor
	Greater
	GreaterOrEqual
	Less
	LessOrEqual
	Equal
	NotEqual

	LoadByte // reads uint8 values
	Sqrt
	Exp
	Sigmoid
	Tanh
	Erf
	Store
	Stream    // Store past the cache, from an address that starts a cache line
	StoreHalf // writes bfloat16 values
	StoreLow  // writes words whose low half is bfloat16 and whose high half is zero
	StoreHigh // fills the high halves after StoreLow
	Sum       // adds to the operand
	End
)

// Transcendental says whether the op costs as much as many others.
func (op Op) Transcendental() bool { return op >= Exp && op <= Erf }

// A Mode is the type of an operand.
type Mode uint32

// The modes.
const (
	Floats Mode = iota
	Scalar      // one float32 for the whole block
	Halves      // bfloat16 values
	Cycle       // Floats that repeat every CycleVectors vectors, so that only those are read or summed to
	Modes
)

// CycleVectors is the length of a Cycle.
const CycleVectors = 4

// Code numbers an operation with its mode.
func Code(op Op, mode Mode) uint32 { return uint32(op)*uint32(Modes) + uint32(mode) }

// A Cursor is a byte offset that a chain moves along as it goes from block to block.
type Cursor uint32

// The cursors.
const (
	Fixed Cursor = iota // stays at 0
	Temp                // stays where the caller put it
	Tensor4
	Tensor2
	Tensor1
	Tile4
	Tile2
	Phase    // moves like Tensor4, modulo Chain.Period
	SumPhase // moves and wraps with Phase
	Cursors
)

// Stride is the number of bytes that the cursor moves for each value.
func (c Cursor) Stride() int {
	return [Cursors]int{Tensor4: 4, Tensor2: 2, Tensor1: 1, Tile4: 4, Tile2: 2, Phase: 4, SumPhase: 4}[c]
}

// An Instruction works on the operand at Base plus its cursor.
type Instruction struct {
	Base   unsafe.Pointer
	Code   uint32
	Cursor Cursor
}

// A Chain runs instructions, up to End, over N values. It does so a block at a
// time, so a fused expression reads and writes memory once.
type Chain struct {
	Code   *Instruction
	N      int
	Period int // in bytes, at least one Block of float32
	At     [Cursors]int
	// Masks points between Block words of ones and Block words of zeros.
	Masks *int32
}

// TileRows is the number of rows of C that a product kernel, so many vectors
// wide, holds at once beside a row of B and two spare registers.
func TileRows(vectors, registers int) int {
	return min(8, (registers-vectors-2)/vectors)
}
