package cpu

import (
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

const (
	// mostGroups bounds the partial sums of one step, and so the threads that it can use.
	mostGroups = 64
	// leastTask is the fewest values that are worth handing to another thread.
	leastTask = 1 << 14
)

// newLoop compiles a step that has only riders.
func newLoop(fr *frame) func(*team) {
	groups, blocks := min(mostGroups, ceilDiv(fr.size, leastTask)), ceilDiv(fr.size, abi.Block)
	c := fr.resultChain(groups)
	do := func(w *worker, group int) {
		from, to := share(blocks, groups, group)
		c.beginGroup(group)
		c.run(w, group, from*abi.Block, min(to*abi.Block, fr.size)-from*abi.Block, 0)
	}
	return func(t *team) {
		c.prepare()
		t.run(groups, do)
		c.finish(t.leader())
	}
}

// newGather compiles a strided node.
func newGather(n *node) func(*team) {
	w := n.window.simplified()
	switch width(n.dtype) {
	case 1:
		return func(*team) { readWindow(w, values[uint8](n), values[uint8](n.inputs[0])) }
	case 2:
		return func(*team) { readWindow(w, values[uint16](n), values[uint16](n.inputs[0])) }
	}
	return func(*team) { readWindow(w, values[uint32](n), values[uint32](n.inputs[0])) }
}

func values[T any](n *node) []T { return unsafe.Slice((*T)(n.data), n.size) }
