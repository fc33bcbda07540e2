package vmap

import (
	"errors"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

func (f *function) Reshape(x compute.Value, dims ...int) (compute.Value, error) {
	v := of(x)
	if array.Len(dims[stackAxis(len(dims)):]) == array.Len(v.shape.Dimensions[v.stackAxis():]) {
		return f.wrap(f.inner.Reshape(v.stack, withStack(dims, f.width)...))
	}
	// The last axis changes, so the stack steps out of the way.
	return f.wrapAt(must(f.inner.Reshape(f.move(v.stack, v.stackAxis(), 0), append([]int{f.width}, dims...)...)), 0)
}

// spread stretches a scalar, or the axes of length 1, and returns the stack.
func (f *function) spread(v *value, dims []int) compute.Value {
	if slices.Equal(v.shape.Dimensions, dims) {
		return v.stack
	}
	shape, axes := f.stacked(shapes.Make(v.shape.DType, dims...)), seq.UpTo(len(dims)+1)
	if v.shape.IsScalar() {
		axes = []int{stackAxis(len(dims))}
	}
	return must(f.inner.BroadcastInDim(v.stack, shape, axes))
}

func (f *function) BroadcastInDim(x compute.Value, shape shapes.Shape, axes []int) (compute.Value, error) {
	dims := ones(shape.Rank())
	for i, axis := range axes {
		dims[axis] = of(x).shape.Dimensions[i]
	}
	return f.wrap(f.spread(of(must(f.Reshape(x, dims...))), shape.Dimensions), nil)
}

func (f *function) Transpose(x compute.Value, order ...int) (compute.Value, error) {
	v := of(x)
	return f.wrap(f.inner.Transpose(v.stack, withStack(v.places(order...), v.stackAxis())...))
}

func (f *function) Reverse(x compute.Value, axes ...int) (compute.Value, error) {
	return f.wrap(f.inner.Reverse(of(x).stack, of(x).places(axes...)...))
}

func (f *function) Slice(x compute.Value, starts, limits, strides []int) (compute.Value, error) {
	return f.wrap(f.inner.Slice(of(x).stack, withStack(starts, 0), withStack(limits, f.width), withStackIfAny(strides, 1)))
}

// withStackIfAny is withStack for a list that is empty to ask for the defaults.
func withStackIfAny[T any](list []T, entry T) []T {
	if len(list) == 0 {
		return nil
	}
	return withStack(list, entry)
}

func (f *function) Concatenate(axis int, operands ...compute.Value) (compute.Value, error) {
	stacks := make([]compute.Value, len(operands))
	for i, operand := range operands {
		stacks[i] = of(operand).stack
	}
	return f.wrap(f.inner.Concatenate(of(operands[0]).places(axis)[0], stacks...))
}

func (f *function) Pad(x, fill compute.Value, pads ...compute.PadAxis) (compute.Value, error) {
	if of(fill).single == nil {
		return nil, errors.New("a stack of networks pads only with a constant")
	}
	all := make([]compute.PadAxis, of(x).shape.Rank())
	copy(all, pads)
	return f.wrap(f.inner.Pad(of(x).stack, of(fill).single, withStack(all, compute.PadAxis{})...))
}

func (f *function) Iota(shape shapes.Shape, axis int) (compute.Value, error) {
	return f.wrap(f.inner.Iota(f.stacked(shape), (&value{shape: shape}).places(axis)[0]))
}
