package nn

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
)

// normEpsilon is added to batch norm's variance, as in PyTorch.
const normEpsilon = 1e-5

// An Activation is the function that follows a batch norm.
type Activation int

// The activations.
const (
	Identity Activation = iota
	ReLU
	ReLU6
)

func (a Activation) forward(z *Node) *Node {
	switch a {
	case ReLU:
		return graph.MaxScalar(z, 0)
	case ReLU6:
		return graph.MinScalar(graph.MaxScalar(z, 0), 6)
	default:
		return z
	}
}

// backward is the gradient with respect to z, given that with respect to the activation.
func (a Activation) backward(z, d *Node) *Node {
	zero := graph.ScalarZero(z.Graph(), z.DType())
	switch a {
	case ReLU:
		return graph.Where(graph.GreaterThan(z, zero), d, zero)
	case ReLU6:
		return graph.Where(graph.LessThan(graph.Abs(graph.AddScalar(z, -3)), graph.ConstAs(z, 3)), d, zero)
	default:
		return d
	}
}

// Apply applies the activation without batch norm.
func (a Activation) Apply(z *Node) *Node {
	return withGradient(a.forward(z), []*Node{z}, func(d *Node) []*Node { return []*Node{a.backward(z, d)} })
}

// affine is x·scale + shift, by channel.
func affine(x, scale, shift *Node) *Node {
	return graph.Add(graph.Mul(x, PerChannel(scale, x)), PerChannel(shift, x))
}

// BatchNorm is batch norm and its activation. It is written from plain ops, which
// every backend has, and so that only sums and multiply-adds touch all of x.
func (s Scope) BatchNorm(x *Node, act Activation) *Node {
	return s.normWith(x, s.Weight("gain", Constant(1), Channels(x)), s.Weight("bias", Constant(0), Channels(x)), act)
}

// Standardize is batch norm without a gain or a bias to learn.
func (s Scope) Standardize(x *Node) *Node {
	shape := BatchShape(x.DType(), Channels(x), nil)
	return s.normWith(x, graph.Ones(s.graph, shape), graph.Zeros(s.graph, shape), Identity)
}

func (s Scope) normWith(x, gain, bias *Node, act Activation) *Node {
	dims := []int{Channels(x)}
	mean, variance := s.tensor(s.running, "mean", Constant(0), dims), s.tensor(s.running, "variance", Constant(1), dims)
	if !s.Training() {
		scale := graph.Mul(gain, graph.Rsqrt(graph.AddScalar(variance, normEpsilon)))
		return act.Apply(affine(x, scale, graph.Sub(bias, graph.Mul(mean, scale))))
	}

	n := float64(x.Shape().Size() / Channels(x))
	sum := func(x *Node) *Node { return graph.ReduceSum(x, seq.UpTo(x.Rank()-1)...) }
	batchMean := graph.MulScalar(sum(x), 1/n)
	batchVariance := graph.MaxScalar(graph.Sub(graph.MulScalar(sum(graph.Square(x)), 1/n), graph.Square(batchMean)), 0)
	s.track("mean", mean, batchMean)
	s.track("variance", variance, graph.MulScalar(batchVariance, n/max(1, n-1)))

	perSD := graph.Rsqrt(graph.AddScalar(batchVariance, normEpsilon))
	scale := graph.Mul(gain, perSD)
	z := affine(x, scale, graph.Sub(bias, graph.Mul(batchMean, scale)))
	return withGradient(act.forward(z), []*Node{x, gain, bias}, func(d *Node) []*Node {
		dz := act.backward(z, d)
		dBias := sum(dz)
		dGain := graph.Mul(perSD, graph.Sub(sum(graph.Mul(dz, x)), graph.Mul(batchMean, dBias)))
		// The batch's mean and variance add a term that is linear in x.
		slope := graph.MulScalar(graph.Mul(dGain, perSD), -1/n)
		intercept := graph.Sub(graph.MulScalar(dBias, -1/n), graph.Mul(slope, batchMean))
		return []*Node{graph.Mul(graph.Add(affine(x, slope, intercept), dz), PerChannel(scale, x)), dGain, dBias}
	})
}

// track moves a running statistic towards the batch's.
func (s Scope) track(name string, running, batch *Node) {
	s.running.nodes[s.prefix+name] = graph.Add(running, graph.Mul(s.momentum, graph.Sub(batch, running)))
}

// Tracked is the running mean of a statistic of each training batch, this one included. It has no gradient.
func (s Scope) Tracked(name string, batch *Node) *Node {
	running := s.tensor(s.running, name, Constant(0), batch.Shape().Dimensions)
	if s.Training() {
		s.track(name, running, graph.StopGradient(batch))
	}
	return s.running.nodes[s.prefix+name]
}
