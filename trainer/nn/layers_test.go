package nn_test

import (
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/nn"
)

// A transposed convolution is linear in its input and in its kernel, so each gradient's inner product with any value is the result for that value.
func TestTransposedConvolutionGradients(t *testing.T) {
	for _, dims := range [][]int{{8, 7, 3}, {5, 2, 1, 2}} {
		coarse := []int{2}
		for _, dim := range dims[:len(dims)-1] {
			coarse = append(coarse, (dim+1)/2)
		}
		coarse = append(coarse, 4)
		kernel := nn.Tensor{Name: "weight", Dims: append(slices.Repeat([]int{4}, len(dims)-1), dims[len(dims)-1], 4)}
		run := func(y, k []float32) (value float64, gradients [][]float32) {
			results := [][]float32{make([]float32, len(y)), make([]float32, len(k)), {0}}
			traintest.Check(t, traintest.Open(t, "cpu", 1).Evaluate(1, [][]float32{y, k, traintest.Dependent(3, 2, array.Len(dims))}, results, func(in []*nn.Node) []*nn.Node {
				s := nn.Bind(in[0].Graph(), &nn.Weights{Trained: nn.Vector{Tensors: []nn.Tensor{kernel}}}, graph.Reshape(in[1], -1), nil)
				image := s.Upsample(graph.Reshape(in[0], coarse...), dims)
				sum := nn.Inner(image, graph.ReshapeWithShape(in[2], image.Shape()))
				return append(autodiff.Gradient(sum, in[0], s.Trained("")[0]), sum)
			}))
			return float64(results[2][0]), results
		}
		y, k := traintest.Dependent(1, array.Len(coarse), 1), traintest.Dependent(2, kernel.Size(), 1)
		otherY, otherK := traintest.Dependent(4, len(y), 1), traintest.Dependent(5, len(k), 1)
		_, gradients := run(y, k)
		forY, _ := run(otherY, k)
		forK, _ := run(y, otherK)
		if gap := traintest.Distance([]float64{traintest.Dot(gradients[0], otherY), traintest.Dot(gradients[1], otherK)}, []float64{forY, forK}); !(gap < 1e-4) {
			t.Errorf("%v: the gradients are off by %.2g", dims, gap)
		}
	}
}
