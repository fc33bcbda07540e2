package hdf5

import (
	"slices"

	"github.com/dcid/dcid/io/array"
)

// A piece says where the bytes that one chunk holds of a row go in that row.
type piece struct {
	start int // in the row, of the piece's first element
	*runs
}

// runs are the stretches that are unbroken both in a piece and in the row. All
// pieces but those that stick out past the array's edge have the same.
type runs struct {
	length   int
	from, to []int32 // offsets from the piece's start, in the chunk and in the row
}

// pieces lays out each column of chunks.
func (c *chunks) pieces() []piece {
	shape, chunk := c.Shape[1:], c.chunk[1:]
	pieces, known := make([]piece, c.columns), map[string]*runs{}
	inside := make([]int, len(shape))
	for column := range pieces {
		stride, rest := c.Type.Size, column
		for i := range slices.Backward(shape) {
			offset := rest % c.grid[i+1] * chunk[i]
			inside[i] = min(chunk[i], shape[i]-offset)
			pieces[column].start += offset * stride
			stride, rest = stride*shape[i], rest/c.grid[i+1]
		}
		key := array.FormatShape(inside)
		if known[key] == nil {
			known[key] = newRuns(inside, chunk, shape, c.Type.Size)
		}
		pieces[column].runs = known[key]
	}
	return pieces
}

// newRuns builds the runs of the part of a chunk that is inside the array, from the last axis up.
func newRuns(inside, chunk, shape []int, size int) *runs {
	r := &runs{size, []int32{0}, []int32{0}}
	fromStride, toStride := size, size
	for i := range slices.Backward(shape) {
		if r.length == fromStride && fromStride == toStride {
			r.length *= inside[i]
		} else {
			for at := range len(r.from) * (inside[i] - 1) {
				r.from = append(r.from, r.from[at]+int32(fromStride))
				r.to = append(r.to, r.to[at]+int32(toStride))
			}
		}
		fromStride, toStride = fromStride*chunk[i], toStride*shape[i]
	}
	return r
}

// scatter copies the piece into each of the rows, from pieces that follow each other in src.
func (p piece) scatter(rows []byte, rowBytes int, src []byte, pieceBytes int) {
	from, to := p.from, p.to[:len(p.from)]
	for ; len(rows) > 0; rows, src = rows[rowBytes:], src[pieceBytes:] {
		dst := rows[p.start:]
		if p.length == 1 {
			for i, at := range from {
				dst[to[i]] = src[at]
			}
			continue
		}
		for i, at := range from {
			copy(dst[to[i]:], src[at:][:p.length])
		}
	}
}
