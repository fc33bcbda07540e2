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

// inParts shares out n items, each of which is as much work as copying so many values.
func inParts(n, cost int, do func(w *worker, from, to int)) func(*team) {
	parts := min(n, mostGroups, ceilDiv(n*cost, leastTask))
	part := func(w *worker, i int) {
		from, to := share(n, parts, i)
		do(w, from, to)
	}
	return func(t *team) { t.run(parts, part) }
}

func inTurn(phases ...func(*team)) func(*team) {
	return func(t *team) {
		for _, phase := range phases {
			phase(t)
		}
	}
}

func values[T any](n *node) []T { return unsafe.Slice((*T)(n.data), n.size) }
