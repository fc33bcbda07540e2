package trainer

import (
	"math/rand/v2"
	"slices"
)

// Augmentation is the random changes made to each training image.
type Augmentation struct {
	// Shift is the most pixels by which an image moves along each axis. Its edge fills the gap.
	Shift int
	// Flip mirrors half of the images left to right: a volume's first axis, a picture's second.
	Flip bool
}

func (a Augmentation) any() bool { return a.Shift > 0 || a.Flip }

// A move is one image's change: it is flipped, if at all, and then shifted.
type move struct {
	dims []int // the spatial axes
	flip bool
	// shifts has, for each axis, the index of a pixel's source less its own.
	shifts [3]int
}

func (m move) leftToRight() int { return 3 - len(m.dims) }

func (a Augmentation) draw(r *rand.Rand, shape []int) move {
	m := move{dims: shape[:len(shape)-1]}
	if !a.any() {
		return m
	}
	for axis, dim := range m.dims {
		m.shifts[axis] = min(max(r.IntN(2*a.Shift+1)-a.Shift, 1-dim), dim-1)
		if a.Flip && axis == m.leftToRight() {
			m.flip = r.IntN(2) == 1
		}
	}
	return m
}

// appendSources adds, for each axis in turn, the source index of each index.
func (m move) appendSources(sources []int32) []int32 {
	for axis, dim := range m.dims {
		for i := range dim {
			from := min(max(i+m.shifts[axis], 0), dim-1)
			if m.flip && axis == m.leftToRight() {
				from = dim - 1 - from
			}
			sources = append(sources, int32(from))
		}
	}
	return sources
}

// strides has the bytes between neighbours along each axis, in an image of a size.
func (m move) strides(size int) (strides [3]int) {
	for axis, dim := range m.dims {
		size /= dim
		strides[axis] = size
	}
	return strides
}

// mirror copies an image, flipped.
func (m move) mirror(dst, src []byte) {
	stride := m.strides(len(src))[m.leftToRight()]
	line := stride * m.dims[m.leftToRight()]
	for first := 0; first < len(src); first += line {
		for at := 0; at < line; at += stride {
			copy(dst[first+at:][:stride], src[first+line-stride-at:])
		}
	}
}

// shift moves an image in place, while it is in the cache: all its bytes at once, and then the edges into the gaps.
func (m move) shift(image []byte) {
	if m.shifts == [3]int{} {
		return
	}
	strides, offset := m.strides(len(image)), 0
	for axis, stride := range strides {
		offset += m.shifts[axis] * stride
	}
	copy(image[max(0, -offset):], image[max(0, offset):])
	for axis, dim := range slices.Backward(m.dims) {
		gap, edge := 0, -m.shifts[axis]
		if m.shifts[axis] > 0 {
			gap, edge = dim-m.shifts[axis], dim-m.shifts[axis]-1
		}
		for i, stride := gap, strides[axis]; i < gap+max(m.shifts[axis], -m.shifts[axis]); i++ {
			copyInLines(image, dim*stride, i*stride, edge*stride, stride)
		}
	}
}

// copyInLines copies n bytes from one place to another, within each line of the image.
func copyInLines(image []byte, line, to, from, n int) {
	if n == 4 { // One float32 is not worth a call.
		for first := 0; first < len(image); first += line {
			*(*[4]byte)(image[first+to:]) = [4]byte(image[first+from:])
		}
		return
	}
	for first := 0; first < len(image); first += line {
		copy(image[first+to:][:n], image[first+from:])
	}
}
