package cpu

import (
	"slices"
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A convolver computes y from x, or x from y, a tile at a time: it stages the
// operand, multiplies it by the packed weights, and runs the step's riders on the result.
type convolver struct {
	*frame
	*scheme
	tiles   []tile
	panels  []panel
	stager  *stager
	results *chain
	joint   *weightSums // nil unless the step has sums
	// The offsets in the scratch memory of the result's tile, of its values at Winograd's points, and of taps to transform.
	out, outPoints, taps int
	yPixels              []int32 // the offsets in a tile of y
	yWords               []int32 // the offsets in a pixel of y
	lanes                []int   // of the columns
}

func newConvolver(fr *frame) func(*team) {
	c := &convolver{frame: fr, scheme: fr.chooseScheme()}
	c.tiles = c.scheme.tiles()
	c.stager = fr.newStager(c.scheme, fr.lead.inputs[0], c.operand(), c.tiles, false)
	c.out, c.outPoints = fr.reserveSide(c.scheme, c.tiles, true, 4*c.result().channels)
	c.taps, c.lanes = fr.private.reserve(abi.MostMixed*packedAtOnce), fr.lanesOf(c.form, c.result().channels)
	pixels := 0
	for _, t := range c.tiles {
		pixels = max(pixels, len(t.pixels))
	}
	if c.direction == toOutput {
		c.yPixels, c.panels = table(pixels, 4*c.y.channels), c.outputPanels()
		fr.direct = fr.stored(fr.lead) && width(fr.lead.dtype) == 4 && !fr.outgrowsCache() && c.winograd == nil &&
			!slices.ContainsFunc(c.tiles, c.inPieces)
	} else {
		yBytes := c.y.channels * c.operandWidth()
		c.yPixels, c.yWords, c.panels = table(pixels, yBytes), table(ceilDiv(yBytes, 4), 4), c.inputPanels()
	}
	groups := min(len(c.tiles), mostGroups)
	if fr.sums != nil {
		c.joint = c.jointSums()
		groups = c.joint.groups
	}
	c.results = fr.resultChain(groups)
	packers := min(mostGroups, ceilDiv(c.packed.size, leastPacked))
	pack := func(w *worker, i int) { c.packShare(w, packers, i) }
	group := c.group
	return func(t *team) {
		c.stager.prepare()
		c.results.prepare()
		if fr.repack() {
			t.run(packers, pack)
		}
		if c.joint != nil {
			c.joint.ys.prepare()
		}
		t.run(groups, group)
		c.results.finish(t.leader())
		if c.joint != nil {
			c.joint.finish(t)
		}
	}
}

// inPieces says whether the tile's part of y is more than one run of memory.
func (c *convolver) inPieces(t tile) bool {
	pieces := 0
	t.y.runs(c.y, t.y, func(_, _, _ int) { pieces++ })
	return pieces > 1
}

func (c *convolver) group(w *worker, group int) {
	c.results.beginGroup(group)
	from, to := share(len(c.tiles), c.results.groups, group)
	for i := from; i < to; i++ {
		operand := c.stager.operand(w, c.scheme, &c.tiles[i])
		if c.winograd != nil {
			c.atPoints(w, group, i, operand)
		} else {
			c.plainly(w, group, i, operand)
		}
		if s := c.joint; s != nil {
			s.queueTile(w, &c.tiles[i], operand, group, 0, len(s.outs), i > from)
			w.ahead.begin(s.form)
			c.fetchOperand(w, i+1)
			c.multiply(w, s.form)
		}
	}
}

// plainly computes tile i.
func (c *convolver) plainly(w *worker, group, i int, operand unsafe.Pointer) {
	t := &c.tiles[i]
	_, held := c.sides(t)
	result := c.scratch.bytes(w.scratch+c.out, held.size.pixels()*c.result().channels*4)
	switch {
	case c.direct:
		c.gather(w, t, operand, unsafe.Add(c.lead.data, 4*c.y.index(t.y.from)*c.y.channels), 0)
	case c.direction == toOutput:
		c.gather(w, t, operand, start(result), 0)
	case c.phased():
		c.gatherPhases(w, t, operand, result)
	default:
		c.scatter(w, t, operand, result, 0)
	}
	c.lookAhead(w, i)
	c.multiply(w, c.form)
	if !c.direct || len(c.riders) > 0 {
		c.ride(w, group, t.result, held)
	}
}

// atPoints computes tile i by Winograd's algorithm.
func (c *convolver) atPoints(w *worker, group, i int, operands unsafe.Pointer) {
	t, f := &c.tiles[i], c.winograd
	_, held := c.sides(t)
	in, out := c.transformed(t)
	results := c.scratch.at(w.scratch + c.outPoints)
	for point := range f.points {
		operand, result := unsafe.Add(operands, point*in.pointBytes()), unsafe.Add(results, point*out.pointBytes())
		if c.direction == toOutput {
			c.gather(w, t, operand, result, point)
		} else {
			c.scatter(w, t, operand, unsafe.Slice((*byte)(result), out.pointBytes()), point)
		}
	}
	c.lookAhead(w, i)
	c.multiply(w, c.form)
	for sample := range out.samples {
		out.to(w, c.kernels, f.at, c.scratch.at(w.scratch+c.out), results, sample)
		c.ride(w, group, t.result.sample(sample), held.sample(sample))
	}
}

// ride runs the riders on a box of the result, within the one that the worker holds.
func (c *convolver) ride(w *worker, group int, b, held box) {
	b.runs(c.result(), held, func(at, inTile, n int) { c.results.run(w, group, at, n, c.out+4*inTile) })
}

// lookAhead lists the memory that is needed after tile i's products: where
// results go next, and the next tile's operand. Heavy weights matter more than those.
func (c *convolver) lookAhead(w *worker, i int) {
	w.ahead.begin(c.form)
	if w.ahead.weights = c.packed.size > heavyWeights; w.ahead.weights {
		return
	}
	written := i
	if c.direct {
		written++ // These products write tile i's results themselves.
	}
	if written < len(c.tiles) {
		w.ahead.add(c.results, c.result(), c.tiles[written].result)
	}
	if c.joint == nil {
		c.fetchOperand(w, i+1)
	} else if ys := c.joint.ys.chain; !c.results.reads(ys) {
		w.ahead.add(ys, c.y, c.tiles[i].y)
	}
}

// fetchOperand lists the sources of a tile's operand, if there is such a tile.
func (c *convolver) fetchOperand(w *worker, i int) {
	if i < len(c.tiles) {
		b, _ := c.sides(&c.tiles[i])
		w.ahead.add(c.stager.chain, c.operand(), b)
	}
}

// queue adds the product of a panel at a point, given the rest of it.
func (c *convolver) queue(w *worker, p *panel, point int, product abi.Product) {
	product.A, product.C = unsafe.Add(product.A, p.left), unsafe.Add(product.C, p.out)
	product.B, product.StrideB, product.K, product.Columns = c.packed.at(p.packed+point*p.bytes()), p.stride, p.words, len(p.columns)
	w.queue = append(w.queue, product)
}

// gather sums, for each pixel of y, over its taps in x.
func (c *convolver) gather(w *worker, t *tile, x, y unsafe.Pointer, point int) {
	for i := range c.panels {
		c.queue(w, &c.panels[i], point, abi.Product{A: x, Rows: &t.pixels[0], M: len(t.pixels), Steps: &t.taps[0], C: y, Outs: &c.yPixels[0]})
	}
}

// scatter adds each pixel of y to its taps in x. Unlike a convolution of the
// dilated y, that multiplies no zeros.
func (c *convolver) scatter(w *worker, t *tile, y unsafe.Pointer, x []byte, point int) {
	clear(x)
	if len(t.pixels) == 0 {
		return
	}
	for i := range c.panels {
		p := &c.panels[i]
		c.queue(w, p, point, abi.Product{
			A: y, Rows: &c.yPixels[0], M: len(t.pixels), Steps: &c.yWords[0],
			C: unsafe.Add(start(x), t.taps[p.part]), Outs: &t.pixels[0], Add: true,
		})
	}
}

// gatherPhases sums, for each pixel of x, over the pixels of y that reach it.
func (c *convolver) gatherPhases(w *worker, t *tile, y unsafe.Pointer, x []byte) {
	if slices.ContainsFunc(t.phases, func(ph phase) bool { return len(ph.taps) == 0 }) {
		clear(x)
	}
	for i := range c.panels {
		p := &c.panels[i]
		if ph := &t.phases[p.part]; len(ph.pixels) > 0 {
			c.queue(w, p, 0, abi.Product{A: y, Rows: &ph.lasts[0], M: len(ph.pixels), Steps: &ph.taps[0], C: start(x), Outs: &ph.pixels[0]})
		}
	}
}
