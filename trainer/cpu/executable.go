package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/trainer/cpu/kernel"
)

// An executable is a compiled graph.
type executable struct {
	backend             *Backend
	names               []string
	parameters, outputs []value
	views               []*node
	blocks              []*block
	steps               []func(*team)
	work                int  // of all steps, in multiply-adds
	planned             int  // bytes of the arena that the blocks take
	scratch             area // after them; as large as one worker needs

	kept     []*block // in the memo
	keptArea area
	memo     memo
	stale    bool // whether this execution computes the memo
}

// A frame is what the code of one step is compiled against.
type frame struct {
	*step
	kernels *kernel.Set
	alone   bool             // see [Backend.ForOneThread]
	stored  func(*node) bool // whether a later step, or the caller, reads the node
	shared  *area            // lives as long as the step
	direct  bool             // whether the lead writes its result to memory, and not to a tile
	private area             // lays out a worker's scratch memory
	scratch *area            // the first worker's; worker.scratch is the offset of the others'
	// packed holds the lead's packed weights, which it must write whenever repack says so. At other times it must not read its weights.
	packed area
	repack func() bool
}

func compile(f *function) *executable {
	e := &executable{backend: f.backend, names: f.names, parameters: f.parameters, outputs: f.outputs}
	live, steps := schedule(f)
	for _, n := range live {
		switch n.kind {
		case constant:
			n.data = start(n.memory)
		case view:
			e.views = append(e.views, n)
		default:
		}
	}
	lastRead, eachTime := lastReads(steps), readEachTime(steps)
	isOutput := func(n *node) bool { return slices.ContainsFunc(f.outputs, func(v value) bool { return v.node == n }) }
	stored := func(n *node) bool { return lastRead[n] > n.step.index || isOutput(n) }
	for _, s := range steps {
		fr := &frame{step: s, kernels: f.backend.kernels, alone: f.backend.ForOneThread, stored: stored, shared: &area{}, scratch: &e.scratch}
		fixedWeights := s.lead != nil && s.lead.packs() != nil && s.lead.packs().fixed()
		fr.repack = func() bool { return e.stale || !fixedWeights }
		run := fr.compile()
		e.work += s.work()
		e.steps = append(e.steps, func(t *team) {
			if e.stale || !s.fixed {
				run(t)
			}
		})
		if fixedWeights {
			e.keep(&fr.packed.base, fr.packed.size)
		} else if fr.packed.size > 0 {
			e.blocks = append(e.blocks, &block{size: fr.packed.size, first: s.index, last: s.index, pointer: &fr.packed.base})
		}
		e.scratch.size = max(e.scratch.size, fr.private.size+slack)
		e.blocks = append(e.blocks, &block{size: fr.shared.size, first: s.index, last: s.index, pointer: &fr.shared.base})
		for _, n := range s.nodes() {
			if n.fixed() && eachTime[n] {
				e.keep(&n.data, n.bytes())
			} else if stored(n) && !isOutput(n) {
				e.blocks = append(e.blocks, &block{size: n.bytes(), first: s.index, last: lastRead[n], pointer: &n.data})
			}
		}
	}
	e.planned = place(e.blocks)
	return e
}

// lastReads gives the index of the last step that reads each node's memory.
func lastReads(steps []*step) map[*node]int {
	last := map[*node]int{}
	for _, s := range steps {
		for _, n := range s.nodes() {
			for _, input := range expressionOf(n).reads() {
				last[input.owner()] = s.index
			}
		}
	}
	return last
}

// compile returns the code of the frame's step.
func (fr *frame) compile() func(*team) {
	n := fr.lead
	switch {
	case n == nil:
		return newLoop(fr)
	case n.kind == routine:
		return n.routine(fr)
	case n.kind == strided:
		return newGather(n)
	case n.conv.direction == toWeights:
		return newWeightSums(fr)
	}
	return newConvolver(fr)
}

func (e *executable) arenaSize(threads int) int { return e.planned + threads*e.scratch.size + slack }

func (e *executable) Finalize() { e.memo = memo{} }

func (e *executable) Inputs() ([]string, []shapes.Shape) { return e.names, shapesOf(e.parameters) }

func (e *executable) Outputs() []shapes.Shape { return shapesOf(e.outputs) }

func shapesOf(values []value) (all []shapes.Shape) {
	for _, v := range values {
		all = append(all, v.shape)
	}
	return all
}

func (e *executable) Execute(inputs []compute.Buffer, donate []bool, _ compute.DeviceNum) ([]compute.Buffer, error) {
	b := e.backend
	b.running.Lock()
	defer b.running.Unlock()
	defer func() {
		for i, donated := range donate {
			if donated {
				_ = inputs[i].Finalize() // ours never fails
			}
		}
	}()
	threads := max(1, min(b.threads(), fewThreads+e.work/threadWork))
	if err := e.bind(inputs, threads); err != nil {
		return nil, err
	}
	outputs := make([]compute.Buffer, len(e.outputs))
	for i, output := range e.outputs {
		buf := b.newBuffer(output.shape)
		outputs[i], output.data = buf, start(buf.memory)
	}
	b.team.start(threads, e.scratch.size)
	for _, run := range e.steps {
		run(&b.team)
	}
	return outputs, nil
}

// bind points the nodes at the inputs and at their places in the arena.
func (e *executable) bind(inputs []compute.Buffer, threads int) error {
	if len(inputs) != len(e.parameters) {
		return fmt.Errorf("the graph takes %d inputs, not %d", len(e.parameters), len(inputs))
	}
	for i, p := range e.parameters {
		buf, ok := inputs[i].(*buffer)
		if !ok || !buf.shape.Equal(p.shape) {
			return fmt.Errorf("the input %q must be a cpu buffer of shape %s", e.names[i], p.shape)
		}
		if buf.memory == nil {
			return errFinalizedBuffer
		}
		p.data = start(buf.memory)
	}
	arena, err := e.backend.arenaOf(e.arenaSize(threads))
	if err != nil {
		return err
	}
	for _, b := range e.blocks {
		*b.pointer = unsafe.Add(arena, b.offset)
	}
	e.recall(inputs)
	for _, v := range e.views {
		v.data = unsafe.Add(v.inputs[0].data, v.window.offset*width(v.dtype))
	}
	e.scratch.base = unsafe.Add(arena, e.planned)
	return nil
}

// arenaOf returns an arena of at least size bytes.
func (b *Backend) arenaOf(size int) (_ unsafe.Pointer, err error) {
	if b.finalized {
		return nil, compute.ErrBackendFinalized
	}
	if len(b.arena) < size {
		freeArena(b.arena)
		if b.arena, err = newArena(size); err != nil {
			return nil, fmt.Errorf("the network needs %d MiB; lower the batch size: %w", size>>20, err)
		}
	}
	return start(b.arena), nil
}
