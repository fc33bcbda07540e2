package trainer

import (
	"github.com/gomlx/gomlx/core/graph"
)

// A Criterion gives each row's loss from a network's outputs and the row's targets.
type Criterion func(outputs, targets *Node) *Node

// SquaredError is the mean over the outputs, each of which has a target.
func SquaredError(outputs, targets *Node) *Node {
	return graph.ReduceMean(graph.Square(graph.Sub(outputs, targets)), 1)
}

// CrossEntropy takes a logit for each class, and one target: the class's number, from 0.
func CrossEntropy(logits, class *Node) *Node {
	return graph.Neg(graph.ReduceSum(graph.Mul(graph.LogSoftmax(logits), oneHot(class, channels(logits))), 1))
}

// oneHot makes indicators of a column of class numbers.
func oneHot(class *Node, classes int) *Node {
	numbers := graph.Iota(class.Graph(), batchOf(class.DType(), rowCount(class), []int{classes}), 1)
	return graph.ConvertDType(graph.Equal(numbers, class), class.DType())
}

// Supervised is the loss of a network whose targets are the values.
func (spec Spec) Supervised(criterion Criterion) Function {
	return func(s Scope, x, values *Node) *Node {
		_, outputs := spec.Forward(s, x)
		return criterion(outputs, values)
	}
}

// Regression is Supervised with SquaredError.
func (spec Spec) Regression(s Scope, x, values *Node) *Node {
	return spec.Supervised(SquaredError)(s, x, values)
}
