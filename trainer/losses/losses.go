// Package losses has the objectives that networks are trained on, as GoMLX graphs.
package losses

import (
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// A Criterion gives each row's loss from a network's outputs and the row's targets.
type Criterion func(outputs, targets *nn.Node) *nn.Node

// SquaredError is the mean over the outputs, each of which has a target.
func SquaredError(outputs, targets *nn.Node) *nn.Node {
	return graph.ReduceMean(graph.Square(graph.Sub(outputs, targets)), 1)
}

// CrossEntropy takes a logit for each class, and one target: the class's number, from 0.
func CrossEntropy(logits, class *nn.Node) *nn.Node {
	return softCrossEntropy(logits, nn.OneHot(class, nn.Channels(logits)))
}

// softCrossEntropy takes a probability for each class as its target.
func softCrossEntropy(logits, probabilities *nn.Node) *nn.Node {
	return graph.Neg(graph.ReduceSum(graph.Mul(graph.LogSoftmax(logits), probabilities), 1))
}

// Supervised is the loss of a network whose targets are the values.
func Supervised(spec arch.Spec, criterion Criterion) nn.Function {
	return func(s nn.Scope, x, values *nn.Node) *nn.Node {
		_, outputs := spec.Forward(s, x)
		return criterion(outputs, values)
	}
}

// Regression is Supervised with SquaredError.
func Regression(spec arch.Spec) nn.Function { return Supervised(spec, SquaredError) }

// Softmax gives each class's probability from one row of logits, and the likeliest class.
func Softmax(logits []float32) (probabilities []float64, likeliest int) {
	likeliest = max(0, slices.Index(logits, slices.Max(logits)))
	probabilities = make([]float64, len(logits))
	var sum float64
	for i, logit := range logits {
		probabilities[i] = math.Exp(float64(logit - logits[likeliest]))
		sum += probabilities[i]
	}
	for i := range probabilities {
		probabilities[i] /= sum
	}
	return probabilities, likeliest
}
