package cpu

import (
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// What sharing the sums among tasks costs, in multiply-adds of a product kernel.
const (
	groupCost = 24 // for each of a further group's sums, to store and add it
	partCost  = 20 // for each value of x and y, which a further part stages again
	// workForCost is how much of the job's own work allows for a unit of that cost.
	workForCost = 12
)

// weightSums computes the weights' gradient: a sum over all pixels of x's taps
// times y. A task takes a group of the tiles and a part of the weights' rows.
// Each group has its own sums, which are added to the first group's.
type weightSums struct {
	*frame
	*scheme
	node          *node // the result
	mirrored      bool  // whether x and y have changed places, and the taps are reversed
	tiles         []tile
	xs, ys        *stager
	spans         []span
	outs          []int32 // the offsets of the rows of sums at one point
	rowSize       int     // in bytes
	lanes         []int   // of the columns
	groups, parts int
	adders        int
	addShare      task
	inPlace       bool // whether the first group's sums are the result
	partials      int  // the offset in the shared area of the groups' sums that are not
}

func newWeightSums(fr *frame) func(*team) {
	s := &weightSums{frame: fr, scheme: fr.chooseScheme(), node: fr.lead}
	s.tiles = s.scheme.tiles()
	s.xs = fr.newStager(s.scheme, fr.lead.inputs[0], s.x, s.tiles, false)
	s.plan(fr.lead.inputs[1])
	sum := s.sum
	return func(t *team) {
		s.xs.prepare()
		s.ys.prepare()
		t.run(s.groups*s.parts, sum)
		s.finish(t)
	}
}

// plan lays out the sums and the tasks.
func (s *weightSums) plan(y *node) {
	s.ys = s.newStager(s.scheme, y, s.y, s.tiles, true)
	s.spans, s.lanes, s.rowSize = s.columnSpans(s.y.channels), s.lanesOf(s.form, s.y.channels), 4*s.y.channels
	if s.form.Narrow() {
		s.rowSize = s.rowBytes(s.form, s.y.channels)
	}
	s.outs = table(len(s.tiles[0].taps), s.rowSize)
	s.divide()
	s.inPlace = s.winograd == nil && s.inOrder()
	copies := s.groups
	if s.inPlace {
		copies--
	}
	s.partials = s.shared.reserve(copies * s.groupSize())
	size := s.pointSize() / 4
	s.adders = min(mostGroups, ceilDiv(s.groups*s.points()*size, leastTask), size)
	s.addShare = func(w *worker, i int) {
		from, to := share(size, s.adders, i)
		s.add(w, from, to)
	}
}

// inOrder says whether the sums for the taps are laid out as the result is.
func (s *weightSums) inOrder() bool { return !s.form.Narrow() && !s.mirrored }

// finish makes the result of the groups' sums.
func (s *weightSums) finish(t *team) {
	t.run(s.adders, s.addShare)
	if !s.inOrder() {
		s.rearrange()
	}
}

// divide doubles the groups or the parts, whichever costs less, while that is a small share of the work.
func (s *weightSums) divide() {
	work := s.products()
	if s.depthwise {
		work *= depthwiseCost
	}
	perGroup := groupCost * s.groupSize() / 4
	perPart := partCost * s.values()
	s.groups, s.parts = 1, 1
	for tasks := 1; tasks < mostGroups && work >= 2*tasks*leastTileWork; tasks = s.groups * s.parts {
		groups, parts := min(2*s.groups, len(s.tiles)), min(2*s.parts, ceilDiv(len(s.outs), abi.RowMultiple))
		if s.mirrored {
			parts = 1 // The other gradient cannot be cut so.
		}
		if groups > s.groups && (parts == s.parts || s.groups*perGroup <= s.parts*perPart) {
			parts = s.parts
		} else {
			groups = s.groups
		}
		// A second task pays even at a high cost, since every machine has a second core.
		if cost := (groups-1)*perGroup + (parts-1)*perPart; groups*parts == tasks || cost*min(workForCost, 2*tasks) > work {
			return
		}
		s.groups, s.parts = groups, parts
	}
}

// pointSize is the bytes of a group's sums at one point.
func (s *weightSums) pointSize() int { return len(s.outs) * s.rowSize }

func (s *weightSums) groupSize() int { return roundUp(s.points()*s.pointSize(), cacheLine) }

func (s *weightSums) sumsOf(group int) unsafe.Pointer {
	if s.inPlace {
		if group == 0 {
			return s.node.data
		}
		group--
	}
	return s.shared.at(s.partials + group*s.groupSize())
}

func (s *weightSums) sum(w *worker, task int) {
	group := task / s.parts
	first, end := share(ceilDiv(len(s.outs), abi.RowMultiple), s.parts, task%s.parts)
	first, end = first*abi.RowMultiple, min(end*abi.RowMultiple, len(s.outs))
	from, to := share(len(s.tiles), s.groups, group)
	for i := from; i < to; i++ {
		s.queueTile(w, &s.tiles[i], s.xs.operand(w, s.scheme, &s.tiles[i]), group, first, end, i > from)
		w.ahead.begin(s.form)
		if i+1 < len(s.tiles) {
			w.ahead.add(s.xs.chain, s.x, s.tiles[i+1].x)
			w.ahead.add(s.ys.chain, s.y, s.tiles[i+1].y)
		}
		s.multiply(w, s.form)
	}
}

// queueTile stages the tile's y, and queues its products with the staged x for some rows of a group's sums.
func (s *weightSums) queueTile(w *worker, t *tile, x unsafe.Pointer, group, first, end int, add bool) {
	p := abi.Product{
		A: x, Rows: &t.taps[first], M: end - first, Steps: &t.pixels[0], K: len(t.pixels), StrideB: 4 * s.y.channels,
		C: s.sumsOf(group), Outs: &s.outs[first], Add: add,
	}
	if s.winograd == nil {
		p.B = s.ys.stage(w, t.y)
		s.queue(w, p)
		return
	}
	xs, ys := s.transformed(t)
	p.B = s.ys.transform(w, t.y, ys, s.winograd.a)
	for range s.points() {
		s.queue(w, p)
		p.A, p.B, p.C = unsafe.Add(p.A, xs.pointBytes()), unsafe.Add(p.B, ys.pointBytes()), unsafe.Add(p.C, s.pointSize())
	}
}

// queue adds the product for each span of the columns.
func (s *weightSums) queue(w *worker, all abi.Product) {
	for _, columns := range s.spans {
		p := all
		p.B, p.C, p.Columns = unsafe.Add(p.B, 4*columns.from), unsafe.Add(p.C, 4*columns.from), columns.n
		if s.depthwise {
			p.A = unsafe.Add(p.A, 4*columns.from)
		}
		w.queue = append(w.queue, p)
	}
}

// add sums some values of each point over the groups, and takes them from the points back to the taps.
func (s *weightSums) add(w *worker, from, to int) {
	for point := 0; point < s.points() && s.groups > 1; point++ {
		at := point*s.pointSize() + 4*from
		for group := range s.groups {
			w.fold(abi.Add, unsafe.Add(s.sumsOf(group), at))
		}
		w.emit(abi.Store, unsafe.Add(s.sumsOf(0), at))
		w.flush(s.kernels, to-from)
	}
	if s.winograd != nil {
		// A mix reads a place in all of its inputs before it writes it, so it can overwrite them.
		sums := unsafe.Add(s.sumsOf(0), 4*from)
		taps := sums
		if s.inOrder() {
			taps = s.node.at(from)
		}
		w.combine(s.kernels, s.winograd.gt, taps, s.pointSize(), sums, s.pointSize(), to-from)
	}
}

// rearrange copies the sums from their lanes and rows to the result.
func (s *weightSums) rearrange() {
	taps, word := s.kernel.pixels(), s.form.Word()
	tapRows, columns := s.weightRows()/taps, s.y.channels
	run, sums := s.kernel[3]*tapRows, s.sumsOf(0)
	for row := range s.weightRows() {
		at, stride := row*columns, 1
		if s.mirrored {
			at, stride = (taps-1-row/tapRows)*tapRows*columns+row%tapRows, tapRows
		}
		words := row/run*ceilDiv(run, word) + row%run/word
		out, in := s.node.floats()[at:], unsafe.Slice((*float32)(unsafe.Add(sums, words*s.rowSize)), s.rowSize/4)[row%run%word:]
		for j, lane := range s.lanes {
			out[j*stride] = in[lane]
		}
	}
}
