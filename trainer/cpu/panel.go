package cpu

import (
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A panel is the weights for one kernel call, packed as its right operand.
type panel struct {
	// The weight in row k and column j is at rows[k] + columns[j] in the
	// weights' node. In the paired form two rows make a row of words.
	rows, columns []int
	consecutive   bool // whether the columns are neighbours there
	words         int  // the rows of words
	packed        int  // the offset among the packed weights
	stride        int  // bytes in a packed row

	left, out int // byte offsets in a pixel of the operand and of the result
	part      int // going to x: the entry of layout.taps that out counts from or, if depthwise, the phase
}

// absent stands for the row of zeros that completes an odd run of paired rows.
const absent = -1 << 62

// weightRuns lists where the weights of y's channel 0 are, in runs that are
// consecutive in a tile of x: single taps if depthwise, else the taps along the
// width with their channels.
func (c *convolution) weightRuns() (runs [][]int) {
	s := c.weights.strides
	c.kernel.each(func(t extent) {
		at := c.weights.offset + t[1]*s[0] + t[2]*s[1] + t[3]*s[2]
		if c.depthwise {
			runs = append(runs, []int{at})
			return
		}
		if t[3] == 0 {
			runs = append(runs, nil)
		}
		for channel := range c.x.channels {
			runs[len(runs)-1] = append(runs[len(runs)-1], at+channel*s[3])
		}
	})
	return runs
}

// yChannels lists how far each channel's weights are from those of channel 0.
func (c *convolution) yChannels() []int {
	offsets := make([]int, c.y.channels)
	for i := range offsets {
		offsets[i] = i * c.weights.strides[4]
	}
	return offsets
}

func (c *convolver) inWords(run []int) []int {
	if c.form == abi.Paired && len(run)%2 == 1 {
		return append(run, absent)
	}
	return run
}

// outputPanels have a row for each tap and channel of x, and a column for each channel of y.
func (c *convolver) outputPanels() []panel {
	var rows []int
	for _, run := range c.weightRuns() {
		rows = append(rows, c.inWords(run)...)
	}
	return c.cut(rows, c.yChannels(), 0)
}

// inputPanels have a row for each channel of y, and a column for each tap and channel of x.
func (c *convolver) inputPanels() (panels []panel) {
	if c.depthwise {
		return c.phasePanels()
	}
	channels := c.inWords(c.yChannels())
	for i, run := range c.weightRuns() {
		panels = append(panels, c.cut(channels, run, i*len(run))...)
	}
	return panels
}

// phasePanels have a row for each tap of a phase, and a column for each channel.
func (c *convolver) phasePanels() (panels []panel) {
	taps := c.weightRuns()
	c.stride.each(func(remainder extent) {
		var rows []int
		c.tapsOf(remainder, func(t, _ extent) { rows = append(rows, taps[c.kernel.index(t)]...) })
		if rows != nil {
			panels = append(panels, c.cut(rows, c.yChannels(), c.stride.index(remainder))...)
		}
	})
	return panels
}

// cut makes panels of the columns.
func (c *convolver) cut(rows, columns []int, part int) (panels []panel) {
	for _, s := range c.columnSpans(len(columns)) {
		p := panel{
			rows: rows, columns: columns[s.from : s.from+s.n], consecutive: true, words: len(rows),
			stride: 4 * roundUp(s.n, c.kernels.Lanes), out: 4 * s.from, part: part,
		}
		for j, column := range p.columns {
			p.consecutive = p.consecutive && column == p.columns[0]+j
		}
		if c.form == abi.Paired {
			p.words /= 2
		}
		if c.depthwise {
			p.left = p.out
		}
		p.packed = c.packed.reserve(p.words * p.stride)
		panels = append(panels, p)
	}
	return panels
}

// pack copies the panel's weights into place.
func (c *convolver) pack(p *panel) {
	weights := c.lead.inputs[1]
	for k := range p.words {
		row := unsafe.Slice((*uint32)(c.packed.at(p.packed+k*p.stride)), len(p.columns))
		switch {
		case c.form == abi.Paired:
			packHalves(row, values[uint16](weights), p.rows[2*k], p.rows[2*k+1], p.columns)
		case width(weights.dtype) == 2:
			packHalves(row, values[uint16](weights), absent, p.rows[k], p.columns)
		case p.consecutive:
			copy(row, values[uint32](weights)[p.rows[k]+p.columns[0]:])
		default:
			src, at := values[uint32](weights), p.rows[k]
			for j, column := range p.columns {
				row[j] = src[at+column]
			}
		}
	}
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
