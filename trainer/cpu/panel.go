package cpu

import (
	"unsafe"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A panel is the weights for one kernel call, packed as its right operand.
type panel struct {
	// The weight in row k and column j is at rows[k] + columns[j] in the
	// weights' node. A word's worth of rows make a row of words.
	rows, columns []int
	consecutive   bool // whether the columns are neighbours there
	words         int  // the rows of words
	packed        int  // the offset among the packed weights
	stride        int  // bytes in a packed row

	left, out int // byte offsets in a pixel of the operand and of the result
	part      int // going to x: the entry of layout.taps that out counts from or, if phased, the phase
}

// bytes is the packed size. Under Winograd's algorithm that is at one point, and the points follow each other.
func (p *panel) bytes() int { return p.words * p.stride }

// absent stands for a row of zeros that completes the last word of a run.
const absent = -1 << 62

// weightRuns lists where the weights of y's channel 0 are, in runs that are
// consecutive in a tile of x: single taps if depthwise, else the taps along the
// width with their channels.
func (c *convolution) weightRuns() (runs [][]int) {
	c.kernel.each(func(t extent) {
		at := c.tapAt(t)
		if c.depthwise {
			runs = append(runs, []int{at})
			return
		}
		if t[3] == 0 {
			runs = append(runs, nil)
		}
		for channel := range c.x.channels {
			runs[len(runs)-1] = append(runs[len(runs)-1], at+channel*c.weights.strides[3])
		}
	})
	return runs
}

// tapAt is where a tap's first weight is.
func (c *convolution) tapAt(t extent) int {
	s := c.weights.strides
	return c.weights.offset + t[1]*s[0] + t[2]*s[1] + t[3]*s[2]
}

// yChannels lists how far each channel's weights are from those of channel 0.
func (c *convolution) yChannels() []int { return channels(c.y.channels, c.weights.strides[4]) }

func channels(n, stride int) []int {
	offsets := make([]int, n)
	for i := range offsets {
		offsets[i] = i * stride
	}
	return offsets
}

func (c *convolver) inWords(run []int) []int {
	for len(run)%c.form.Word() != 0 {
		run = append(run, absent)
	}
	return run
}

// outputPanels have a row for each tap and channel of x, and a column for each channel of y.
func (c *convolver) outputPanels() []panel {
	var rows []int
	for _, run := range c.inner.weightRuns() {
		rows = append(rows, c.inWords(run)...)
	}
	return c.cut(rows, c.yChannels(), 0)
}

// inputPanels have a row for each channel of y, and a column for each tap and channel of x.
func (c *convolver) inputPanels() (panels []panel) {
	if c.phased() {
		return c.phasePanels()
	}
	channels := c.inWords(c.yChannels())
	for i, run := range c.inner.weightRuns() {
		panels = append(panels, c.cut(channels, run, i*len(run))...)
	}
	return panels
}

// phasePanels have a row for each tap of a phase and, unless depthwise, each channel of y. They have a column for each channel of x.
func (c *convolver) phasePanels() (panels []panel) {
	strides := c.weights.strides
	summed, columns := c.inWords(c.yChannels()), channels(c.x.channels, strides[3])
	if c.depthwise {
		summed, columns = []int{0}, c.yChannels()
	}
	c.stride.each(func(remainder extent) {
		var rows []int
		c.tapsOf(remainder, func(t, _ extent) {
			for _, row := range summed {
				if row != absent {
					row += c.tapAt(t)
				}
				rows = append(rows, row)
			}
		})
		if rows != nil {
			panels = append(panels, c.cut(rows, columns, c.stride.index(remainder))...)
		}
	})
	return panels
}

// cut makes panels of the columns.
func (c *convolver) cut(rows, columns []int, part int) (panels []panel) {
	for _, s := range c.columnSpans(len(columns)) {
		p := panel{
			rows: rows, columns: columns[s.from : s.from+s.n], consecutive: true, words: len(rows) / c.form.Word(),
			stride: c.rowBytes(c.form, s.n), out: 4 * s.from, part: part,
		}
		for j, column := range p.columns {
			p.consecutive = p.consecutive && column == p.columns[0]+j
		}
		if c.depthwise {
			p.left = p.out
		}
		p.packed = c.packed.reserve(c.points() * p.bytes())
		panels = append(panels, p)
	}
	return panels
}

const (
	// packedAtOnce is the most bytes of one tap that are packed before they are transformed.
	packedAtOnce = 4 << 10
	// leastPacked is the fewest bytes that are worth handing to another thread.
	leastPacked = 16 << 10
)

// packShare packs part i of n nearly equal parts of the packed weights.
func (c *convolver) packShare(w *worker, n, i int) {
	from, to := share(c.packed.size, n, i)
	for j := range c.panels {
		p := &c.panels[j]
		word := func(at int) int { return min(max(0, at-p.packed)/c.points()/p.stride, p.words) }
		c.pack(w, p, word(from), word(to))
	}
}

// pack puts some of the panel's rows of words into place.
func (c *convolver) pack(w *worker, p *panel, first, end int) {
	f := c.winograd
	if f == nil {
		c.packWords(c.packed.at(p.packed+first*p.stride), p, first, end, 0)
		return
	}
	taps := c.scratch.at(w.scratch + c.taps)
	for from, most := first, packedAtOnce/p.stride; from < end; from += most {
		to := min(from+most, end)
		for i := range f.taps {
			tap := i
			if c.direction == toInput {
				tap = f.taps - 1 - i
			}
			c.packWords(unsafe.Add(taps, i*packedAtOnce), p, from, to, tap*c.stride[f.axis]*c.weights.strides[f.axis-1])
		}
		w.combine(c.kernels, f.g, c.packed.at(p.packed+from*p.stride), p.bytes(), taps, packedAtOnce, (to-from)*p.stride/4)
	}
}

// packWords copies some of the panel's rows of words, from so much further on in the weights.
func (c *convolver) packWords(dst unsafe.Pointer, p *panel, from, to, shift int) {
	weights, word := c.lead.inputs[1], c.form.Word()
	for k := from; k < to; k++ {
		row := unsafe.Slice((*uint32)(unsafe.Add(dst, (k-from)*p.stride)), p.stride/4)
		switch {
		case c.form.Narrow():
			c.packFolded(row, p.rows[k*word:][:word], p.columns, shift)
		case c.form == abi.Paired:
			packHalves(row, values[uint16](weights), p.rows[2*k], p.rows[2*k+1], p.columns)
		case width(weights.dtype) == 2:
			packHalves(row, values[uint16](weights), absent, p.rows[k], p.columns)
		case p.consecutive:
			copy(row[:len(p.columns)], values[uint32](weights)[shift+p.rows[k]+p.columns[0]:])
		default:
			src, at := values[uint32](weights), shift+p.rows[k]
			for j, column := range p.columns {
				row[j] = src[at+column]
			}
		}
	}
}

// packFolded interleaves the rows of one word.
func (c *convolver) packFolded(row []uint32, rows, columns []int, shift int) {
	clear(row)
	weights := c.lead.inputs[1]
	halves := width(weights.dtype) == 2
	for i, at := range rows {
		switch {
		case at == absent:
		case halves:
			for j, column := range columns {
				row[c.lanes[j]+i] = uint32(values[uint16](weights)[shift+at+column]) << 16
			}
		default:
			src := values[uint32](weights)
			for j, column := range columns {
				row[c.lanes[j]+i] = src[shift+at+column]
			}
		}
	}
}

// lanesOf lists where a kernel's row has each column.
func (fr *frame) lanesOf(form abi.Form, columns int) []int {
	lanes := seq.UpTo(columns)
	for j := 0; j < columns && form.Narrow(); j++ {
		lanes[j] = form.Lane(j, fr.kernels.Lanes)
	}
	return lanes
}

// packHalves makes words of the bfloat16 values in two rows. With no low row, that widens the high one to float32.
func packHalves(row []uint32, src []uint16, low, high int, columns []int) {
	row = row[:len(columns)]
	switch {
	case low == absent:
		for j, column := range columns {
			row[j] = uint32(src[high+column]) << 16
		}
	case high == absent:
		for j, column := range columns {
			row[j] = uint32(src[low+column])
		}
	default:
		for j, column := range columns {
			row[j] = uint32(src[low+column]) | uint32(src[high+column])<<16
		}
	}
}
