package cpu

import "slices"

// A window picks values from a flat array: the one at index (i, j, …) is at
// offset + i·strides[0] + j·strides[1] + …. It describes a transposition,
// slice, reversal or broadcast.
type window struct {
	offset        int
	dims, strides []int
}

// whole is the window on all of a row-major array.
func whole(dims []int) window {
	w := window{dims: slices.Clone(dims), strides: make([]int, len(dims))}
	stride := 1
	for axis, dim := range slices.Backward(dims) {
		w.strides[axis] = stride
		stride *= dim
	}
	return w
}

func (w window) clone() window {
	return window{w.offset, slices.Clone(w.dims), slices.Clone(w.strides)}
}

// reverse flips one axis.
func (w *window) reverse(axis int) {
	w.offset += (w.dims[axis] - 1) * w.strides[axis]
	w.strides[axis] = -w.strides[axis]
}

// simplified is the same values in the same order with the fewest axes, at least one.
func (w window) simplified() window {
	s := window{offset: w.offset}
	for axis, dim := range w.dims {
		last := len(s.dims) - 1
		switch {
		case dim == 1:
		case last >= 0 && s.strides[last] == dim*w.strides[axis]:
			s.dims[last], s.strides[last] = s.dims[last]*dim, w.strides[axis]
		default:
			s.dims, s.strides = append(s.dims, dim), append(s.strides, w.strides[axis])
		}
	}
	if s.dims == nil {
		s.dims, s.strides = []int{1}, []int{1}
	}
	return s
}
