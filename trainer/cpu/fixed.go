package cpu

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/gomlx/compute"
)

// FixedPrefix starts the name of a parameter that seldom changes, as weights do in inference. What follows from
// such parameters alone, packed weights included, is computed again only when one of them is another buffer.
const FixedPrefix = "fixed_"

// An origin says which parameters a node depends on.
type origin uint8

const (
	fromFixed origin = 1 << iota
	fromOthers
)

func originOf(parameter string) origin {
	if strings.HasPrefix(parameter, FixedPrefix) {
		return fromFixed
	}
	return fromOthers
}

func (n *node) fixed() bool { return n.origin == fromFixed }

// packs is the input that a product reads only to pack it, or nil.
func (n *node) packs() *node {
	if n.kind == product && n.conv.direction != toWeights {
		return n.inputs[1]
	}
	return nil
}

// readEachTime marks the nodes whose memory every execution reads.
func readEachTime(steps []*step) map[*node]bool {
	read := map[*node]bool{}
	for _, s := range steps {
		for _, n := range s.nodes() {
			e := expressionOf(n)
			if n.packs() != nil {
				e.others = e.others[:len(e.others)-1]
			}
			for _, input := range e.reads() {
				read[input.owner()] = read[input.owner()] || !s.fixed
			}
		}
	}
	return read
}

// A memo is the memory that outlasts an execution, with the fixed parameters that it was computed from.
type memo struct {
	memory []byte
	from   []*buffer
	shared bool // with other executables, so that it must not be written
}

// keep gives a pointer a place of the given size in the memo.
func (e *executable) keep(pointer *unsafe.Pointer, size int) {
	e.kept = append(e.kept, &block{offset: e.keptArea.reserve(size), pointer: pointer})
}

// recall points the kept blocks at the memo, and notes whether that must be computed.
func (e *executable) recall(inputs []compute.Buffer) {
	var from []*buffer
	for i, p := range e.parameters {
		if p.fixed() {
			from = append(from, inputs[i].(*buffer))
		}
	}
	if e.stale = !slices.Equal(from, e.memo.from); e.stale && (e.memo.shared || e.memo.memory == nil) {
		e.memo = memo{memory: allocate(e.keptArea.size)}
	}
	e.memo.from = from
	for _, b := range e.kept {
		*b.pointer = unsafe.Add(start(e.memo.memory), b.offset)
	}
}

// Share lets one executable use what another has computed from its fixed parameters. Both must be compiled
// from the same graph, by backends with the same kernels, and neither may be running.
func Share(from, to compute.Executable) {
	source := &from.(*executable).memo
	source.shared = true
	to.(*executable).memo = *source
}

// Memory is the number of bytes that an executable of this backend takes while it runs on so
// many threads, apart from its inputs, its outputs and what it can [Share].
func Memory(program compute.Executable, threads int) int {
	return program.(*executable).arenaSize(threads)
}
