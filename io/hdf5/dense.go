package hdf5

import "math/bits"

// A group of the 1.8 format that has over eight members keeps their links in a
// fractal heap, and the heap's ids for them in a version 2 B-tree.

// denseLinks reads such a group.
func (w *walk) denseLinks(heapAddress, treeAddress int64) (links []link, err error) {
	heap, err := w.fractalHeap(heapAddress)
	if err != nil {
		return nil, err
	}
	err = w.records(treeAddress, func(record *cursor) error {
		record.skip(4) // the hash of the name
		found, err := parseLink(heap.object(record))
		links = append(links, found...)
		return err
	})
	return links, err
}

// A fractalHeap is rows of blocks, whose size doubles from the third row on.
// Blocks above a limit are tables of further blocks.
type fractalHeap struct {
	*walk
	root                     int64
	rows, width              int // the root has no rows if it holds objects itself
	firstSize, largestDirect int
	offsetBytes, lengthBytes int
}

// bytesFor is the width of a field that holds numbers up to n.
func bytesFor(n int) int { return (bits.Len(uint(n)) + 7) / 8 }

func (w *walk) fractalHeap(address int64) (*fractalHeap, error) {
	c := w.read(address, 22+12*w.lengthSize+3*w.addressSize)
	c.expect("FRHP")
	c.skip(3)
	filters := c.int(2)
	c.skip(1)
	largestObject := c.int(4)
	c.skip(10*w.lengthSize + 2*w.addressSize)
	h := &fractalHeap{walk: w, width: c.int(2), firstSize: c.length(), largestDirect: c.length()}
	h.offsetBytes, h.lengthBytes = (c.int(2)+7)/8, min(bytesFor(h.largestDirect-1), bytesFor(largestObject))
	c.skip(2)
	h.root, h.rows = c.address(), c.int(2)
	const largestBlock = 1 << 30
	switch {
	case c.err != nil:
		return nil, c.err
	case filters != 0:
		return nil, unsupported("a compressed group")
	case h.width < 1 || h.firstSize < 1 || h.firstSize > h.largestDirect || h.largestDirect > largestBlock || h.offsetBytes > 5:
		return nil, corrupt("a group's heap has no valid sizes")
	}
	return h, nil
}

// object reads the object that a heap id points to.
func (h *fractalHeap) object(id *cursor) *cursor {
	if kind := id.int(1); kind != 0 {
		return &cursor{file: h.File, err: unsupported("a link with a very long name")}
	}
	offset, length := id.int(h.offsetBytes), id.int(h.lengthBytes)
	block, isTable := h.root, h.rows > 0
	for isTable && id.err == nil {
		row, size := 0, h.firstSize
		for ; offset >= size*h.width; row++ {
			if offset -= size * h.width; row > 0 {
				size *= 2
			}
		}
		entry := 5 + h.offsetBytes + (1+row*h.width+offset/size)*h.addressSize
		c := h.read(block+int64(entry), h.addressSize)
		block, offset, isTable, id.err = c.address(), offset%size, size > h.largestDirect, c.err
	}
	if id.err != nil {
		return id
	}
	return h.read(block+int64(offset), length)
}

// records calls visit with each record of a version 2 B-tree, in no order.
func (w *walk) records(address int64, visit func(*cursor) error) error {
	const overhead, deepest = 10, 8 // a node's signature, version, type and checksum
	c := w.read(address, 18+w.addressSize)
	c.expect("BTHD")
	c.skip(2)
	nodeSize, recordSize, depth := c.int(4), c.int(2), c.int(2)
	c.skip(2)
	root, count := c.address(), c.int(2)
	if c.err != nil || count == 0 {
		return c.err
	}
	if recordSize == 0 || nodeSize <= overhead || depth > deepest {
		return corrupt("a group's B-tree has no valid sizes")
	}
	// A pointer has its child's address, its count of records and, above the leaves' parents, that of its whole subtree.
	most := (nodeSize - overhead) / recordSize
	countBytes, totalBytes := bytesFor(most), []int{0, 0}
	for level := 1; level < depth; level++ {
		pointer := w.addressSize + countBytes + totalBytes[level]
		own := (nodeSize - overhead - pointer) / (recordSize + pointer)
		most = (own+1)*most + own
		totalBytes = append(totalBytes, bytesFor(most))
	}
	var node func(address int64, count, level int) error
	node = func(address int64, count, level int) error {
		c := w.readUpTo(address, nodeSize)
		c.expect([]string{"BTLF", "BTIN"}[min(level, 1)])
		c.skip(2)
		for i := 0; i < count && c.err == nil; i++ {
			if record := c.bytes(recordSize); c.err == nil {
				c.err = visit(&cursor{file: w.File, data: record})
			}
		}
		for i := 0; level > 0 && i <= count && c.err == nil; i++ {
			child, records := c.address(), c.int(countBytes)
			if c.skip(totalBytes[level]); c.err == nil {
				c.err = node(child, records, level-1)
			}
		}
		return c.err
	}
	return node(root, count, depth)
}
