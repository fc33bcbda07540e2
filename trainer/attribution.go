package trainer

import (
	"context"
	"fmt"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
)

// A Readout is a number for each image: the inner product of a layer's values
// with the image's own values, which are thus the gradient of whatever is to be explained.
type Readout struct {
	*Network
	Tap Tap
}

// gradient builds the network on x, and differentiates the readout with respect to the node that at then gives.
func (r Readout) gradient(s Scope, x, direction *Node, at func() *Node) *Node {
	r.Spec.Forward(s, x)
	return autodiff.Gradient(inner(r.Tap.values(s), direction), at())[0]
}

// inputGradients is Apply for the readout's gradient with respect to each value of an image.
func (d *Device) inputGradients(ctx context.Context, r Readout, data Data, rows []int, emit func(results []float32) error) error {
	if err := r.Spec.takes(data.Images); err != nil {
		return err
	}
	return d.Apply(ctx, &r.Weights, data, rows, func(s Scope, x, direction *Node) *Node {
		return r.gradient(s, x, direction, func() *Node { return x })
	}, emit)
}

// GradCAM is Apply for the readout's class activation map (Selvaraju and others,
// "Grad-CAM"), with a value for each pixel of an inner layer: the sum of its
// channels, each weighted by its mean gradient. The layer's values are taken as
// departures from a baseline for one image, and negative sums are kept.
func (d *Device) GradCAM(ctx context.Context, r Readout, layer string, baseline []float32, data Data, rows []int, emit func(results []float32) error) error {
	if err := r.Spec.takes(data.Images); err != nil {
		return err
	}
	return d.Apply(ctx, &r.Weights, data, rows, func(s Scope, x, direction *Node) *Node {
		gradient := r.gradient(s, x, direction, func() *Node { return s.Layer(layer) })
		weights := graph.ReduceAndKeep(gradient, graph.ReduceMean, seq.From(1, gradient.Rank()-2)...)
		usual := graph.Reshape(graph.Const(s.graph, baseline), append([]int{1}, gradient.Shape().Dimensions[1:]...)...)
		return graph.ReduceSum(graph.Mul(graph.Sub(s.Layer(layer), usual), weights), gradient.Rank()-1)
	}, emit)
}

// SemiPartialGradient is the gradient, with respect to x, of R* between x and y
// once the part along z is taken from x. All hold the same n rows, one after
// another. It takes memory for some dozens of n×n matrices.
//
// The statistic's denominator is held constant, so that the gradient's inner
// product with x is the statistic. The whole gradient's is 0: it tells how x
// falls short, and not what in x the dependence rests on.
func (d *Device) SemiPartialGradient(n int, x, y, z []float32) ([]float32, error) {
	gradient := make([]float32, len(x))
	return gradient, d.evaluate(n, [][]float32{x, y, z}, [][]float32{gradient}, func(in []*Node) []*Node {
		return autodiff.Gradient(semiPartial(in[0], in[1], in[2]), in[0])
	})
}

// evaluate runs a function of matrices with n rows once, and fills the results.
func (d *Device) evaluate(n int, inputs, results [][]float32, f func(inputs []*Node) []*Node) error {
	program, err := d.compile("function", func(g *graph.Graph) []*Node {
		nodes := make([]*Node, len(inputs))
		for i, input := range inputs {
			nodes[i] = graph.Reshape(vectorParameter(g, fmt.Sprint("input", i), len(input)), n, -1)
		}
		return f(nodes)
	})
	if err != nil {
		return err
	}
	defer program.Finalize()
	uploaded, err := d.upload(inputs...)
	if err != nil {
		return err
	}
	defer uploaded.free()
	outputs, err := program.Execute(uploaded, nil, d.number)
	if err != nil {
		return plain(err)
	}
	defer buffers(outputs).free()
	return buffers(outputs).download(results...)
}
