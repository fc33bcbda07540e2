package hdf5

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/io/array"
)

// blockBytes is about how much is handed over at once: little enough to stay in the processor's cache.
const blockBytes = 512 << 10

// A dataset is an array with what is needed to find its elements.
type dataset struct {
	array.Array
	file    *File
	fill    []byte // the value of an element that was never written; nil for zero
	filters []int

	// The elements are in compact, or at address, or in chunks whose B-tree is at address.
	compact []byte
	address int64
	chunk   []int
}

func (d *dataset) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", d.Name, err)
}

func (d *dataset) parse(address int64) error {
	messages, err := d.file.newWalk().messages(address)
	if err != nil {
		return err
	}
	parsers := map[int]func(*cursor) error{
		dataspaceMessage: d.parseShape, datatypeMessage: d.parseType, fillValueMessage: d.parseFill,
		filtersMessage: d.parseFilters, layoutMessage: d.parseLayout,
		externalMessage: func(*cursor) error { return unsupported("storage in other files") },
	}
	for _, m := range messages {
		parse, ok := parsers[m.kind]
		if !ok {
			continue
		}
		if m.shared {
			return unsupported("a committed datatype or another shared message")
		}
		delete(parsers, m.kind)
		if err := parse(m.cursor); err != nil {
			return err
		}
	}
	if d.Type.Size == 0 || parsers[dataspaceMessage] != nil || d.fill != nil && len(d.fill) != d.Type.Size {
		return corrupt("its header lacks a valid shape, type or fill value")
	}
	if err := d.CheckSize(d.file.size); err != nil {
		return err
	}
	return d.checkStorage()
}

func (d *dataset) parseShape(c *cursor) error {
	const null = 2
	version, rank := c.int(1), c.int(1)
	c.skip(1)
	if version == 1 {
		c.skip(5)
	} else if c.int(1) == null {
		d.Shape = []int{0}
	}
	for range rank {
		d.Shape = append(d.Shape, c.length())
	}
	if slices.Contains(d.Shape, undefined) {
		return corrupt("its shape is impossible")
	}
	return c.err
}

func (d *dataset) parseType(c *cursor) (err error) {
	var references bool
	if d.Type, references, err = parseDatatype(c); references {
		d.Text = (&stringHeap{d.file.newWalk(), map[int64]map[int]string{}}).text
	}
	return err
}

func (d *dataset) parseFill(c *cursor) error {
	var defined bool
	if version := c.int(1); version < 3 {
		c.skip(2)
		defined = c.int(1) != 0
	} else {
		defined = c.int(1)&(1<<5) != 0
	}
	if defined {
		d.fill = append([]byte(nil), c.bytes(c.int(4))...)
	}
	return c.err
}

// chunkIndexes names the indexes of the newer format, by their number.
var chunkIndexes = map[int]string{1: "single-chunk", 2: "implicit", 3: "fixed array", 4: "extensible array", 5: "version 2 B-tree"}

func (d *dataset) parseLayout(c *cursor) error {
	const compact, contiguous, chunked = 0, 1, 2
	switch version, class := c.int(1), c.int(1); {
	case version < 3:
		return unsupported("data layout version %d", version)
	case class == compact:
		d.compact = c.bytes(c.int(2))
	case class == contiguous:
		d.address = c.address()
	case class == chunked && version == 3:
		// The last axis is the bytes of an element.
		rank := c.int(1) - 1
		d.address, d.chunk = c.address(), []int{}
		for range rank {
			d.chunk = append(d.chunk, c.int(4))
		}
	case class == chunked:
		c.skip(1)
		c.skip(c.int(1) * c.int(1))
		return unsupported("the %s chunk index of libver='latest'", chunkIndexes[c.int(1)])
	default:
		return unsupported("a virtual dataset")
	}
	return c.err
}

// checkStorage compares the layout with the shape, and picks the way to read it.
func (d *dataset) checkStorage() error {
	size := array.Len(d.Shape) * d.Type.Size
	d.Blocks = d.plainBlocks
	switch {
	case size == 0:
		d.Blocks = func(context.Context, int, func([]byte) error) error { return nil }
	case d.chunk != nil:
		chunks, err := newChunks(d)
		d.Blocks = chunks.blocks
		return err
	case d.compact != nil && len(d.compact) != size:
		return corrupt("it holds %d bytes for a shape that needs %d", len(d.compact), size)
	case d.compact == nil && d.address != undefined:
		return d.file.holds(d.address, int64(size))
	case d.compact == nil:
		return d.checkWritten(0)
	}
	return nil
}

// checkWritten refuses a large array that is mostly fill values, given the bytes that are stored.
func (d *dataset) checkWritten(stored int) error {
	const harmless = 64 << 20
	if unwritten := array.Len(d.Shape)*d.Type.Size - stored; unwritten > max(stored, harmless) {
		return fmt.Errorf("most of its shape %s was never written; the file is corrupt, or its writer did not finish", array.FormatShape(d.Shape))
	}
	return nil
}

func (d *dataset) plainBlocks(ctx context.Context, _ int, use func([]byte) error) error {
	if d.compact != nil {
		return use(d.compact)
	}
	rowBytes := d.RowLen() * d.Type.Size
	step := min(max(blockBytes/rowBytes, 1), d.Rows())
	buffer := make([]byte, step*rowBytes)
	for first := 0; first < d.Rows(); first += step {
		block := buffer[:min(step, d.Rows()-first)*rowBytes]
		if d.address == undefined {
			d.setUnwritten(block)
		} else if err := d.file.readAt(block, d.address+int64(first*rowBytes)); err != nil {
			return d.named(err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := use(block); err != nil {
			return err
		}
	}
	return nil
}

func (d *dataset) setUnwritten(elements []byte) {
	if d.fill == nil {
		clear(elements)
		return
	}
	for n := copy(elements, d.fill); n < len(elements); {
		n += copy(elements[n:], elements[:n])
	}
}
