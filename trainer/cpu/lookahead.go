package cpu

import (
	"slices"
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A lookahead is the memory that a worker will need after the present tile's
// products. The product kernels fetch it as they go, evenly, so that waiting
// for memory overlaps with arithmetic.
type lookahead struct {
	places   []uintptr
	size     int // bytes fetched at each place
	at, pace int // in abi.AheadUnit of a place
	// weights has each kernel call fetch the packed weights of the next, in place of a list for the whole tile.
	weights bool
}

func (l *lookahead) begin(form abi.Form) {
	l.places, l.size, l.at, l.weights = l.places[:0], form.AheadLines()*cacheLine, 0, false
}

// add lists what the chain reads and writes in the box of a tensor.
func (l *lookahead) add(c *chain, tensor grid, b box) {
	b = b.inside(tensor.extent)
	for _, o := range c.streams {
		base, stride := uintptr(*o.base), o.cursor.Stride()
		b.runs(tensor, b, func(at, _, n int) {
			first := (base + uintptr(at*stride)) &^ (cacheLine - 1)
			l.addRange(first, ceilDiv(int(base-first)+(at+n)*stride, l.size))
		})
	}
}

// addRange lists n consecutive places. It writes four at a time, and so up to three too many.
func (l *lookahead) addRange(place uintptr, n int) {
	have, size := len(l.places), uintptr(l.size)
	l.places = slices.Grow(l.places, n+3)[:have+n]
	for rest := l.places[have : have+n+3]; len(rest) >= 4; rest = rest[4:] {
		rest[0], rest[1], rest[2], rest[3] = place, place+size, place+2*size, place+3*size
		place += 4 * size
	}
}

// only lists so many bytes, for the next product of so many steps.
func (l *lookahead) only(from unsafe.Pointer, bytes, steps int) {
	l.places, l.at = l.places[:0], 0
	l.addRange(uintptr(from), ceilDiv(bytes, l.size))
	l.spread(steps)
}

// spread sets the pace for products of so many steps in all.
func (l *lookahead) spread(steps int) {
	l.places = append(l.places, uintptr(unsafe.Pointer(l))) // where the kernels rest at the end
	l.pace = min(abi.AheadUnit, len(l.places)*abi.AheadUnit/max(1, steps)+1)
}

// assign gives a product of so many steps its share.
func (l *lookahead) assign(p *abi.Product, steps int) {
	p.Ahead, p.AheadAt = &l.places[0], l.at
	p.AheadPace = min(l.pace, ((len(l.places)-1)*abi.AheadUnit-l.at)/steps)
	l.at += p.AheadPace * steps
}

// A step with few products cannot fetch its tensors behind them, so its chains look ahead too.
const (
	fetchDistance = 8 << 10 // bytes
	fetchWork     = 50      // products for each value
	leastFetched  = 2 << 20 // bytes of the step's tensors
)

func (fr *frame) waitsForMemory() bool {
	values, work := fr.size, 0
	if fr.lead != nil && fr.lead.kind == product {
		values, work = fr.lead.conv.values(), fr.lead.conv.products()
	}
	return 4*values >= leastFetched && work < fetchWork*values
}

// multiply computes the worker's queued products, each in parts that keep their share of B in the L1 cache.
func (fr *frame) multiply(w *worker, form abi.Form) {
	total := 0
	for i := range w.queue {
		total += fr.kernels.Steps(form, &w.queue[i])
	}
	w.ahead.spread(total)
	for i := range w.queue {
		p, q := &w.queue[i], &w.product
		parts := ceilDiv(p.K*fr.rowBytes(form, p.Columns), panelBytes)
		steps := unsafe.Slice(p.Steps, p.K)
		for part := range parts {
			from, to := share(p.K, parts, part)
			*q = *p
			q.K, q.Steps, q.B, q.Add = to-from, &steps[from], unsafe.Add(p.B, from*p.StrideB), p.Add || part > 0
			if w.ahead.weights {
				next := unsafe.Add(p.B, to*p.StrideB)
				if to == p.K && i+1 < len(w.queue) {
					next = w.queue[i+1].B
				}
				w.ahead.only(next, q.K*q.StrideB, fr.kernels.Steps(form, q))
			}
			w.ahead.assign(q, fr.kernels.Steps(form, q))
			fr.kernels.Multiply(form, q)
		}
	}
	w.queue = w.queue[:0]
}
