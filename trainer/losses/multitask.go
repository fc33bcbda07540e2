package losses

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// A Multitask is a model of two traits, which are a row's two values.
type Multitask interface {
	// Loss is the [nn.Function] to train on.
	Loss(s nn.Scope, x, values *nn.Node) *nn.Node
	// Shared is a [nn.Function] that gives the features that both traits may use,
	// and then the two predictions.
	Shared(s nn.Scope, x, values *nn.Node) *nn.Node
	// Heads has each trait's weight on each of those features.
	Heads(w *nn.Weights) [2][]float64
}

// Joint is hard parameter sharing: one encoder under two linear heads. Its spec has two outputs.
type Joint struct{ Spec arch.Spec }

// Loss is the mean of the traits' squared errors.
func (j Joint) Loss(s nn.Scope, x, values *nn.Node) *nn.Node { return Regression(j.Spec)(s, x, values) }

// Shared gives all features, and the predictions.
func (j Joint) Shared(s nn.Scope, x, _ *nn.Node) *nn.Node {
	features, outputs := j.Spec.Forward(s, x)
	return nn.SideBySide(features, outputs)
}

// Heads has each trait's weights.
func (Joint) Heads(w *nn.Weights) (heads [2][]float64) {
	for i, weight := range w.Trained.Under(headWeight) {
		heads[i%2] = append(heads[i%2], float64(weight))
	}
	return heads
}

// headWeight names the tensor of a network's head, features by outputs.
const headWeight = arch.HeadScope + "/weight"

// Adversarial is the shared-private model of Liu, Qiu and Huang's "Adversarial
// Multi-task Learning for Text Classification", laid out as in the DCID paper's
// code. Each trait has a network, of which the first half of the features is
// private and the second shared. Its spec has one output and an even number of features.
type Adversarial struct {
	Spec arch.Spec
	// Reversal, the paper's λ, weighs the discriminator's gradient on its way back into the encoders.
	Reversal float64
	// Orthogonality, the paper's γ, weighs the squared correlations between private and shared features.
	Orthogonality float64
	// RateFactor is the discriminator's learning rate over the encoders'.
	RateFactor float64
}

const discriminatorUnits = 32

// halves runs both networks.
func (a Adversarial) halves(s nn.Scope, x *nn.Node) (private, shared [2]*nn.Node, outputs *nn.Node) {
	var each [2]*nn.Node
	for i, member := range PairBlocks {
		var features *nn.Node
		features, each[i] = a.Spec.Forward(s.In(member), x)
		private[i], shared[i] = nn.Columns(features, 0, a.Spec.Features/2), nn.Columns(features, a.Spec.Features/2, a.Spec.Features)
	}
	return private, shared, nn.SideBySide(each[:]...)
}

// Loss adds to the traits' mean squared error the orthogonality penalty, and the
// cross-entropy of a discriminator that guesses which network shared features
// came from. The encoders get that gradient reversed, and so learn to fool it.
func (a Adversarial) Loss(s nn.Scope, x, values *nn.Node) *nn.Node {
	private, shared, outputs := a.halves(s, x)
	loss := SquaredError(outputs, values)
	for i := range shared {
		reversed := graph.IdentityWithCustomGradient(shared[i], func(_, d *nn.Node) *nn.Node { return graph.MulScalar(d, -a.Reversal) })
		task := graph.AddScalar(graph.ZerosLike(nn.Columns(values, 0, 1)), i)
		loss = graph.Add(loss, graph.MulScalar(CrossEntropy(a.discriminate(s.In("discriminator"), reversed), task), 0.5))
		loss = graph.Add(loss, graph.MulScalar(squaredCorrelations(private[i], shared[i]), a.Orthogonality))
	}
	return loss
}

// discriminate gives a logit for each network.
func (a Adversarial) discriminate(s nn.Scope, shared *nn.Node) *nn.Node {
	hidden := nn.ReLU.Apply(s.In("hidden").ScaledLinear(shared, discriminatorUnits, a.RateFactor))
	return s.In("output").ScaledLinear(hidden, len(PairBlocks), a.RateFactor)
}

// squaredCorrelations sums over all pairs of a column of x and one of y. A constant column adds nothing.
func squaredCorrelations(x, y *nn.Node) *nn.Node {
	const epsilon = 1e-8
	unit := func(x *nn.Node) *nn.Node {
		x = centered(x)
		return graph.Div(x, nn.PerChannel(graph.Sqrt(graph.AddScalar(graph.ReduceSum(graph.Square(x), 0), epsilon)), x))
	}
	return graph.ReduceAllSum(graph.Square(graph.DotProduct(graph.Transpose(unit(x), 0, 1), unit(y))))
}

// centered takes each column's mean from it.
func centered(x *nn.Node) *nn.Node { return graph.Sub(x, nn.PerChannel(graph.ReduceMean(x, 0), x)) }

// Shared gives the mean of the two shared halves, and the predictions.
func (a Adversarial) Shared(s nn.Scope, x, _ *nn.Node) *nn.Node {
	_, shared, outputs := a.halves(s, x)
	return nn.SideBySide(graph.MulScalar(graph.Add(shared[0], shared[1]), 0.5), outputs)
}

// Heads has each network's weights on its shared half.
func (a Adversarial) Heads(w *nn.Weights) (heads [2][]float64) {
	for i, member := range PairBlocks {
		for _, weight := range w.Trained.Under(member + "/" + headWeight)[a.Spec.Features/2:] {
			heads[i] = append(heads[i], float64(weight))
		}
	}
	return heads
}
