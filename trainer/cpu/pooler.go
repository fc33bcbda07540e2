package cpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// longestPoolRun is the most values of x in a run, unless one pixel has more.
const longestPoolRun = 1 << 12

// A poolRun is neighbours in a row of a sample of y whose windows have the same taps inside x. A chain goes along
// it as if the stride were 1, which is quicker than a call for each pixel, whatever the number of channels.
type poolRun struct {
	y, pixels int
	taps      []int // the first pixel's, in x
}

// A pooler holds a sample's runs. Places are the index of a pixel's first channel.
type pooler struct {
	*frame
	geometry
	runs []poolRun
	row  int // the offset in the scratch memory of a run's values at stride 1
}

func newPooler(fr *frame, g geometry) *pooler {
	p, step := &pooler{frame: fr, geometry: g}, g.stride[3]*g.x.channels
	spatial(g.y.extent[1:]).each(func(q extent) {
		b := g.footprint(box{q, spatial(nil)}).inside(g.x.extent)
		run := poolRun{y: g.y.index(q) * g.y.channels, pixels: 1}
		b.size.each(func(t extent) { run.taps = append(run.taps, (g.x.index(b.from)+g.x.index(t))*g.x.channels) })
		if q[3] > 0 {
			last := &p.runs[len(p.runs)-1]
			moved := last.pixels * step
			if moved+step <= longestPoolRun && slices.EqualFunc(last.taps, run.taps, func(a, b int) bool { return a+moved == b }) {
				last.pixels++
				return
			}
		}
		p.runs = append(p.runs, run)
	})
	p.row = fr.private.reserve(4 * max(longestPoolRun, g.x.channels))
	return p
}

// rowOf is the worker's memory for a run at stride 1.
func (p *pooler) rowOf(w *worker, r *poolRun) []float32 {
	return p.scratch.floats(w.scratch+p.row, ((r.pixels-1)*p.stride[3]+1)*p.x.channels)
}

// eachPixel visits each of a run's pixels in its row and in a tensor like y.
func (p *pooler) eachPixel(r *poolRun, row []float32, y *node, sample int, visit func(inRow, inY []float32)) {
	c, pooled := p.y.channels, y.floats()[sample*y.size/p.y.extent[0]+r.y:]
	for i := range r.pixels {
		visit(row[i*p.stride[3]*c:][:c], pooled[i*c:][:c])
	}
}

// emitHighest leaves the maximum of the taps in the accumulator, and returns where the sample starts in x.
func (p *pooler) emitHighest(w *worker, r *poolRun, sample int) int {
	x := p.lead.inputs[0]
	first := sample * x.size / p.x.extent[0]
	for _, tap := range r.taps {
		w.fold(abi.Max, x.at(first+tap))
	}
	return first
}

func (p *pooler) forward() func(*team) {
	runs := p.x.extent[0] * len(p.runs)
	return inParts(runs, ceilDiv(p.lead.inputs[0].size, runs), func(w *worker, from, to int) {
		for i := from; i < to; i++ {
			sample, r := i/len(p.runs), &p.runs[i%len(p.runs)]
			row := p.rowOf(w, r)
			if len(r.taps) == 0 {
				fillWith(row, []float32{float32(math.Inf(-1))})
			} else {
				p.emitHighest(w, r, sample)
				w.emit(abi.Store, unsafe.Pointer(&row[0]))
				w.flush(p.kernels, len(row))
			}
			p.eachPixel(r, row, p.lead, sample, func(inRow, inY []float32) { copy(inY, inRow) })
		}
	})
}

// backward gives each task whole samples, since windows overlap.
func (p *pooler) backward() func(*team) {
	dx, dy, highest := p.lead, p.lead.inputs[1], p.private.reserve(4*abi.Block)
	size := dx.size / p.x.extent[0]
	return inParts(p.x.extent[0], size, func(w *worker, from, to int) {
		highest := p.scratch.at(w.scratch + highest)
		for sample := from; sample < to; sample++ {
			clear(dx.floats()[sample*size:][:size])
			for i := range p.runs {
				r := &p.runs[i]
				// The row holds the gradient that no tap has taken yet.
				row := p.rowOf(w, r)
				left := unsafe.Pointer(&row[0])
				clear(row)
				p.eachPixel(r, row, dy, sample, func(inRow, inY []float32) { copy(inRow, inY) })
				first := p.emitHighest(w, r, sample)
				w.emitAt(abi.Store, highest, abi.Fixed)
				for _, tap := range r.taps {
					w.emit(abi.Load, dx.inputs[0].at(first+tap))
					w.emitAt(abi.Equal, highest, abi.Fixed)
					w.emit(abi.And, left)
					w.emit(abi.Sum, dx.at(first+tap))
					w.emit(abi.Xor, left)
					w.emit(abi.Store, left)
				}
				w.flush(p.kernels, len(row))
			}
		}
	})
}
