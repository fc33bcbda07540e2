package cpu

import (
	"slices"
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel"
	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A chain is a fused elementwise program with what it needs around each run.
type chain struct {
	*frame
	code     []abi.Instruction
	operands []operand // one for each instruction
	streams  []operand // those that go through tensors
	// period is a multiple of every repeated input's and column sum's size.
	// Those are laid out over period values and one block more, so that a
	// block that starts anywhere in the period finds its channels in a row.
	period  int
	repeats []placed // in the shared area
	sums    []placed // in each group's part of partials
	// Each group of tasks adds to sums of its own.
	partials, groupSize, groups int
}

// An operand is an address that is known only at execution.
type operand struct {
	base   *unsafe.Pointer
	offset int
	cursor abi.Cursor
	mode   abi.Mode
}

type placed struct {
	*node
	offset int
}

func (c *chain) span() int { return c.period + abi.Block }

// reads says whether the chain goes through all the tensors that another does.
func (c *chain) reads(other *chain) bool {
	return !slices.ContainsFunc(other.streams, func(o operand) bool { return !slices.Contains(c.streams, o) })
}

// prepare binds the addresses and lays out the repeated inputs.
func (c *chain) prepare() {
	for i, o := range c.operands {
		c.code[i].Base = unsafe.Add(*o.base, o.offset)
	}
	for _, r := range c.repeats {
		fillWith(c.shared.floats(r.offset, c.span()), r.floats())
	}
}

// beginGroup clears a group's sums.
func (c *chain) beginGroup(group int) {
	clear(c.shared.bytes(c.partials+group*c.groupSize, c.groupSize))
}

// run does n values, from the index at in the tensors and the byte offset tile in the worker's scratch memory.
func (c *chain) run(w *worker, group, at, n, tile int) {
	args := &w.chain
	args.Code, args.N, args.Period = &c.code[0], n, 4*c.period
	phase := 4 * (at % c.period)
	// One by one: a literal would be built on the stack, and copying it from there stalls.
	cursors := &args.At
	cursors[abi.Temp], cursors[abi.Tile4], cursors[abi.Tile2] = w.scratch, w.scratch+tile, w.scratch+tile
	cursors[abi.Tensor4], cursors[abi.Tensor2], cursors[abi.Tensor1] = 4*at, 2*at, at
	cursors[abi.Phase], cursors[abi.SumPhase] = phase, phase+group*c.groupSize
	c.kernels.Run(args)
}

// finish adds up the groups' sums, in order.
func (c *chain) finish(w *worker) {
	if len(c.sums) == 0 {
		return
	}
	for group := 1; group < c.groups; group++ {
		w.addFloats(c.kernels, c.shared.at(c.partials), c.shared.at(c.partials+group*c.groupSize), c.groupSize/4)
	}
	for _, s := range c.sums {
		out, laidOut := s.floats(), c.shared.floats(c.partials+s.offset, c.span())
		for rest := laidOut[copy(out, laidOut):]; len(rest) > 0; rest = rest[min(len(out), len(rest)):] {
			for i, v := range rest[:min(len(out), len(rest))] {
				out[i] += v
			}
		}
	}
}

// emit adds an instruction, on consecutive values, to a chain that the worker writes as it goes.
func (w *worker) emit(op abi.Op, values unsafe.Pointer) { w.emitAt(op, values, abi.Tensor4) }

func (w *worker) emitAt(op abi.Op, base unsafe.Pointer, cursor abi.Cursor) {
	w.code = append(w.code, abi.Instruction{Base: base, Code: abi.Code(op, abi.Floats), Cursor: cursor})
}

// fold emits op, or a load if it is the first instruction.
func (w *worker) fold(op abi.Op, values unsafe.Pointer) {
	if len(w.code) == 0 {
		op = abi.Load
	}
	w.emit(op, values)
}

// flush runs what was emitted on n values.
func (w *worker) flush(kernels *kernel.Set, n int) {
	w.emitAt(abi.End, nil, abi.Fixed)
	w.chain = abi.Chain{Code: &w.code[0], N: n, Period: 4 * abi.Block}
	kernels.Run(&w.chain)
	w.code = w.code[:0]
}

// addFloats adds n values at src to those at dst.
func (w *worker) addFloats(kernels *kernel.Set, dst, src unsafe.Pointer, n int) {
	w.emit(abi.Load, src)
	w.emit(abi.Sum, dst)
	w.flush(kernels, n)
}
