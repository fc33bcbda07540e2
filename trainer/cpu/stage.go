package cpu

import (
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

const (
	// overRead is how far the last word of a tile may reach past it. Those values have weight 0, and must be finite.
	overRead = 12
	// shortRow is the length under which a chain is not run on each row of a padded tile, but on many, which are then copied.
	shortRow = 2 * abi.Block
	// manyRows is the most values that a chain computes for that.
	manyRows = 8 * abi.Block
)

// A stager computes boxes of a convolution's operand into a worker's scratch
// memory, with zeros for the padding.
type stager struct {
	tensor grid
	chain  *chain
	high   *chain // for the second half of the samples, if they are paired
	plain  *node  // the operand, if it needs only copying
	width  int    // of a value in the tile
	// The offsets in the scratch memory of the tile, of rows on their way to it, and of its transform.
	offset, rows, points int
}

// newStager stages x, which is on the side of the tiles' operand or of their result.
func (fr *frame) newStager(s *scheme, x *node, tensor grid, tiles []tile, isResult bool) *stager {
	store := abi.Store
	st := &stager{tensor: tensor, width: s.operandWidth()}
	switch {
	case s.pairsSamples():
		store, st.high = abi.StoreLow, fr.stagingChain(x, abi.StoreHigh)
	case s.form == abi.Paired:
		store = abi.StoreHalf
	case !x.lazy && width(x.dtype) == 4:
		st.plain = x
	}
	st.chain = fr.stagingChain(x, store)
	st.offset, st.points = fr.reserveSide(s, tiles, isResult, tensor.channels*st.width)
	st.rows = fr.private.reserve(manyRows * st.width)
	return st
}

// reserveSide makes room in the scratch memory for one side of any of the tiles. Under Winograd's algorithm that is
// room for one sample, and for all of them at the points.
func (fr *frame) reserveSide(s *scheme, tiles []tile, isResult bool, pixelBytes int) (plain, points int) {
	for i := range tiles {
		b, other := s.sides(&tiles[i])
		if isResult {
			b = other
		}
		if s.winograd != nil {
			h, other := s.transformed(&tiles[i])
			if isResult {
				h = other
			}
			b, points = b.sample(0), max(points, s.points()*h.pointBytes())
		}
		plain = max(plain, b.size.pixels()*pixelBytes)
	}
	return fr.private.reserve(plain + overRead), fr.private.reserve(points + overRead)
}

func (s *stager) prepare() {
	s.chain.prepare()
	if s.high != nil {
		s.high.prepare()
	}
}

// stage fills the worker's tile with the box, and returns its address.
func (s *stager) stage(w *worker, b box) unsafe.Pointer {
	low, high := b, b
	if s.high != nil {
		low.size[0] = ceilDiv(b.size[0], 2)
		high.from[0], high.size[0] = b.from[0]+low.size[0], b.size[0]-low.size[0]
	}
	tile := s.chain.scratch.bytes(w.scratch+s.offset, low.size.pixels()*s.tensor.channels*s.width+overRead)
	written := 0
	low.inside(s.tensor.extent).planes(s.tensor, low, func(p plane) {
		clear(tile[written : p.inTile*s.width])
		s.fill(w, p, unsafe.Add(start(tile), p.inTile*s.width))
		written = (p.inTile + (p.rows-1)*p.tileStride + p.n) * s.width
	})
	clear(tile[written:])
	if s.high != nil {
		high.inside(s.tensor.extent).runs(s.tensor, high, func(at, inTile, n int) { s.high.run(w, 0, at, n, s.offset+inTile*s.width) })
	}
	return start(tile)
}

// operand stages a tile's operand as the scheme's products take it.
func (s *stager) operand(w *worker, scheme *scheme, t *tile) unsafe.Pointer {
	b, _ := scheme.sides(t)
	if scheme.winograd == nil {
		return s.stage(w, b)
	}
	h, _ := scheme.transformed(t)
	return s.transform(w, b, h, scheme.winograd.bt)
}

// transform stages the box a sample at a time, and returns the address of its values at the points.
func (s *stager) transform(w *worker, b box, h transformed, m matrix) unsafe.Pointer {
	points := s.chain.scratch.bytes(w.scratch+s.points, m.rows*h.pointBytes()+overRead)
	clear(points[len(points)-overRead:])
	for i := range h.samples {
		h.from(w, s.chain.kernels, m, start(points), s.stage(w, b.sample(i)), i)
	}
	return start(points)
}

// fill writes a plane of the operand, and zeros between its rows.
func (s *stager) fill(w *worker, p plane, dst unsafe.Pointer) {
	rowBytes, strideBytes := p.n*s.width, p.tileStride*s.width
	switch {
	case s.plain != nil:
		copyRows(dst, strideBytes, s.plain.at(p.at), 4*p.stride, p.rows, rowBytes)
	case p.n < shortRow && p.n == p.stride && p.rows > 1:
		for row, most := 0, manyRows/p.n; row < p.rows; row += most {
			rows := min(most, p.rows-row)
			s.chain.run(w, 0, p.at+row*p.n, rows*p.n, s.rows)
			clearBefore(dst, row, strideBytes, rowBytes)
			copyRows(unsafe.Add(dst, row*strideBytes), strideBytes, s.chain.scratch.at(w.scratch+s.rows), rowBytes, rows, rowBytes)
		}
	default:
		for row := range p.rows {
			clearBefore(dst, row, strideBytes, rowBytes)
			s.chain.run(w, 0, p.at+row*p.stride, p.n, s.offset+p.inTile*s.width+row*strideBytes)
		}
	}
}

// clearBefore zeroes the gap before a row of n bytes.
func clearBefore(rows unsafe.Pointer, row, stride, n int) {
	if row > 0 && stride > n {
		clear(unsafe.Slice((*byte)(unsafe.Add(rows, (row-1)*stride+n)), stride-n))
	}
}

// copyRows copies rows of n bytes, and zeroes the gaps between them.
func copyRows(dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, rows, n int) {
	for row := range rows {
		clearBefore(dst, row, dstStride, n)
		copy(unsafe.Slice((*byte)(unsafe.Add(dst, row*dstStride)), n), unsafe.Slice((*byte)(unsafe.Add(src, row*srcStride)), n))
	}
}
