package hdf5

import (
	"encoding/binary"
	"math"
)

// undefined is the address of what has no storage, and the value of a number too large to be true.
const undefined = -1

// A cursor reads the fields of a structure in turn. After an error it gives zeros.
type cursor struct {
	file *File
	data []byte
	err  error
}

func (c *cursor) bytes(n int) []byte {
	if c.err == nil && (n < 0 || n > len(c.data)) {
		c.err = corrupt("a structure ends too soon")
	}
	if c.err != nil {
		c.data = nil
		return nil
	}
	field := c.data[:n]
	c.data = c.data[n:]
	return field
}

func (c *cursor) skip(n int) { c.bytes(n) }

// int reads an unsigned little-endian number of up to 8 bytes.
func (c *cursor) int(size int) int {
	var word [8]byte
	copy(word[:], c.bytes(size))
	if v := binary.LittleEndian.Uint64(word[:]); v <= math.MaxInt {
		return int(v)
	}
	return undefined
}

func (c *cursor) length() int { return c.int(c.file.lengthSize) }

func (c *cursor) address() int64 {
	size := c.file.addressSize
	if v := c.int(size); size == 8 || v != 1<<(8*size)-1 {
		return int64(v)
	}
	return undefined
}

// expect reads a structure's signature.
func (c *cursor) expect(signature string) {
	if got := c.bytes(len(signature)); c.err == nil && string(got) != signature {
		c.err = corrupt("found %q where a %s block should be", got, signature)
	}
}

// A walk reads linked structures. They do not overlap in a sound file, so a
// walk that reads much more than the file holds is caught in a loop.
type walk struct {
	*File
	budget int64
}

func (f *File) newWalk() *walk {
	const most = 256 << 20 // enough for some millions of chunks
	return &walk{f, min(4*f.size+1<<16, most)}
}

// read gives a cursor over n bytes at an address.
func (w *walk) read(address int64, n int) *cursor {
	c := &cursor{file: w.File, err: w.holds(address, int64(n))}
	if w.budget -= max(int64(n), 32); c.err == nil && w.budget < 0 {
		c.err = corrupt("its index loops, or is over the limit of 256 MiB")
	}
	if c.err == nil {
		c.data = make([]byte, n)
		c.err = w.readAt(c.data, address)
	}
	return c
}

// readUpTo is read for a structure that is at most n bytes long.
func (w *walk) readUpTo(address int64, n int) *cursor {
	return w.read(address, int(max(min(int64(n), w.size-address), 0)))
}
