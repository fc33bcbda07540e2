package cpu

import (
	"slices"

	"github.com/gomlx/compute/dtypes"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// An assembler writes a chain's instructions.
type assembler struct {
	*chain
	within *step // whose results are not read from memory; nil if all are
	uses   map[*node]int
	known  map[*node]operand
	held   *node // what the accumulator holds
}

// stagingChain computes x into a worker's tile, which it writes with the given op.
func (fr *frame) stagingChain(x *node, store abi.Op) *chain {
	a := newAssembler(fr, nil, x)
	a.load(x)
	cursor := abi.Tile4
	if store == abi.StoreHalf {
		cursor = abi.Tile2
	}
	a.emit(store, operand{base: &fr.scratch.base, cursor: cursor})
	return a.end(1)
}

// resultChain stores the step's results and takes its sums, in so many groups.
// It reads the result of the step's lead from a worker's tile.
func (fr *frame) resultChain(groups int) *chain {
	results := slices.DeleteFunc(slices.Clone(fr.nodes()), func(n *node) bool { return n == fr.sums })
	a := newAssembler(fr, fr.step, results...)
	for _, n := range results {
		switch {
		case n.kind == columnSum:
			a.load(n.inputs[0])
			a.sums = append(a.sums, placed{n, a.groupSize})
			a.emit(abi.Sum, operand{base: &fr.shared.base, offset: a.groupSize, cursor: abi.SumPhase, mode: a.repeating(n.size)})
			a.groupSize += roundUp(4*a.span(), cacheLine)
		case n == fr.lead && fr.direct:
			a.streams = append(a.streams, inMemory(n))
		case fr.stored(n):
			a.load(n)
			o, store := inMemory(n), abi.Store
			if o.mode == abi.Halves {
				o.mode, store = abi.Floats, abi.StoreHalf
			} else if fr.outgrowsCache() {
				store = abi.Stream
			}
			a.emit(store, o)
		}
	}
	return a.end(groups)
}

// outgrowsCache says whether the step's results are in whole cache lines, and so
// large that they are best written without being read into the cache first.
func (fr *frame) outgrowsCache() bool {
	const largestCached = 32 << 20
	if fr.lead == nil {
		return 4*fr.size >= largestCached
	}
	if fr.lead.bytes() < largestCached {
		return false
	}
	result := fr.lead.conv.y
	if fr.lead.conv.direction == toInput {
		result = fr.lead.conv.x
	}
	return 4*result.channels%cacheLine == 0
}

func newAssembler(fr *frame, within *step, results ...*node) *assembler {
	a := &assembler{chain: &chain{frame: fr, period: 1}, within: within, uses: map[*node]int{}, known: map[*node]operand{}}
	for _, n := range results {
		if n.kind == columnSum && within != nil {
			a.period = lcm(a.period, n.size)
			n = n.inputs[0]
		}
		a.count(n)
	}
	a.period = roundUp(abi.Block, a.period)
	return a
}

func lcm(a, b int) int {
	gcd := a
	for rest := b; rest > 0; {
		gcd, rest = rest, gcd%rest
	}
	return a / gcd * b
}

// computes says whether the chain works n out from its inputs.
func (a *assembler) computes(n *node) bool {
	return n.kind == elementwise && (n.lazy || n.step == a.within)
}

// resolve looks through conversions, which leave the accumulator as it is.
func (a *assembler) resolve(n *node) *node {
	for a.computes(n) && n.op == abi.Load {
		n = n.inputs[0]
	}
	return n
}

func (a *assembler) count(n *node) {
	n = a.resolve(n)
	a.uses[n]++
	switch {
	case n.kind == repeat:
		a.period = lcm(a.period, n.inputs[0].size)
	case a.uses[n] == 1 && a.computes(n):
		for _, input := range n.inputs {
			a.count(input)
		}
	}
}

func inMemory(n *node) operand {
	switch width(n.dtype) {
	case 1:
		return operand{base: &n.data, cursor: abi.Tensor1}
	case 2:
		return operand{base: &n.data, cursor: abi.Tensor2, mode: abi.Halves}
	}
	return operand{base: &n.data, cursor: abi.Tensor4}
}

// ready says whether n can be the operand of any instruction.
func (a *assembler) ready(n *node) bool {
	_, known := a.known[n]
	return known || !a.computes(n) && n.dtype != dtypes.Uint8
}

// find is the operand for a node that is ready.
func (a *assembler) find(n *node) operand {
	if o, ok := a.known[n]; ok {
		return o
	}
	switch {
	case a.within != nil && n == a.within.lead && !a.direct:
		return operand{base: &a.scratch.base, cursor: abi.Tile4}
	case n.kind != repeat:
		return inMemory(n)
	case n.inputs[0].size == 1:
		return operand{base: &n.inputs[0].data, mode: abi.Scalar}
	}
	i := slices.IndexFunc(a.repeats, func(r placed) bool { return r.node == n.inputs[0] })
	if i < 0 {
		i = len(a.repeats)
		a.repeats = append(a.repeats, placed{n.inputs[0], a.shared.reserve(4 * a.span())})
	}
	return operand{base: &a.shared.base, offset: a.repeats[i].offset, cursor: abi.Phase, mode: a.repeating(n.inputs[0].size)}
}

// repeating is the mode for a pattern of so many values.
func (a *assembler) repeating(size int) abi.Mode {
	if abi.CycleVectors*a.kernels.Lanes%size == 0 {
		return abi.Cycle
	}
	return abi.Floats
}

// load brings n into the accumulator.
func (a *assembler) load(n *node) {
	n = a.resolve(n)
	switch {
	case a.held == n:
	case a.ready(n):
		a.emit(abi.Load, a.find(n))
	case !a.computes(n):
		a.emit(abi.LoadByte, inMemory(n))
	default:
		a.compute(n)
		if a.uses[n] > 1 {
			a.keep(n)
		}
	}
	a.held = n
}

// keep stores the accumulator, which holds n, for later instructions.
func (a *assembler) keep(n *node) {
	if !a.ready(n) {
		a.known[n] = operand{base: &a.scratch.base, offset: a.private.reserve(4 * abi.Block), cursor: abi.Temp}
		a.emit(abi.Store, a.known[n])
	}
}

// mirrored gives the op that has the same result with its operands swapped, where that is another op.
var mirrored = map[abi.Op]abi.Op{
	abi.Sub: abi.SubFrom, abi.Div: abi.DivInto, abi.DivInto: abi.Div,
	abi.Greater: abi.Less, abi.Less: abi.Greater, abi.GreaterOrEqual: abi.LessOrEqual, abi.LessOrEqual: abi.GreaterOrEqual,
}

func (a *assembler) compute(n *node) {
	if len(n.inputs) == 1 {
		a.load(n.inputs[0])
		a.emit(n.op, operand{base: &a.scratch.base})
		return
	}
	op, left, right := n.op, a.resolve(n.inputs[0]), a.resolve(n.inputs[1])
	if left.kind == repeat || a.ready(left) && (!a.ready(right) || a.held == right) {
		left, right = right, left
		if other, ok := mirrored[op]; ok {
			op = other
		}
	}
	if !a.ready(right) {
		a.load(right)
		a.keep(right)
	}
	a.load(left)
	a.emit(op, a.find(right))
}

func (a *assembler) emit(op abi.Op, o operand) {
	a.code = append(a.code, abi.Instruction{Code: abi.Code(op, o.mode), Cursor: o.cursor})
	a.operands = append(a.operands, o)
	inTensor := o.cursor == abi.Tensor4 || o.cursor == abi.Tensor2 || o.cursor == abi.Tensor1
	if inTensor && op != abi.Stream && op != abi.Fetch && !slices.Contains(a.streams, o) {
		a.streams = append(a.streams, o)
	}
}

// dropUnread drops the stores of values that were kept, and then always found in the accumulator.
func (a *assembler) dropUnread() {
	for i, o := range slices.Backward(a.operands) {
		if o.cursor == abi.Temp && a.code[i].Code == abi.Code(abi.Store, abi.Floats) && !slices.Contains(a.operands[i+1:], o) {
			a.code, a.operands = slices.Delete(a.code, i, i+1), slices.Delete(a.operands, i, i+1)
		}
	}
}

// end closes the code, and makes room for the partial sums.
func (a *assembler) end(groups int) *chain {
	a.dropUnread()
	for _, o := range a.streams {
		if o.cursor == abi.Tensor4 && a.waitsForMemory() {
			o.offset += fetchDistance
			a.emit(abi.Fetch, o)
		}
	}
	a.emit(abi.End, operand{base: &a.scratch.base})
	a.groups, a.partials = groups, a.shared.reserve(groups*a.groupSize)
	for i, o := range a.operands {
		if o.cursor == abi.SumPhase {
			a.operands[i].offset += a.partials
		}
	}
	return a.chain
}
