package trace

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

func ones(n int) []int { return slices.Repeat([]int{1}, n) }

func (r *recorder) reshape(x *value, dims ...int) *value {
	switch {
	case slices.Equal(x.dims(), dims):
		return x
	case x.constant:
		return constant(x.flat, shapes.Make(x.shape.DType, dims...))
	}
	return r.emit(Op{Kind: Reshape, Dims: dims}, x)
}

// broadcast stretches a scalar, or the axes of length 1.
func (r *recorder) broadcast(x *value, dims []int) *value {
	if x.shape.Size() == array.Len(dims) {
		return r.reshape(x, dims...)
	}
	if x.shape.IsScalar() {
		x = r.reshape(x, ones(len(dims))...)
	}
	return r.emit(Op{Kind: Broadcast, Dims: dims}, x)
}

// transpose panics, as GoMLX's graph functions do, unless the axes are a permutation.
func (r *recorder) transpose(x *value, axes ...int) *value {
	if slices.IsSorted(axes) {
		return x
	}
	transposed, err := r.Transpose(x, axes...)
	if err != nil {
		panic(err)
	}
	return transposed.(*value)
}

func (r *recorder) Transpose(x compute.Value, axes ...int) (compute.Value, error) {
	return r.unary(func(f compute.Function, x compute.Value) (compute.Value, error) {
		return f.Transpose(x, axes...)
	}, func(dims []int, in []*value) (*value, error) {
		return r.emit(Op{Kind: Transpose, Dims: dims, Axes: slices.Clone(axes)}, in...), nil
	}, x)
}

func (r *recorder) Reshape(x compute.Value, dims ...int) (compute.Value, error) {
	if v := x.(*value); v.constant && v.shape.Size() == array.Len(dims) {
		return r.reshape(v, dims...), nil
	}
	return r.unary(func(f compute.Function, x compute.Value) (compute.Value, error) {
		return f.Reshape(x, dims...)
	}, func(dims []int, in []*value) (*value, error) { return r.reshape(in[0], dims...), nil }, x)
}

func (r *recorder) BroadcastInDim(x compute.Value, shape shapes.Shape, axes []int) (compute.Value, error) {
	lower := func(dims []int, in []*value) (*value, error) {
		spread := ones(len(dims))
		for i, axis := range axes {
			spread[axis] = in[0].dims()[i]
		}
		return r.broadcast(r.reshape(in[0], spread...), dims), nil
	}
	// The copies of a constant must not become weights of their own.
	if v := x.(*value); v.constant && shape.DType == dtypes.Float32 {
		return lower(shape.Dimensions, []*value{v})
	}
	return r.unary(func(f compute.Function, x compute.Value) (compute.Value, error) {
		return f.BroadcastInDim(x, shape, axes)
	}, lower, x)
}

func (r *recorder) Iota(shape shapes.Shape, axis int) (compute.Value, error) {
	return r.apply(func(f compute.Function, _ []compute.Value) (compute.Value, error) { return f.Iota(shape, axis) }, nil)
}

func (r *recorder) Slice(x compute.Value, starts, limits, strides []int) (compute.Value, error) {
	return r.unary(func(f compute.Function, x compute.Value) (compute.Value, error) {
		return f.Slice(x, starts, limits, strides)
	}, func(dims []int, in []*value) (*value, error) {
		return r.emit(Op{Kind: Slice, Dims: dims, Starts: slices.Clone(starts), Strides: orOnes(strides, len(dims))}, in...), nil
	}, x)
}

func orOnes(factors []int, n int) []int {
	if len(factors) == 0 {
		return ones(n)
	}
	return slices.Clone(factors)
}

func (r *recorder) Concatenate(axis int, operands ...compute.Value) (compute.Value, error) {
	return r.apply(func(f compute.Function, in []compute.Value) (compute.Value, error) {
		return f.Concatenate(axis, in...)
	}, func(dims []int, in []*value) (*value, error) {
		return r.emit(Op{Kind: Concat, Dims: dims, Axes: []int{axis}}, in...), nil
	}, operands...)
}

// take is x's values at these places along an axis.
func (r *recorder) take(x *value, axis int, places []int) *value {
	pieces, dims := make([]*value, len(places)), slices.Clone(x.dims())
	dims[axis] = 1
	for i, place := range places {
		starts := make([]int, len(dims))
		starts[axis] = place
		pieces[i] = r.emit(Op{Kind: Slice, Dims: dims, Starts: starts, Strides: ones(len(dims))}, x)
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return r.emit(Op{Kind: Concat, Dims: slices.Replace(slices.Clone(dims), axis, axis+1, len(places)), Axes: []int{axis}}, pieces...)
}

func (r *recorder) Reverse(x compute.Value, axes ...int) (compute.Value, error) {
	return r.unary(func(f compute.Function, x compute.Value) (compute.Value, error) {
		return f.Reverse(x, axes...)
	}, func(dims []int, in []*value) (*value, error) {
		reversed := in[0]
		for _, axis := range axes {
			places := seq.UpTo(dims[axis])
			slices.Reverse(places)
			reversed = r.take(reversed, axis, places)
		}
		return reversed, nil
	}, x)
}

// Gather takes constant places along the first axis, as a transformer takes its class token.
func (r *recorder) Gather(x, indices compute.Value, vectorAxis int, offsetAxes, collapsed, indexed, sizes []int, sorted bool) (compute.Value, error) {
	return r.binary(func(f compute.Function, x, indices compute.Value) (compute.Value, error) {
		return f.Gather(x, indices, vectorAxis, offsetAxes, collapsed, indexed, sizes, sorted)
	}, func(dims []int, in []*value) (*value, error) {
		given, _ := in[1].flat.([]int64)
		whole := slices.Equal(sizes[1:], in[0].dims()[1:]) && slices.Equal(offsetAxes, seq.From(len(dims)-len(offsetAxes), len(offsetAxes)))
		if given == nil || !slices.Equal(indexed, []int{0}) || sizes[0] != 1 || !whole {
			return nil, lacks("the op Gather, but for constant places along one axis")
		}
		places := make([]int, len(given))
		for i, place := range given {
			places[i] = int(place)
		}
		return r.reshape(r.take(in[0], 0, places), dims...), nil
	}, x, indices)
}

func (r *recorder) Pad(x, fill compute.Value, pads ...compute.PadAxis) (compute.Value, error) {
	return r.binary(func(f compute.Function, x, fill compute.Value) (compute.Value, error) {
		return f.Pad(x, fill, pads...)
	}, func(dims []int, in []*value) (*value, error) {
		number, ok := in[1].number()
		if !ok {
			return nil, lacks("padding with a value that is not constant")
		}
		padded, ends := in[0], make([][2]int, len(dims))
		for axis, pad := range pads {
			padded, ends[axis] = r.dilate(padded, axis, pad.Interior+1, number), [2]int{pad.Start, pad.End}
		}
		return r.pad(padded, ends, number), nil
	}, x, fill)
}

// pad crops where an amount is negative.
func (r *recorder) pad(x *value, pads [][2]int, fill float32) *value {
	rank := len(pads)
	grow := Op{Kind: Pad, Dims: make([]int, rank), Pads: make([][2]int, rank), Value: Number(fill)}
	crop := Op{Kind: Slice, Dims: make([]int, rank), Starts: make([]int, rank), Strides: ones(rank)}
	for axis, pad := range pads {
		grow.Pads[axis], crop.Starts[axis] = [2]int{max(0, pad[0]), max(0, pad[1])}, max(0, -pad[0])
		grow.Dims[axis], crop.Dims[axis] = x.dims()[axis]+grow.Pads[axis][0]+grow.Pads[axis][1], x.dims()[axis]+pad[0]+pad[1]
	}
	for _, op := range []Op{grow, crop} {
		if !slices.Equal(op.Dims, x.dims()) {
			x = r.emit(op, x)
		}
	}
	return x
}

// dilate moves the values along an axis so many places apart.
func (r *recorder) dilate(x *value, axis, factor int, fill float32) *value {
	if factor == 1 {
		return x
	}
	dims, pads := slices.Clone(x.dims()), make([][2]int, x.shape.Rank()+1)
	pads[axis+1][1] = factor - 1
	x = r.pad(r.reshape(x, slices.Insert(slices.Clone(dims), axis+1, 1)...), pads, fill)
	dims[axis] *= factor
	pads[axis+1][1], pads[axis][1] = 0, 1-factor
	return r.pad(r.reshape(x, dims...), pads[:len(dims)], fill)
}
