package cpu

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapeinference"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/internal/seq"
)

// source sees x as a window on another value, looking through an earlier window.
func (f *function) source(x value) (value, window) {
	if x.kind == strided && slices.Equal(x.window.dims, x.dims()) {
		under := x.inputs[0]
		return value{under, shapes.Make(under.dtype, under.size)}, x.window.clone()
	}
	return x, whole(x.dims())
}

// pick is the window on x, in the cheapest form that it has.
func (f *function) pick(x value, w window) value {
	shape, s := shapes.Make(x.dtype, w.dims...), w.simplified()
	all := s.offset == 0 && s.dims[len(s.dims)-1] == x.size && s.strides[len(s.dims)-1] == 1
	switch {
	case all && len(s.dims) == 1:
		return value{x.node, shape}
	case x.size == 1, all && len(s.dims) == 2 && s.strides[0] == 0:
		if x.kind == repeat {
			return f.add(node{kind: repeat}, shape, value{node: x.inputs[0]})
		}
		wide := f.wide(x)
		return f.as(f.add(node{kind: repeat}, shapes.Make(wide.dtype, w.dims...), wide), x.dtype)
	case len(s.dims) == 1 && s.strides[0] == 1:
		return f.add(node{kind: view, window: s}, shape, x)
	}
	return f.add(node{kind: strided, window: w}, shape, x)
}

// stretch broadcasts a scalar, or the axes of size 1, to dims.
func (f *function) stretch(x value, dims []int) value {
	return f.broadcast(x, dims, seq.UpTo(x.shape.Rank()))
}

func (f *function) broadcast(x value, dims, axes []int) value {
	own := whole(x.dims())
	w := window{dims: dims, strides: make([]int, len(dims))}
	for i, axis := range axes {
		if own.dims[i] > 1 {
			w.strides[axis] = own.strides[i]
		}
	}
	return f.pick(x, w)
}

// permute makes axis i of the result axis order[i] of x.
func (f *function) permute(x value, order ...int) value {
	under, own := f.source(x)
	return f.pick(under, own.permuted(order))
}

func (w window) permuted(order []int) window {
	p := window{offset: w.offset}
	for _, axis := range order {
		p.dims, p.strides = append(p.dims, w.dims[axis]), append(p.strides, w.strides[axis])
	}
	return p
}

func (f *function) Reshape(operand compute.Value, dims ...int) (compute.Value, error) {
	x := valueOf(operand)
	shape, err := shapeinference.Reshape(x.shape, dims)
	return value{x.node, shape}, err
}

func (f *function) BroadcastInDim(operand compute.Value, shape shapes.Shape, axes []int) (compute.Value, error) {
	x := valueOf(operand)
	if err := shapeinference.BroadcastInDim(x.shape, shape, axes, nil); err != nil {
		return nil, err
	}
	return f.broadcast(x, shape.Dimensions, axes), nil
}

func (f *function) Transpose(operand compute.Value, order ...int) (compute.Value, error) {
	x := valueOf(operand)
	if _, err := shapeinference.Transpose(x.shape, order); err != nil {
		return nil, err
	}
	if swapped, ok := f.transposedProduct(x, order); ok {
		return swapped, nil
	}
	return f.permute(x, order...), nil
}

func (f *function) Reverse(operand compute.Value, axes ...int) (compute.Value, error) {
	under, w := f.source(valueOf(operand))
	for _, axis := range axes {
		w.reverse(axis)
	}
	return f.pick(under, w), nil
}

func (f *function) Slice(operand compute.Value, starts, limits, strides []int) (compute.Value, error) {
	x := valueOf(operand)
	shape, err := shapeinference.Slice(x.shape, starts, limits, strides)
	if err != nil {
		return nil, err
	}
	under, w := f.source(x)
	w.dims = shape.Dimensions
	for axis := range w.dims {
		w.offset += starts[axis] * w.strides[axis]
		w.strides[axis] *= strides[axis]
	}
	return f.pick(under, w), nil
}

func (f *function) Concatenate(axis int, operands ...compute.Value) (compute.Value, error) {
	inputs, inputShapes := make([]value, len(operands)), make([]shapes.Shape, len(operands))
	for i, operand := range operands {
		inputs[i] = valueOf(operand)
		inputShapes[i] = inputs[i].shape
	}
	shape, err := shapeinference.Concatenate(inputShapes, axis)
	if err != nil {
		return nil, err
	}
	places, next := make([]window, len(inputs)), whole(shape.Dimensions)
	for i, input := range inputs {
		next.dims = input.dims()
		places[i] = next.simplified()
		next.offset += next.dims[axis] * next.strides[axis]
	}
	return f.routine(shape, func(fr *frame) func(*team) {
		var copies []func(*team)
		for i, input := range fr.lead.inputs {
			copies = append(copies, newScatter(fr.lead, places[i], input))
		}
		return inTurn(copies...)
	}, inputs...), nil
}

func (f *function) Pad(operand, fill compute.Value, pads ...compute.PadAxis) (compute.Value, error) {
	x := valueOf(operand)
	shape, err := shapeinference.Pad(x.shape, pads...)
	if err != nil {
		return nil, err
	}
	inside := whole(shape.Dimensions)
	inside.dims = x.dims()
	for axis, pad := range pads {
		if pad.Start < 0 || pad.End < 0 {
			return nil, lacks("the op Pad with a negative amount")
		}
		inside.offset += pad.Start * inside.strides[axis]
		inside.strides[axis] *= pad.Interior + 1
	}
	inside = inside.simplified()
	return f.routine(shape, func(fr *frame) func(*team) {
		n := fr.lead
		return inTurn(
			inParts(n.size, 1, func(_ *worker, from, to int) { fillWith(n.floats()[from:to], n.inputs[1].floats()) }),
			newScatter(n, inside, n.inputs[0]))
	}, x, valueOf(fill)), nil
}

func (f *function) Iota(shape shapes.Shape, axis int) (compute.Value, error) {
	counts := make([]float32, shape.Dimensions[axis])
	for i := range counts {
		counts[i] = float32(i)
	}
	line := f.constant(dtypes.Float32, counts, len(counts))
	return f.ConvertDType(f.broadcast(line, shape.Dimensions, []int{axis}), shape.DType)
}

// fillWith repeats the pattern all over dst.
func fillWith(dst, pattern []float32) {
	for n := copy(dst, pattern); n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}
