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

// rows calls visit for each run of the window's last axis, with the run's
// number of values, where it starts in the window's own order, and where it
// starts and how it steps in the array.
func (w window) rows(visit func(n, own, at, stride int)) {
	w.visitRows(0, 0, w.offset, visit)
}

func (w window) visitRows(axis, own, at int, visit func(n, own, at, stride int)) {
	dim := w.dims[axis]
	if axis == len(w.dims)-1 {
		visit(dim, own*dim, at, w.strides[axis])
		return
	}
	for i := range dim {
		w.visitRows(axis+1, own*dim+i, at+i*w.strides[axis], visit)
	}
}

// readWindow copies the window on src to dst.
func readWindow[T any](w window, dst, src []T) {
	w.rows(func(n, own, at, stride int) {
		row := dst[own : own+n]
		if stride == 1 {
			copy(row, src[at:])
			return
		}
		for i := range row {
			row[i] = src[at+i*stride]
		}
	})
}

// write copies src to the window on dst.
func (w window) write(dst, src []float32) {
	w.rows(func(n, own, at, stride int) {
		row := src[own : own+n]
		if stride == 1 {
			copy(dst[at:], row)
			return
		}
		for i, v := range row {
			dst[at+i*stride] = v
		}
	})
}
