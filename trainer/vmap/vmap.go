// Package vmap builds a GoMLX graph for several sets of inputs at once, as JAX's vmap does.
//
// Every value gets one more axis, the stack, and every op stays one op: a convolution
// becomes a grouped one, and a product a batched one. The stack is the last axis but one. There,
// next to the channels, it is the group of a convolution, so no activation is transposed.
package vmap

import (
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/notimplemented"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/internal/seq"
)

// Backend compiles graphs on inner, for a stack of the given width. Their executables take each input
// width times in a row, and return each output likewise. A last output is the sum of all the others' values.
func Backend(inner compute.Backend, width int) compute.Backend { return backend{inner, width} }

type backend struct {
	compute.Backend
	width int
}

// Capabilities lists no fused op, so GoMLX builds those from plain ones.
func (b backend) Capabilities() compute.Capabilities {
	return compute.Capabilities{DTypes: b.Backend.Capabilities().DTypes}
}

func (b backend) Builder(name string) compute.Builder {
	lacks := func(op compute.OpType) error {
		return fmt.Errorf("a stack of networks lacks the op %s: %w", op, compute.ErrNotImplemented)
	}
	built := &builder{ErrFn: lacks, inner: b.Backend.Builder(name)}
	built.main = &function{ErrFn: lacks, builder: built, inner: built.inner.Main(), width: b.width}
	return built
}

type builder struct {
	notimplemented.Builder
	inner compute.Builder
	main  *function
}

func (b *builder) Name() string                                  { return b.inner.Name() }
func (b *builder) Main() compute.Function                        { return b.main }
func (b *builder) OpShape(v compute.Value) (shapes.Shape, error) { return b.main.Shape(v) }
func (b *builder) Compile() (compute.Executable, error)          { return b.inner.Compile() }

// A function adds the stacked form of each op to the inner one. It panics with the
// inner one's errors, as GoMLX would once it got them.
type function struct {
	notimplemented.Function
	builder *builder
	inner   compute.Function
	width   int
}

// A value is a stack of tensors of one shape.
type value struct {
	stack compute.Value
	shape shapes.Shape // of one tensor
	// A constant also has its one tensor, and its values.
	single compute.Value
	flat   any
}

func of(v compute.Value) *value { return v.(*value) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// stackAxis is where the stack is, among the axes of a tensor of some rank.
func stackAxis(rank int) int { return max(0, rank-1) }

// withStack inserts the stack's entry into a list that has one for each axis.
func withStack[T any](list []T, entry T) []T {
	return slices.Insert(slices.Clone(list), stackAxis(len(list)), entry)
}

// places tells where axes of the tensor are in the stack.
func (v *value) places(axes ...int) []int {
	places := slices.Clone(axes)
	for i, axis := range places {
		if axis == v.shape.Rank()-1 {
			places[i]++
		}
	}
	return places
}

func (v *value) stackAxis() int { return stackAxis(v.shape.Rank()) }

func (f *function) dims(v compute.Value) []int {
	return slices.Clone(must(f.inner.Shape(v)).Dimensions)
}

// wrap makes a value of an inner op's result, which has the stack in its place.
func (f *function) wrap(stack compute.Value, err error) (compute.Value, error) {
	if err != nil {
		return nil, err
	}
	shape := must(f.inner.Shape(stack))
	at := stackAxis(shape.Rank() - 1)
	return &value{stack: stack, shape: shapes.Make(shape.DType, slices.Delete(f.dims(stack), at, at+1)...)}, nil
}

// wrapAt is wrap for a result that has the stack at another axis.
func (f *function) wrapAt(stack compute.Value, axis int) (compute.Value, error) {
	return f.wrap(f.move(stack, axis, stackAxis(len(f.dims(stack))-1)), nil)
}

// move moves one axis of an inner value.
func (f *function) move(v compute.Value, from, to int) compute.Value {
	if from == to {
		return v
	}
	order := slices.Delete(seq.UpTo(len(f.dims(v))), from, from+1)
	return must(f.inner.Transpose(v, slices.Insert(order, to, from)...))
}

func (f *function) Name() string                                { return compute.MainName }
func (f *function) Builder() compute.Builder                    { return f.builder }
func (f *function) Shape(v compute.Value) (shapes.Shape, error) { return of(v).shape, nil }

func (f *function) Parameter(name string, shape shapes.Shape, _ *compute.ShardingSpec) (compute.Value, error) {
	each := make([]compute.Value, f.width)
	for i := range each {
		each[i] = must(f.inner.Reshape(must(f.inner.Parameter(fmt.Sprint(name, "_", i), shape, nil)), withStack(shape.Dimensions, 1)...))
	}
	return f.wrap(f.inner.Concatenate(stackAxis(shape.Rank()), each...))
}

func (f *function) Constant(flat any, dims ...int) (compute.Value, error) {
	single := must(f.inner.Constant(flat, dims...))
	v := &value{shape: must(f.inner.Shape(single)), single: single, flat: flat}
	var err error
	v.stack, err = f.inner.BroadcastInDim(single, f.stacked(v.shape), v.places(seq.UpTo(len(dims))...))
	return v, err
}

// stacked is the shape of a stack of tensors.
func (f *function) stacked(shape shapes.Shape) shapes.Shape {
	return shapes.Make(shape.DType, withStack(shape.Dimensions, f.width)...)
}

func (f *function) Return(outputs []compute.Value, _ []*compute.ShardingSpec) error {
	var each []compute.Value
	sum := must(f.inner.Constant([]float32{0}))
	for _, output := range outputs {
		v := of(output)
		dims := v.shape.Dimensions
		for i := range f.width {
			one := must(f.inner.Slice(v.stack, withStack(make([]int, len(dims)), i), withStack(dims, i+1), ones(len(dims)+1)))
			each = append(each, must(f.inner.Reshape(one, dims...)))
		}
		total := must(f.inner.ReduceSum(must(f.inner.ConvertDType(v.stack, dtypes.Float32)), seq.UpTo(len(dims)+1)...))
		sum = must(f.inner.Add(sum, total))
	}
	return f.inner.Return(append(each, must(f.inner.Reshape(sum, 1))), nil)
}

func ones(n int) []int { return slices.Repeat([]int{1}, n) }
