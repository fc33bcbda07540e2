package trainer

import "github.com/gomlx/gomlx/core/graph"

// Regression is the loss of a network whose outputs should be the values: the mean squared error.
func (spec Spec) Regression(s Scope, x, values *Node) *Node {
	_, outputs := spec.Forward(s, x)
	return graph.ReduceMean(graph.Square(graph.Sub(outputs, values)), 1)
}
