package cpu

import (
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

const (
	// leastGroupRows is the fewest pixels of y that are worth a copy of the weights' sums.
	leastGroupRows = 256
	// leastPartRows is the fewest rows of weights that are worth staging x and y for.
	leastPartRows = 10 * abi.RowMultiple
)

// weightSums computes the weights' gradient: a sum over all pixels of x's taps
// times y. A task takes a group of the tiles and a part of the weights' rows;
// each group has its own sums, and the first group's are the result.
type weightSums struct {
	*frame
	*convolution
	form          abi.Form
	tiles         []tile
	xs, ys        *stager
	spans         []span
	outs          []int32 // the offsets of the weights' rows
	groups, parts int
	partials      int // the offset in the shared area of the later groups' sums
}

func newWeightSums(fr *frame) func(*team) {
	s := &weightSums{frame: fr, convolution: fr.lead.conv, form: fr.form()}
	store := abi.Store
	if s.form == abi.Paired {
		store = abi.StoreLow
	}
	s.tiles = s.convolution.tiles(4, s.form == abi.Paired)
	xPixels, yPixels := largest(s.tiles)
	s.xs = fr.newStager(fr.lead.inputs[0], s.x, xPixels, store)
	s.ys = fr.newStager(fr.lead.inputs[1], s.y, yPixels, store)
	s.spans = fr.columnSpans(s.y.channels)
	s.outs = table(s.weightRows(), 4*s.y.channels)
	s.groups = max(1, min(len(s.tiles), wantedTiles, s.y.pixels()/leastGroupRows))
	s.parts = max(1, min(wantedTiles/2/s.groups, s.weightRows()/leastPartRows))
	s.partials = fr.shared.reserve((s.groups - 1) * s.groupSize())
	adders := min(mostGroups, ceilDiv((s.groups-1)*fr.lead.size, leastTask), fr.lead.size)
	sum, add := s.sum, func(w *worker, i int) {
		from, to := share(fr.lead.size, adders, i)
		for group := 1; group < s.groups; group++ {
			w.addFloats(fr.kernels, unsafe.Add(s.sumsOf(0), 4*from), unsafe.Add(s.sumsOf(group), 4*from), to-from)
		}
	}
	return func(t *team) {
		s.xs.prepare()
		s.ys.prepare()
		t.run(s.groups*s.parts, sum)
		t.run(adders, add)
	}
}

func (s *weightSums) groupSize() int { return roundUp(s.lead.bytes(), cacheLine) }

func (s *weightSums) sumsOf(group int) unsafe.Pointer {
	if group == 0 {
		return s.lead.data
	}
	return s.shared.at(s.partials + (group-1)*s.groupSize())
}

func (s *weightSums) sum(w *worker, task int) {
	group := task / s.parts
	first, end := share(ceilDiv(len(s.outs), abi.RowMultiple), s.parts, task%s.parts)
	first, end = first*abi.RowMultiple, min(end*abi.RowMultiple, len(s.outs))
	from, to := share(len(s.tiles), s.groups, group)
	for i := from; i < to; i++ {
		t := &s.tiles[i]
		x, y := s.xs.stage(w, t.x), s.ys.stage(w, t.y)
		for _, columns := range s.spans {
			p := abi.Product{
				A: x, Rows: &t.taps[first], M: end - first, Steps: &t.pixels[0], K: len(t.pixels),
				B: unsafe.Add(y, 4*columns.from), StrideB: 4 * s.y.channels, Columns: columns.n,
				C: unsafe.Add(s.sumsOf(group), 4*columns.from), Outs: &s.outs[first], Add: i > from,
			}
			if s.depthwise {
				p.A = unsafe.Add(x, 4*columns.from)
			}
			w.queue = append(w.queue, p)
		}
		w.ahead.begin(s.form)
		if i+1 < len(s.tiles) {
			w.ahead.add(s.xs.chain, s.x, s.tiles[i+1].x)
			w.ahead.add(s.ys.chain, s.y, s.tiles[i+1].y)
		}
		s.multiply(w, s.form)
	}
}
