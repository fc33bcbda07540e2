package attribution

import (
	"context"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

// A Readout is a number for each image: the inner product of a layer's values
// with the image's own values, which are thus the gradient of whatever is to be explained.
type Readout struct {
	*arch.Network
	Tap arch.Tap
}

// gradient builds the network on x, and differentiates the readout with respect to the node that at then gives.
func (r Readout) gradient(s nn.Scope, x, direction *nn.Node, at func() *nn.Node) *nn.Node {
	r.Spec.Forward(s, x)
	return autodiff.Gradient(nn.Inner(r.Tap.Values(s), direction), at())[0]
}

// inputGradients is [trainer.Device.Apply] for the readout's gradient with respect to each value of an image.
func (r Readout) inputGradients(ctx context.Context, d *trainer.Device, data trainer.Data, rows []int, emit func(results []float32) error) error {
	if err := r.Spec.Takes(data.Images.Shape()); err != nil {
		return err
	}
	return d.Apply(ctx, &r.Weights, data, rows, func(s nn.Scope, x, direction *nn.Node) *nn.Node {
		return r.gradient(s, x, direction, func() *nn.Node { return x })
	}, emit)
}

// GradCAM is [trainer.Device.Apply] for the readout's class activation map (Selvaraju and others,
// "Grad-CAM"), with a value for each pixel of an inner layer: the sum of its
// channels, each weighted by its mean gradient. The layer's values are taken as
// differences from a baseline for one image, and negative sums are kept.
func (r Readout) GradCAM(ctx context.Context, d *trainer.Device, layer string, baseline []float32, data trainer.Data, rows []int, emit func(results []float32) error) error {
	if err := r.Spec.Takes(data.Images.Shape()); err != nil {
		return err
	}
	return d.Apply(ctx, &r.Weights, data, rows, func(s nn.Scope, x, direction *nn.Node) *nn.Node {
		gradient := r.gradient(s, x, direction, func() *nn.Node { return s.Layer(layer) })
		weights := graph.ReduceAndKeep(gradient, graph.ReduceMean, seq.From(1, gradient.Rank()-2)...)
		mean := graph.Reshape(graph.Const(s.Graph(), baseline), append([]int{1}, gradient.Shape().Dimensions[1:]...)...)
		return graph.ReduceSum(graph.Mul(graph.Sub(s.Layer(layer), mean), weights), gradient.Rank()-1)
	}, emit)
}

// SemiPartialGradient is the gradient, with respect to x, of R* between x and y
// once the part along z is taken from x. All hold the same n rows, one after
// another. It takes memory for some dozens of n×n matrices.
//
// The statistic's denominator is held constant, so that the gradient's inner
// product with x is the statistic. That of the full gradient is 0, since R*
// does not change with the scale of x.
func SemiPartialGradient(d *trainer.Device, n int, x, y, z []float32) ([]float32, error) {
	gradient := make([]float32, len(x))
	return gradient, d.Evaluate(n, [][]float32{x, y, z}, [][]float32{gradient}, func(in []*nn.Node) []*nn.Node {
		return autodiff.Gradient(losses.SemiPartial(in[0], in[1], in[2]), in[0])
	})
}
