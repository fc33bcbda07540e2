package trace

import (
	"slices"

	"github.com/gomlx/compute"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

// reduce keeps the axes, with length 1. None means all.
func (r *recorder) reduce(kind Kind, x *value, axes []int) *value {
	if len(axes) == 0 {
		axes = seq.UpTo(x.shape.Rank())
	}
	dims := slices.Clone(x.dims())
	for _, axis := range axes {
		dims[axis] = 1
	}
	if slices.Equal(dims, x.dims()) {
		return x
	}
	return r.emit(Op{Kind: kind, Dims: dims, Axes: slices.Clone(axes)}, x)
}

type reductionCall func(compute.Function, compute.Value, ...int) (compute.Value, error)

func (r *recorder) reduction(c reductionCall, kind Kind, x compute.Value, axes []int) (compute.Value, error) {
	return r.unary(func(f compute.Function, x compute.Value) (compute.Value, error) {
		return c(f, x, axes...)
	}, func(dims []int, in []*value) (*value, error) {
		return r.reshape(r.reduce(kind, in[0], axes), dims...), nil
	}, x)
}

func (r *recorder) ReduceSum(x compute.Value, axes ...int) (compute.Value, error) {
	return r.reduction(compute.Function.ReduceSum, ReduceSum, x, axes)
}

func (r *recorder) ReduceMax(x compute.Value, axes ...int) (compute.Value, error) {
	return r.reduction(compute.Function.ReduceMax, ReduceMax, x, axes)
}

func (r *recorder) DotGeneral(lhs compute.Value, lhsSummed, lhsBatch []int,
	rhs compute.Value, rhsSummed, rhsBatch []int, config compute.DotGeneralConfig,
) (compute.Value, error) {
	return r.binary(func(f compute.Function, a, b compute.Value) (compute.Value, error) {
		return f.DotGeneral(a, lhsSummed, lhsBatch, b, rhsSummed, rhsBatch, config)
	}, func(dims []int, in []*value) (*value, error) {
		a := r.matrices(in[0], lhsBatch, otherAxes(in[0], lhsBatch, lhsSummed), lhsSummed)
		b := r.matrices(in[1], rhsBatch, rhsSummed, otherAxes(in[1], rhsBatch, rhsSummed))
		last := a.shape.Rank() - 1
		product := r.emit(Op{Kind: MatMul, Dims: slices.Concat(a.dims()[:last], b.dims()[last:])}, a, b)
		return r.reshape(product, dims...), nil
	}, lhs, rhs)
}

func otherAxes(x *value, batch, summed []int) []int {
	return slices.DeleteFunc(seq.UpTo(x.shape.Rank()), func(axis int) bool { return slices.Contains(batch, axis) || slices.Contains(summed, axis) })
}

// matrices merges each list of axes into one. Without a batch there is one matrix.
func (r *recorder) matrices(x *value, batch, rows, columns []int) *value {
	length := func(axes []int) int { return array.Len(seq.Pick(x.dims(), axes)) }
	dims := []int{length(batch), length(rows), length(columns)}
	if len(batch) == 0 {
		dims = dims[1:]
	}
	return r.reshape(r.transpose(x, slices.Concat(batch, rows, columns)...), dims...)
}

func around(first int, spatial []int, last int) []int {
	return slices.Concat([]int{first}, spatial, []int{last})
}

// inverse is the permutation that undoes one.
func inverse(axes []int) []int {
	undone := make([]int, len(axes))
	for i, axis := range axes {
		undone[axis] = i
	}
	return undone
}

func orNoPads(pads [][2]int, n int) [][2]int {
	if len(pads) == 0 {
		return make([][2]int, n)
	}
	return slices.Clone(pads)
}

func (r *recorder) ConvGeneral(input, kernel compute.Value, a compute.ConvolveAxesConfig,
	strides []int, pads [][2]int, inputDilations, dilations []int, groups, batchGroups int,
) (compute.Value, error) {
	return r.binary(func(f compute.Function, x, kernel compute.Value) (compute.Value, error) {
		return f.ConvGeneral(x, kernel, a, strides, pads, inputDilations, dilations, groups, batchGroups)
	}, func(dims []int, in []*value) (*value, error) {
		n := len(a.InputSpatial)
		if batchGroups > 1 || n > 3 {
			return nil, lacks("convolutions over groups of images, or along more than three axes")
		}
		x := r.transpose(in[0], around(a.InputBatch, a.InputSpatial, a.InputChannels)...)
		weights := r.transpose(in[1], slices.Concat(a.KernelSpatial, []int{a.KernelInputChannels, a.KernelOutputChannels})...)
		places := around(a.OutputBatch, a.OutputSpatial, a.OutputChannels)
		op := Op{
			Kind: Conv, Dims: seq.Pick(dims, places), Window: weights.dims()[:n], Groups: max(1, groups),
			Strides: orOnes(strides, n), Dilations: orOnes(dilations, n), Pads: orNoPads(pads, n),
		}
		crop := make([][2]int, n+2)
		for axis, factor := range orOnes(inputDilations, n) {
			x = r.dilate(x, axis+1, factor, 0)
			for end, pad := range op.Pads[axis] {
				op.Pads[axis][end], crop[axis+1][end] = max(0, pad), min(0, pad)
			}
		}
		return r.transpose(r.emit(op, r.pad(x, crop, 0), weights), inverse(places)...), nil
	}, input, kernel)
}

// ReduceWindow takes pooling with the channels first or last.
func (r *recorder) ReduceWindow(x compute.Value, by compute.ReduceOpType, window, strides, inputDilations, dilations []int, pads [][2]int) (compute.Value, error) {
	return r.unary(func(f compute.Function, x compute.Value) (compute.Value, error) {
		return f.ReduceWindow(x, by, window, strides, inputDilations, dilations, pads)
	}, func(dims []int, in []*value) (*value, error) {
		rank, pads := len(dims), orNoPads(pads, len(dims))
		if len(strides) == 0 {
			strides = window
		}
		untouched := func(axis int) bool { return window[axis] == 1 && strides[axis] == 1 && pads[axis] == [2]int{} }
		kind, known := map[compute.ReduceOpType]Kind{compute.ReduceOpSum: ReduceSum, compute.ReduceOpMax: ReduceMax}[by]
		dilated := slices.Max(slices.Concat(inputDilations, dilations, ones(1))) > 1
		if !known || dilated || rank < 3 || rank > 5 || !untouched(0) || !untouched(1) && !untouched(rank-1) {
			return nil, lacks("pooling other than the sum or the maximum of neighbouring pixels")
		}
		places := seq.UpTo(rank)
		if untouched(1) {
			places = around(0, seq.From(2, rank-2), 1)
		}
		spatial := places[1 : rank-1]
		op := Op{Kind: MaxPool, Dims: seq.Pick(dims, places), Window: seq.Pick(window, spatial), Strides: seq.Pick(strides, spatial), Pads: seq.Pick(pads, spatial)}
		if kind == ReduceSum && slices.Equal(op.Window, seq.Pick(in[0].dims(), spatial)) && slices.Equal(pads, make([][2]int, rank)) {
			return r.reduce(kind, in[0], spatial), nil
		}
		inputs := []*value{r.transpose(in[0], places...)}
		if kind == ReduceSum {
			op.Kind, op.Groups, op.Dilations = Conv, op.Dims[rank-1], ones(rank-2)

			inputs = append(inputs, r.broadcast(scalar(1), slices.Concat(op.Window, []int{1, op.Groups})))
		}
		return r.transpose(r.emit(op, inputs...), inverse(places)...), nil
	}, x)
}
