package cpu

import (
	"slices"

	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// stack is a matrix for each index of x's batch axes, with a row for each index of the summed axes.
func (f *function) stack(x value, summed, batch []int) value {
	axes := slices.Concat(batch, summed)
	for axis := range x.dims() {
		if !slices.Contains(axes, axis) {
			axes = append(axes, axis)
		}
	}
	count, rows := array.Len(seq.Pick(x.dims(), batch)), array.Len(seq.Pick(x.dims(), summed))
	return f.permute(x, axes...).reshape(count, rows, x.size/count/rows)
}

// stackedProducts is aᵀb for each matrix of two stacks. Those of attention are too many and too small to be a step
// each, or to be packed. The kernel's tables read a in any layout, and b needs only to have consecutive columns.
func (f *function) stackedProducts(a, b value, shape shapes.Shape) value {
	count, k, m, columns := a.dims()[0], a.dims()[1], a.dims()[2], b.dims()[2]
	a, left := f.source(a)
	right := whole(b.dims())
	if under, w := f.source(b); w.strides[2] == 1 {
		b, right = under, w
	}
	return f.routine(shape, func(fr *frame) func(*team) {
		steps, rows, outs := table(k, 4*left.strides[1]), table(m, 4*left.strides[2]), table(m, 4*columns)
		n, spans := fr.lead, fr.columnSpans(columns)
		return inParts(count, ceilDiv(k*m*columns, fr.kernels.Lanes), func(w *worker, from, to int) {
			for i := from; i < to; i++ {
				for _, s := range spans {
					w.queue = append(w.queue, abi.Product{
						A: n.inputs[0].at(left.offset + i*left.strides[0]), Rows: &rows[0], M: m, Steps: &steps[0], K: k,
						B: n.inputs[1].at(right.offset + i*right.strides[0] + s.from), StrideB: 4 * right.strides[1], Columns: s.n,
						C: n.at(i*m*columns + s.from), Outs: &outs[0],
					})
				}
			}
			w.ahead.begin(abi.Dense)
			fr.multiply(w, abi.Dense)
		})
	}, a, b)
}
