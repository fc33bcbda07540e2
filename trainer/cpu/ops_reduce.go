package cpu

import (
	"math"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapeinference"
	"github.com/gomlx/compute/shapes"
)

// reduction gives the result's shape, and the window on the result that tells
// where each value of x goes. No axes means all of them.
func reduction(x value, axes []int) (shapes.Shape, window, error) {
	into := whole(x.dims())
	if len(axes) == 0 {
		clear(into.strides)
		return shapes.Make(x.dtype), into.simplified(), nil
	}
	shape, err := shapeinference.Reduce(x.shape, axes)
	if err != nil {
		return shape, into, err
	}
	kept := whole(shape.Dimensions).strides
	for axis := range into.dims {
		into.strides[axis] = 0
		if !slices.Contains(axes, axis) {
			into.strides[axis], kept = kept[0], kept[1:]
		}
	}
	return shape, into.simplified(), nil
}

func (f *function) ReduceSum(operand compute.Value, axes ...int) (compute.Value, error) {
	x := valueOf(operand)
	shape, into, err := reduction(x, axes)
	switch {
	case err != nil:
		return nil, err
	case shape.Size() == x.size:
		return value{x.node, shape}, nil
	case len(into.dims) <= 2 && into.strides[0] == 0:
		sum := f.add(node{kind: columnSum}, shapes.Make(dtypes.Float32, shape.Dimensions...), x)
		return f.as(sum, x.dtype), nil
	}
	return f.routine(shape, func(n *node) {
		out, in := n.floats(), n.inputs[0].floats()
		clear(out)
		into.rows(func(count, own, at, stride int) {
			if stride == 0 {
				out[at] += total(in[own : own+count])
				return
			}
			for i, v := range in[own : own+count] {
				out[at+i*stride] += v
			}
		})
	}, x), nil
}

func total(values []float32) float32 {
	var sum float64
	for _, v := range values {
		sum += float64(v)
	}
	return float32(sum)
}

func (f *function) ReduceMax(operand compute.Value, axes ...int) (compute.Value, error) {
	x := valueOf(operand)
	shape, into, err := reduction(x, axes)
	if err != nil {
		return nil, err
	}
	lowest := []float32{float32(math.Inf(-1))}
	return f.routine(shape, func(n *node) {
		out, in := n.floats(), n.inputs[0].floats()
		fillWith(out, lowest)
		into.rows(func(count, own, at, stride int) {
			for i, v := range in[own : own+count] {
				out[at+i*stride] = max(out[at+i*stride], v)
			}
		})
	}, x), nil
}
