package trainer

import (
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/graph"
)

// A Multitask is a model of two traits, which are a row's two values.
type Multitask interface {
	// Loss is the [Function] to train on.
	Loss(s Scope, x, values *Node) *Node
	// Shared is a [Function] that gives the features that both traits may use,
	// and then the two predictions.
	Shared(s Scope, x, values *Node) *Node
	// Heads has each trait's weight on each of those features.
	Heads(w *Weights) [2][]float64
}

// Joint is hard parameter sharing: one encoder under two linear heads. Its spec has two outputs.
type Joint struct{ Spec Spec }

// Loss is the mean of the traits' squared errors.
func (j Joint) Loss(s Scope, x, values *Node) *Node { return j.Spec.Regression(s, x, values) }

// Shared gives all features, and the predictions.
func (j Joint) Shared(s Scope, x, _ *Node) *Node {
	features, outputs := j.Spec.Forward(s, x)
	return sideBySide(features, outputs)
}

// Heads has each trait's weights.
func (Joint) Heads(w *Weights) (heads [2][]float64) {
	for i, weight := range w.Trained.part(headWeight).Values {
		heads[i%2] = append(heads[i%2], float64(weight))
	}
	return heads
}

// headWeight names the tensor of a network's head, features by outputs.
const headWeight = "head/weight"

// Adversarial is the shared-private model of Liu, Qiu and Huang's "Adversarial
// Multi-task Learning for Text Classification", laid out as in the DCID paper's
// code. Each trait has a network, of which the first half of the features is
// private and the second shared. Its spec has one output and an even number of features.
type Adversarial struct {
	Spec Spec
	// Reversal, the paper's λ, weighs the discriminator's gradient on its way back into the encoders.
	Reversal float64
	// Orthogonality, the paper's γ, weighs the squared correlations between private and shared features.
	Orthogonality float64
	// Pace is the discriminator's learning rate over the encoders'.
	Pace float64
}

const discriminatorUnits = 32

// halves runs both networks.
func (a Adversarial) halves(s Scope, x *Node) (private, shared [2]*Node, outputs *Node) {
	var each [2]*Node
	for i, member := range PairBlocks {
		var features *Node
		features, each[i] = a.Spec.Forward(s.In(member), x)
		private[i], shared[i] = columnsOf(features, 0, a.Spec.Features/2), columnsOf(features, a.Spec.Features/2, a.Spec.Features)
	}
	return private, shared, sideBySide(each[:]...)
}

// Loss adds to the traits' mean squared error the orthogonality penalty, and the
// cross-entropy of a discriminator that guesses which network shared features
// came from. The encoders get that gradient reversed, and so learn to fool it.
func (a Adversarial) Loss(s Scope, x, values *Node) *Node {
	private, shared, outputs := a.halves(s, x)
	loss := SquaredError(outputs, values)
	for i := range shared {
		reversed := graph.IdentityWithCustomGradient(shared[i], func(_, d *Node) *Node { return graph.MulScalar(d, -a.Reversal) })
		task := graph.AddScalar(graph.ZerosLike(columnsOf(values, 0, 1)), i)
		loss = graph.Add(loss, graph.MulScalar(CrossEntropy(a.discriminate(s.In("discriminator"), reversed), task), 0.5))
		loss = graph.Add(loss, graph.MulScalar(squaredCorrelations(private[i], shared[i]), a.Orthogonality))
	}
	return loss
}

// discriminate gives a logit for each network.
func (a Adversarial) discriminate(s Scope, shared *Node) *Node {
	hidden := relu.activate(s.In("hidden").pacedLinear(shared, discriminatorUnits, a.Pace))
	return s.In("output").pacedLinear(hidden, len(PairBlocks), a.Pace)
}

// pacedLinear is [Scope.Linear] at pace times the learning rate. Adam moves a
// weight equally far whatever its gradient's scale, so weights that are stored
// divided by pace move pace times as far.
func (s Scope) pacedLinear(x *Node, out int, pace float64) *Node {
	draw := func(r *rand.Rand) float32 { return uniform(channels(x))(r) / float32(pace) }
	y := graph.DotProduct(x, s.weight("weight", draw, channels(x), out))
	return graph.MulScalar(graph.Add(y, perChannel(s.weight("bias", draw, out), y)), pace)
}

// squaredCorrelations sums over all pairs of a column of x and one of y. A constant column adds nothing.
func squaredCorrelations(x, y *Node) *Node {
	const epsilon = 1e-8
	unit := func(x *Node) *Node {
		x = graph.Sub(x, perChannel(graph.ReduceMean(x, 0), x))
		return graph.Div(x, perChannel(graph.Sqrt(graph.AddScalar(graph.ReduceSum(graph.Square(x), 0), epsilon)), x))
	}
	return graph.ReduceAllSum(graph.Square(graph.DotProduct(graph.Transpose(unit(x), 0, 1), unit(y))))
}

// Shared gives the mean of the two shared halves, and the predictions.
func (a Adversarial) Shared(s Scope, x, _ *Node) *Node {
	_, shared, outputs := a.halves(s, x)
	return sideBySide(graph.MulScalar(graph.Add(shared[0], shared[1]), 0.5), outputs)
}

// Heads has each network's weights on its shared half.
func (a Adversarial) Heads(w *Weights) (heads [2][]float64) {
	for i, member := range PairBlocks {
		for _, weight := range w.Trained.part(member + "/" + headWeight).Values[a.Spec.Features/2:] {
			heads[i] = append(heads[i], float64(weight))
		}
	}
	return heads
}
