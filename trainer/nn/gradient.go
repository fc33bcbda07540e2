package nn

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
)

// withGradient returns y, to be differentiated by the given function, which
// takes the gradient with respect to y and returns those of the inputs.
//
// GoMLX has custom gradients only for the identity. So the inputs pass through
// identities into a branch that is never chosen, which makes them part of y's
// gradient; backends drop that branch when they compile.
func withGradient(y *Node, inputs []*Node, gradient func(dy *Node) []*Node) *Node {
	var gradients []*Node
	unused := graph.ScalarZero(y.Graph(), dtypes.Float32)
	for i, input := range inputs {
		hooked := graph.IdentityWithCustomGradient(input, func(_, _ *Node) *Node { return gradients[i] })
		unused = graph.Add(unused, graph.ReduceAllSum(graph.ConvertDType(hooked, dtypes.Float32)))
	}
	y = graph.Where(graph.Const(y.Graph(), true), graph.StopGradient(y), graph.ConvertDType(unused, y.DType()))
	return graph.IdentityWithCustomGradient(y, func(_, dy *Node) *Node {
		gradients = gradient(dy)
		return dy
	})
}
