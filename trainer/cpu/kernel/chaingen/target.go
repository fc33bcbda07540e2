// Package chaingen describes the interpreter of [abi.Chain] once, for every instruction set that has a [Target].
package chaingen

import "github.com/dcid/dcid/trainer/cpu/kernel/abi"

// A Reg is the number of a vector register. The last [OwnRegisters] are a target's own.
type Reg int

// OwnRegisters is the number of vector registers that the description leaves alone.
const OwnRegisters = 2

// Memory stands for vector i of the instruction's operand, where a method allows that.
func Memory(i int) Reg { return Reg(-1 - i) }

// InMemory undoes [Memory].
func (r Reg) InMemory() (i int, ok bool) { return -1 - int(r), r < 0 }

// Next labels the code that decodes the next instruction.
const Next = "next"

// Vectors describes an instruction set's registers.
type Vectors struct {
	Lanes, Registers int
	// BF16 says whether it has abi.Halves and the ops that write bfloat16.
	BF16 bool
}

// A Target writes the assembly of one instruction set. It keeps track of the
// present instruction, the address of its operand, and the number of values left.
type Target interface {
	// Decode starts the function, and a block. At [Next] it decodes an instruction.
	Decode()
	// Advance moves the cursors past a block of so many values and starts another, or returns after the last.
	Advance(block int)
	Label(name string)
	Jump(label string)
	// JumpIfCodeFrom jumps if the instruction's code is at least the given one.
	JumpIfCodeFrom(code uint32, label string)
	// JumpIfFewer jumps if fewer than n values are left.
	JumpIfFewer(n int, label string)

	// Load reads vector i of the operand, which holds abi.Floats, Halves or a Scalar.
	Load(dst Reg, mode abi.Mode, i int)
	LoadBytes(dst Reg, i int)
	// Prefetch is told of each vector of float32 that is loaded into the accumulator.
	Prefetch(i int)
	// Fetch brings vector i of the operand from memory to the L2 cache.
	Fetch(i int)
	// Store writes vector i of the operand as abi.Store, Stream, StoreHalf, StoreLow or StoreHigh does.
	// If partial, it writes only the values that are left, of which there is at least one.
	Store(op abi.Op, src Reg, i int, partial bool)
	// PreparePartial comes before an instruction's partial stores.
	PreparePartial()

	Constant(dst Reg, value float32)
	Move(dst, src Reg)
	// Apply sets dst to a op b, for an op of two operands other than abi.SubFrom and DivInto. b may be [Memory].
	Apply(op abi.Op, dst, a, b Reg)
	// AddProduct sets dst to dst + a·b, and MulAdd sets it to dst·a + b. Both round once.
	AddProduct(dst, a, b Reg)
	MulAdd(dst, a, b Reg)
	Sqrt(dst Reg)
	// ShiftLeft shifts the bits of each word.
	ShiftLeft(dst Reg, bits int)
}
