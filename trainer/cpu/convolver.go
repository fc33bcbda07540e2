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
	*convolution
	form    abi.Form
	tiles   []tile
	panels  []panel
	operand *stager
	results *chain
	out     int     // the offset of the result's tile in the scratch memory
	yPixels []int32 // the offsets in a tile of y
	yWords  []int32 // the offsets in a pixel of y
}

func newConvolver(fr *frame) func(*team) {
	c := &convolver{frame: fr, convolution: fr.lead.conv, form: fr.form()}
	store, xWidth, yWidth := abi.Store, 4, 4
	if c.form == abi.Paired && c.direction == toOutput {
		store, xWidth = abi.StoreHalf, 2
	} else if c.form == abi.Paired {
		store, yWidth = abi.StoreHalf, 2
	}
	c.tiles = c.convolution.tiles(xWidth, false)
	xPixels, yPixels := largest(c.tiles)
	c.yPixels = table(yPixels, c.y.channels*yWidth)
	if c.direction == toOutput {
		c.operand = fr.newStager(fr.lead.inputs[0], c.x, xPixels, store)
		c.out = fr.private.reserve(yPixels * c.y.channels * 4)
		c.panels = c.outputPanels()
		fr.direct = fr.stored(fr.lead) && width(fr.lead.dtype) == 4 && !fr.outgrowsCache() && !slices.ContainsFunc(c.tiles, c.inPieces)
	} else {
		c.operand = fr.newStager(fr.lead.inputs[0], c.y, yPixels, store)
		c.out = fr.private.reserve(xPixels * c.x.channels * 4)
		c.yWords = table(ceilDiv(c.y.channels*yWidth, 4), 4)
		c.panels = c.inputPanels()
	}
	groups := min(len(c.tiles), mostGroups)
	c.results = fr.resultChain(groups)
	packers := min(len(c.panels), ceilDiv(c.weightRows()*c.y.channels, leastTask))
	pack := func(_ *worker, i int) {
		from, to := share(len(c.panels), packers, i)
		for p := from; p < to; p++ {
			c.pack(&c.panels[p])
		}
	}
	group := c.group
	return func(t *team) {
		c.operand.prepare()
		c.results.prepare()
		if fr.repack() {
			t.run(packers, pack)
		}
		t.run(groups, group)
		c.results.finish(t.leader())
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
		t := &c.tiles[i]
		tensor, held := c.y, t.y
		if c.direction == toInput {
			tensor, held = c.x, t.x
		}
		operand := c.operand.stage(w, c.staged(t))
		result := c.scratch.bytes(w.scratch+c.out, held.size.pixels()*tensor.channels*4)
		switch {
		case c.direct:
			c.gather(w, t, operand, unsafe.Add(c.lead.data, 4*c.y.index(t.y.from)*c.y.channels))
		case c.direction == toOutput:
			c.gather(w, t, operand, start(result))
		case c.depthwise:
			c.gatherPhases(w, t, operand, result)
		default:
			c.scatter(w, t, operand, result)
		}
		c.lookAhead(w, i, tensor)
		c.multiply(w, c.form)
		if !c.direct || len(c.riders) > 0 {
			t.result.runs(tensor, held, func(at, inTile, n int) { c.results.run(w, group, at, n, c.out+4*inTile) })
		}
	}
}

// staged is the tile's box of the operand.
func (c *convolver) staged(t *tile) box {
	if c.direction == toInput {
		return t.y
	}
	return t.x
}

// lookAhead lists the memory that is needed after tile i's products: where
// results go next, and the next tile's operand.
func (c *convolver) lookAhead(w *worker, i int, results grid) {
	w.ahead.begin(c.form)
	written := i
	if c.direct {
		written++ // These products write tile i's results themselves.
	}
	if written < len(c.tiles) {
		w.ahead.add(c.results, results, c.tiles[written].result)
	}
	if i+1 < len(c.tiles) {
		w.ahead.add(c.operand.chain, c.operand.tensor, c.staged(&c.tiles[i+1]))
	}
}

// queue adds the product of a panel, given the rest of it.
func (c *convolver) queue(w *worker, p *panel, product abi.Product) {
	product.A, product.C = unsafe.Add(product.A, p.left), unsafe.Add(product.C, p.out)
	product.B, product.StrideB, product.K, product.Columns = c.packed.at(p.packed), p.stride, p.words, len(p.columns)
	w.queue = append(w.queue, product)
}

// gather sums, for each pixel of y, over its taps in x.
func (c *convolver) gather(w *worker, t *tile, x, y unsafe.Pointer) {
	for i := range c.panels {
		c.queue(w, &c.panels[i], abi.Product{A: x, Rows: &t.pixels[0], M: len(t.pixels), Steps: &t.taps[0], C: y, Outs: &c.yPixels[0]})
	}
}

// scatter adds each pixel of y to its taps in x. Unlike a convolution of the
// dilated y, that multiplies no zeros.
func (c *convolver) scatter(w *worker, t *tile, y unsafe.Pointer, x []byte) {
	clear(x)
	if len(t.pixels) == 0 {
		return
	}
	for i := range c.panels {
		p := &c.panels[i]
		c.queue(w, p, abi.Product{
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
			c.queue(w, p, abi.Product{A: y, Rows: &ph.lasts[0], M: len(ph.pixels), Steps: &ph.taps[0], C: start(x), Outs: &ph.pixels[0]})
		}
	}
}
