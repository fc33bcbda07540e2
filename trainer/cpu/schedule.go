package cpu

import (
	"slices"

	"github.com/gomlx/compute/dtypes"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A step is one pass over memory: a node that needs its own code, or a loop,
// with the elementwise results and column sums that are computed along with it.
type step struct {
	index  int
	lead   *node   // a strided, routine or product node; nil for a plain loop
	size   int     // of the values that riders go over; 0 if the step takes no riders
	riders []*node // elementwise and columnSum nodes
	// sums, if any, is a weights' gradient that is taken from the tiles which the lead has staged.
	sums  *node
	fixed bool // whether its nodes are
}

// Limits on fusion. A shared value is computed anew by each of its readers
// only while that is cheaper than storing it and reading it back.
const (
	mostRiders      = 8
	recentSteps     = 3
	mostLazyStreams = 2
	mostLazyOps     = 16
	leastLazySize   = 2048
)

// schedule decides which nodes are lazy and puts the others into steps. It
// returns the nodes that the outputs need, and the steps.
func schedule(f *function) (live []*node, steps []*step) {
	uses, inMemory, reread := map[*node]int{}, map[*node]bool{}, map[*node]bool{}
	for _, output := range f.outputs {
		uses[output.node], inMemory[output.node] = 1, true
	}
	for _, n := range slices.Backward(f.nodes) {
		if uses[n] == 0 {
			continue
		}
		live = append(live, n)
		if n.kind == product && n.conv.kernel.pixels() > n.conv.stride.pixels() {
			reread[n.inputs[0]] = true // where tiles overlap
		}
		for i, input := range n.inputs {
			uses[input]++
			inMemory[input] = inMemory[input] || !n.streams(i)
		}
	}
	slices.Reverse(live)
	for _, n := range live {
		switch n.kind {
		case parameter, constant, view:
		case repeat:
			n.lazy = true
		case elementwise, columnSum:
			n.lazy = n.kind == elementwise && !inMemory[n] && (uses[n] == 1 || cheap(n)) && (!reread[n] || !transcendental(n))
			if p := maskedProduct(n, uses); n.lazy && uses[n] > 1 && p != nil {
				n.lazy, n.dtype = false, p.dtype
			}
			if !n.lazy {
				steps = ride(steps, n)
			}
		default:
			steps = lead(steps, n)
		}
	}
	return live, steps
}

// An expression is what computing a node takes, once its lazy inputs are written out.
type expression struct {
	ops     []*node // the lazy elementwise nodes
	streams []*node // read value by value
	others  []*node // read whole
}

func expressionOf(n *node) (e expression) {
	e.expand(n)
	return e
}

func (e *expression) expand(n *node) {
	for i, input := range n.inputs {
		switch {
		case !n.streams(i):
			e.others = append(e.others, input)
		case input.kind == repeat:
			e.expand(input)
		case input.lazy && !slices.Contains(e.ops, input):
			e.ops = append(e.ops, input)
			e.expand(input)
		case !input.lazy && !slices.Contains(e.streams, input):
			e.streams = append(e.streams, input)
		}
	}
}

func (e expression) reads() []*node { return slices.Concat(e.streams, e.others) }

func cheap(n *node) bool {
	e := expressionOf(n)
	slow := func(n *node) bool {
		return n.op == abi.Div || n.op == abi.DivInto || n.op == abi.Sqrt || n.op.Transcendental()
	}
	if len(e.streams) == 0 && len(e.ops) == 0 {
		return !slow(n)
	}
	return n.size >= leastLazySize && len(e.streams) <= mostLazyStreams && len(e.ops) < mostLazyOps &&
		!slow(n) && !slices.ContainsFunc(e.ops, slow)
}

func transcendental(n *node) bool {
	return slices.ContainsFunc(append(expressionOf(n).ops, n), func(n *node) bool { return n.op.Transcendental() })
}

// maskedProduct returns the product that n masks, as an activation does to its
// gradient, if nothing else reads that product. Then n is better stored in its
// place, and in its type.
func maskedProduct(n *node, uses map[*node]int) *node {
	if n.kind != elementwise || n.op != abi.And || n.inputs[0].dtype != dtypes.Bool {
		return nil
	}
	p := n.inputs[1]
	for p.lazy && p.kind == elementwise && p.op == abi.Load && uses[p] == 1 {
		p = p.inputs[0]
	}
	if p.kind != product || uses[p] > 1 {
		return nil
	}
	return p
}

// lead gives n a step of its own, unless the last step can take it as its sums.
func lead(steps []*step, n *node) []*step {
	if last := len(steps) - 1; last >= 0 && steps[last].takesSums(n) {
		n.step, steps[last].sums = steps[last], n
		return steps
	}
	n.step = &step{index: len(steps), lead: n, fixed: n.fixed()}
	if n.kind == product && n.conv.direction != toWeights {
		n.step.size = n.size
	}
	return append(steps, n.step)
}

// ride puts n into the step that makes its latest input, where that is still in
// the cache; failing that into a recent loop, or else into a new one.
func ride(steps []*step, n *node) []*step {
	e := expressionOf(n)
	latest := -1
	for _, input := range e.reads() {
		if s := input.owner().step; s != nil {
			latest = max(latest, s.index)
		}
	}
	if latest >= 0 && steps[latest].takes(n, e) {
		n.step = steps[latest]
	}
	for _, s := range steps[max(latest+1, len(steps)-recentSteps):] {
		if n.step == nil && s.lead == nil && s.takes(n, e) {
			n.step = s
		}
	}
	if n.step == nil {
		n.step = &step{index: len(steps), size: n.inputs[0].size, fixed: n.fixed()}
		steps = append(steps, n.step)
	}
	n.step.riders = append(n.step.riders, n)
	return steps
}

// takes says whether s can compute n, whose expression is e, too: whatever e needs from s itself, it must need value by value.
func (s *step) takes(n *node, e expression) bool {
	madeHere := func(n *node) bool { return n.owner().step == s }
	finishedLater := func(n *node) bool { return madeHere(n) && (n.kind == view || n.kind == columnSum || n == s.sums) }
	return s.size == n.inputs[0].size && s.fixed == n.fixed() && len(s.riders) < mostRiders &&
		!slices.ContainsFunc(e.others, madeHere) && !slices.ContainsFunc(e.streams, finishedLater)
}

// nodes is all that the step computes.
func (s *step) nodes() []*node {
	if s.lead == nil {
		return s.riders
	}
	if s.sums != nil {
		return append([]*node{s.lead, s.sums}, s.riders...)
	}
	return append([]*node{s.lead}, s.riders...)
}

// work estimates the step's time, in multiply-adds of a product kernel.
func (s *step) work() int {
	const valueCost = 16
	switch {
	case s.lead == nil:
		return valueCost * s.size
	case s.sums != nil:
		return 2*s.lead.conv.products() + valueCost*s.lead.conv.values()
	case s.lead.kind == product:
		return s.lead.conv.products() + valueCost*s.lead.conv.values()
	}
	return valueCost * s.lead.size
}
