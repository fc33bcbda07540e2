package cpu

import (
	"slices"

	"github.com/gomlx/compute/shapes"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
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

// stackedProducts is aᵀb for each matrix of two stacks. Those of attention are too many and too small to be a step each.
func (f *function) stackedProducts(a, b value, shape shapes.Shape) value {
	count, k, m, columns := a.dims()[0], a.dims()[1], a.dims()[2], b.dims()[2]
	return f.routine(shape, func(n *node) {
		left, right, out := n.inputs[0].floats(), n.inputs[1].floats(), n.floats()
		for i := range count {
			gonum.Implementation{}.Sgemm(blas.Trans, blas.NoTrans, m, columns, k, 1, left[i*k*m:], m, right[i*k*columns:], columns, 0, out[i*m*columns:], columns)
		}
	}, a, b)
}
