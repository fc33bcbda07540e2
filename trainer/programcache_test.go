package trainer

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
)

func TestGraphsThatDifferAreCompiledApart(t *testing.T) {
	convolve := func(pad [2]int) func(x *nn.Node) *nn.Node {
		return func(x *nn.Node) *nn.Node {
			w := &nn.Weights{Trained: nn.Vector{Tensors: []nn.Tensor{{Name: "weight", Dims: []int{3, 1, 1}}}}}
			return nn.Bind(x.Graph(), w, vectorParameter(x.Graph(), "trained", 3), nil).Conv(x, 1, nn.Filter{Size: 3, Strides: []int{1}, Pads: [][2]int{pad}})
		}
	}
	seen := map[string]int{}
	for i, build := range []func(x *nn.Node) *nn.Node{
		convolve([2]int{1, 1}),
		convolve([2]int{2, 0}),
		func(x *nn.Node) *nn.Node { return graph.MulScalar(x, 0.1) },
		func(x *nn.Node) *nn.Node { return graph.MulScalar(x, 0.1000001) },
		func(x *nn.Node) *nn.Node { return graph.Sub(x, graph.Abs(x)) },
		func(x *nn.Node) *nn.Node { return graph.Sub(graph.Abs(x), x) },
	} {
		for range 2 {
			g := graph.NewGraph(planner(), "test")
			seen[fingerprint(g, []*nn.Node{build(graph.Parameter(g, "x", shapes.Make(dtypes.Float32, 1, 9, 1)))})]++
		}
		if len(seen) != i+1 {
			t.Fatalf("%d graphs, each built twice, have %d fingerprints", i+1, len(seen))
		}
	}
}
