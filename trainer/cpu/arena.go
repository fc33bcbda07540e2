package cpu

import (
	"cmp"
	"slices"
	"unsafe"
)

// A block is a part of the arena that is in use from one step to another.
type block struct {
	size        int
	first, last int
	offset      int
	pointer     *unsafe.Pointer // set to the block's address for each execution
}

// place gives each block an offset such that blocks in use together do not
// overlap, and returns the size of the arena. The largest choose first, and
// each takes the lowest gap that fits.
func place(blocks []*block) (total int) {
	bySize := slices.Clone(blocks)
	slices.SortStableFunc(bySize, func(a, b *block) int { return cmp.Compare(b.size, a.size) })
	var placed []*block // by offset
	for _, b := range bySize {
		for _, other := range placed {
			if other.last < b.first || other.first > b.last {
				continue
			}
			if b.offset+b.size <= other.offset {
				break
			}
			b.offset = max(b.offset, roundUp(other.offset+other.size, cacheLine))
		}
		at, _ := slices.BinarySearchFunc(placed, b.offset, func(p *block, offset int) int { return cmp.Compare(p.offset, offset) })
		placed = slices.Insert(placed, at, b)
		total = max(total, b.offset+b.size)
	}
	return roundUp(total, cacheLine)
}

// An area hands out consecutive parts of a block of memory.
type area struct {
	size int
	base unsafe.Pointer // known at execution
}

// reserve returns the offset of size new bytes.
func (a *area) reserve(size int) int {
	offset := a.size
	a.size += roundUp(size, cacheLine)
	return offset
}

func (a *area) at(offset int) unsafe.Pointer { return unsafe.Add(a.base, offset) }

func (a *area) floats(offset, n int) []float32 { return unsafe.Slice((*float32)(a.at(offset)), n) }

func (a *area) bytes(offset, n int) []byte { return unsafe.Slice((*byte)(a.at(offset)), n) }
