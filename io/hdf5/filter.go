package hdf5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/dcid/dcid/internal/inflate"
)

// The registered numbers of the filters.
const (
	gzipFilter     = 1
	shuffleFilter  = 2
	fletcherFilter = 3
	lzfFilter      = 32000

	firstNamedFilter = 256
	maxFilters       = 32
)

func (d *dataset) parseFilters(c *cursor) error {
	version, count := c.int(1), c.int(1)
	if count > maxFilters {
		return corrupt("it has %d filters", count)
	}
	if version == 1 {
		c.skip(6)
	}
	for range count {
		id, nameLength := c.int(2), 0
		if version == 1 || id >= firstNamedFilter {
			nameLength = c.int(2)
		}
		c.skip(2)
		values := c.int(2)
		name := bytes.TrimRight(c.bytes(nameLength), "\x00")
		if version == 1 {
			values += values % 2
		}
		c.skip(4 * values)
		if c.err == nil && !slices.Contains([]int{gzipFilter, shuffleFilter, fletcherFilter, lzfFilter}, id) {
			return unsupported("the filter %q (number %d)", name, id)
		}
		d.filters = append(d.filters, id)
	}
	return c.err
}

// An unpacker reads chunks and undoes their filters, in two buffers that it reuses.
type unpacker struct {
	*dataset
	data, spare []byte
}

// unpack gives a chunk's size bytes, which are valid until the next call.
func (u *unpacker) unpack(at location, size int) ([]byte, error) {
	u.data = slices.Grow(u.data[:0], at.size+inflate.Padding)[:at.size]
	if err := u.file.readAt(u.data, at.address); err != nil {
		return nil, err
	}
	for i, filter := range slices.Backward(u.filters) {
		if at.skipped>>i&1 != 0 {
			continue
		}
		if err := u.undo(filter, size+4*len(u.filters)); err != nil {
			return nil, corrupt("the chunk at byte %d: %v", at.address, err)
		}
	}
	if len(u.data) != size {
		return nil, corrupt("the chunk at byte %d holds %d bytes, not %d", at.address, len(u.data), size)
	}
	return u.data, nil
}

// undo undoes one filter, whose input was at most room bytes.
func (u *unpacker) undo(filter, room int) (err error) {
	if filter == fletcherFilter {
		n := len(u.data) - 4
		if n < 0 || fletcher32(u.data[:n]) != binary.LittleEndian.Uint32(u.data[n:]) {
			return errors.New("it fails its fletcher32 checksum")
		}
		u.data = u.data[:n]
		return nil
	}
	n := len(u.data)
	out := slices.Grow(u.spare[:0], max(room, n))
	switch filter {
	case shuffleFilter:
		unshuffle(out[:n], u.data, u.Type.Size)
	case gzipFilter:
		n, err = inflate.Zlib(out[:room], u.data)
	case lzfFilter:
		n, err = unLZF(out[:room], u.data)
	}
	u.data, u.spare = out[:n], u.data
	return err
}

// unshuffle interleaves the planes that hold each element's first byte, second byte and so on.
func unshuffle(dst, src []byte, size int) {
	count := len(src) / size
	for plane := range size {
		for i, b := range src[plane*count:][:count] {
			dst[i*size+plane] = b
		}
	}
	copy(dst[count*size:], src[count*size:])
}

// fletcher32 sums big-endian words with end-around carry.
func fletcher32(data []byte) uint32 {
	fold := func(sum uint64) uint64 {
		if sum == 0 {
			return 0
		}
		return (sum-1)%0xffff + 1
	}
	var low, high uint64
	for part := range slices.Chunk(data, 1<<16) {
		for ; len(part) >= 2; part = part[2:] {
			low += uint64(binary.BigEndian.Uint16(part))
			high += low
		}
		if len(part) == 1 {
			low += uint64(part[0]) << 8
			high += low
		}
		low, high = fold(low), fold(high)
	}
	return uint32(high<<16 | low)
}

// unLZF decodes Marc Lehmann's LZF. A control byte's top three bits are 0 for
// a run of literals, and otherwise the length of a copy from earlier output.
func unLZF(dst, src []byte) (int, error) {
	out := 0
	for in := 0; in < len(src); {
		length, low := int(src[in]>>5), int(src[in]&31)
		in++
		if length == 0 {
			if n := low + 1; n > len(src)-in || n > len(dst)-out {
				return 0, inflate.ErrCorrupt
			}
			out += copy(dst[out:], src[in:][:low+1])
			in += low + 1
			continue
		}
		if length == 7 && in < len(src) {
			length += int(src[in])
			in++
		}
		if in == len(src) {
			return 0, inflate.ErrCutShort
		}
		from, stop := out-low<<8-int(src[in])-1, out+length+2
		in++
		if from < 0 || stop > len(dst) {
			return 0, inflate.ErrCorrupt
		}
		for out < stop {
			out += copy(dst[out:stop], dst[from:out])
		}
	}
	return out, nil
}
