package cpu

import "github.com/dcid/dcid/io/array"

// newGather compiles a strided node.
func newGather(n *node) func(*team) {
	switch width(n.dtype) {
	case 1:
		return gather[uint8](n)
	case 2:
		return gather[uint16](n)
	}
	return gather[uint32](n)
}

const shortFill = 8

// fill sets at least shortFill values, that many at a time.
func fill[T any](row []T, v T) {
	piece := [shortFill]T{v, v, v, v, v, v, v, v}
	for at := 0; at+shortFill <= len(row); at += shortFill {
		*(*[shortFill]T)(row[at:]) = piece
	}
	*(*[shortFill]T)(row[len(row)-shortFill:]) = piece
}

func gather[T any](n *node) func(*team) {
	w := n.window.simplified()
	return inParts(n.size, 1, func(_ *worker, from, to int) {
		dst, src := values[T](n), values[T](n.inputs[0])
		w.rows(from, to, func(count, own, at, stride int) {
			switch row := dst[own : own+count]; {
			case stride == 1:
				copy(row, src[at:])
			case stride == 0 && count >= shortFill:
				fill(row, src[at])
			default:
				for i := range row {
					row[i] = src[at+i*stride]
				}
			}
		})
	})
}

// newScatter copies src to a window on dst.
func newScatter(dst *node, w window, src *node) func(*team) {
	return inParts(src.size, 1, func(_ *worker, from, to int) {
		dst, src := dst.floats(), src.floats()
		w.rows(from, to, func(count, own, at, stride int) {
			row := src[own : own+count]
			if stride == 1 {
				copy(dst[at:], row)
				return
			}
			for i, v := range row {
				dst[at+i*stride] = v
			}
		})
	})
}

// rows visits the window's values from one index to before another, a run of its last axis at a time. It tells the
// run's number of values, where it starts in the window's own order, and where it starts and how it steps in the array.
func (w window) rows(from, to int, visit func(count, own, at, stride int)) {
	w.visitRows(0, 0, array.Len(w.dims), w.offset, from, to, visit)
}

// visitRows takes the size values from own on, which differ only along the given axis and the later ones.
func (w window) visitRows(axis, own, size, at, from, to int, visit func(count, own, at, stride int)) {
	if axis == len(w.dims)-1 {
		skipped := max(0, from-own)
		visit(min(size, to-own)-skipped, own+skipped, at+skipped*w.strides[axis], w.strides[axis])
		return
	}
	inner := size / w.dims[axis]
	for i := max(0, from-own) / inner; i < w.dims[axis] && own+i*inner < to; i++ {
		w.visitRows(axis+1, own+i*inner, inner, at+i*w.strides[axis], from, to, visit)
	}
}
