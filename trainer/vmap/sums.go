package vmap

import (
	"slices"

	"github.com/gomlx/compute"

	"github.com/dcid/dcid/internal/seq"
)

// reduce takes no axes to mean all, as GoMLX does.
func (f *function) reduce(op func(compute.Value, ...int) (compute.Value, error), v *value, axes []int) (compute.Value, error) {
	if v.shape.IsScalar() {
		return v, nil
	}
	if len(axes) == 0 {
		axes = seq.UpTo(v.shape.Rank())
	}
	at := v.stackAxis()
	for _, axis := range axes {
		if axis < v.stackAxis() {
			at--
		}
	}
	return f.wrapAt(must(op(v.stack, v.places(axes...)...)), at)
}

func (f *function) ReduceSum(x compute.Value, axes ...int) (compute.Value, error) {
	return f.reduce(f.inner.ReduceSum, of(x), axes)
}

func (f *function) ReduceMax(x compute.Value, axes ...int) (compute.Value, error) {
	return f.reduce(f.inner.ReduceMax, of(x), axes)
}

func (f *function) ReduceWindow(x compute.Value, by compute.ReduceOpType, window, strides, inputDilations, dilations []int, pads [][2]int) (compute.Value, error) {
	return f.wrap(f.inner.ReduceWindow(of(x).stack, by, withStack(window, 1), withStackIfAny(strides, 1),
		withStackIfAny(inputDilations, 1), withStackIfAny(dilations, 1), withStackIfAny(pads, [2]int{})))
}

func (f *function) SelectAndScatterMax(x, source compute.Value, window, strides []int, pads [][2]int) (compute.Value, error) {
	return f.wrap(f.inner.SelectAndScatterMax(of(x).stack, of(source).stack, withStack(window, 1), withStackIfAny(strides, 1), withStackIfAny(pads, [2]int{})))
}

// DotGeneral makes the stack the first batch axis.
func (f *function) DotGeneral(lhs compute.Value, lhsSummed, lhsBatch []int,
	rhs compute.Value, rhsSummed, rhsBatch []int, config compute.DotGeneralConfig,
) (compute.Value, error) {
	a, b := of(lhs), of(rhs)
	return f.wrapAt(must(f.inner.DotGeneral(
		a.stack, a.places(lhsSummed...), append([]int{a.stackAxis()}, a.places(lhsBatch...)...),
		b.stack, b.places(rhsSummed...), append([]int{b.stackAxis()}, b.places(rhsBatch...)...), config)), 0)
}

// ConvGeneral gives each tensor of the stack its own groups of channels. The gradient of a kernel, which
// has its input's channels for a batch, gets groups of that batch: the form in which XLA hands it to cuDNN.
func (f *function) ConvGeneral(input, kernel compute.Value, axes compute.ConvolveAxesConfig,
	strides []int, pads [][2]int, inputDilations, dilations []int, channelGroups, batchGroups int,
) (compute.Value, error) {
	grouped, groups := axes.InputChannels, &channelGroups
	if batchGroups > 1 || channelGroups <= 1 && axes.InputBatch > axes.InputChannels {
		grouped, groups = axes.InputBatch, &batchGroups
	}
	*groups = max(1, *groups) * f.width
	y, err := f.inner.ConvGeneral(f.merge(of(input), grouped), f.merge(of(kernel), axes.KernelOutputChannels), axes,
		strides, pads, inputDilations, dilations, channelGroups, batchGroups)
	if err != nil {
		return nil, err
	}
	dims := f.dims(y)
	dims[axes.OutputChannels] /= f.width
	return f.wrapAt(must(f.inner.Reshape(y, slices.Insert(dims, axes.OutputChannels, f.width)...)), axes.OutputChannels)
}

// merge puts the stack's tensors one after another along an axis.
func (f *function) merge(v *value, axis int) compute.Value {
	dims := slices.Clone(v.shape.Dimensions)
	dims[axis] *= f.width
	return must(f.inner.Reshape(f.move(v.stack, v.stackAxis(), axis), dims...))
}
