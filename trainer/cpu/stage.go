package cpu

import (
	"unsafe"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A stager computes boxes of a convolution's operand into a worker's scratch
// memory, with zeros for the padding.
type stager struct {
	tensor grid
	chain  *chain
	high   *chain // for the second half of the samples, if they are paired
	plain  *node  // the operand, if it needs only copying
	offset int    // of the tile in the scratch memory
	width  int    // of a value there
}

// newStager stages up to so many pixels of x, written with abi.Store, StoreHalf or, in pairs, StoreLow.
func (fr *frame) newStager(x *node, tensor grid, pixels int, store abi.Op) *stager {
	s := &stager{tensor: tensor, chain: fr.stagingChain(x, store), width: 4}
	if store == abi.StoreHalf {
		s.width = 2
	}
	if store == abi.StoreLow {
		s.high = fr.stagingChain(x, abi.StoreHigh)
	}
	if !x.lazy && store == abi.Store && width(x.dtype) == 4 {
		s.plain = x
	}
	s.offset = fr.private.reserve(pixels*tensor.channels*s.width + 2)
	return s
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
	// An odd run of bfloat16 values is read with the value after it, which has weight 0 and must be finite.
	size := low.size.pixels() * s.tensor.channels * s.width
	memory := s.chain.scratch.bytes(w.scratch+s.offset, size+2)
	if b.inside(s.tensor.extent) == b {
		clear(memory[size:])
	} else {
		clear(memory)
	}
	s.fill(w, s.chain, low)
	if s.high != nil {
		s.fill(w, s.high, high)
	}
	return start(memory)
}

func (s *stager) fill(w *worker, c *chain, b box) {
	b.inside(s.tensor.extent).runs(s.tensor, b, func(at, inTile, n int) {
		if s.plain != nil {
			copy(c.scratch.floats(w.scratch+s.offset+4*inTile, n), s.plain.floats()[at:])
		} else {
			c.run(w, 0, at, n, s.offset+inTile*s.width)
		}
	})
}
