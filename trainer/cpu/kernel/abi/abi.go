// Package abi is what the kernels and their generator agree on: the layout of
// the arguments and the numbering of the instructions.
package abi

import "unsafe"

// Block is the most values that a chain handles at once. A kernel may read, but
// never writes, up to that many values past the end of any operand.
const Block = 256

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
	Fetch    // asks for the operand to be brought into the cache, which may be anywhere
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
