package trainer

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/internal/seq"
)

// normEpsilon is added to batch norm's variance, as in PyTorch.
const normEpsilon = 1e-5

// An activation is the function that follows a batch norm.
type activation int

const (
	identity activation = iota
	relu
	relu6
)

func (a activation) apply(z *Node) *Node {
	switch a {
	case relu:
		return graph.MaxScalar(z, 0)
	case relu6:
		return graph.MinScalar(graph.MaxScalar(z, 0), 6)
	default:
		return z
	}
}

// gate is the gradient with respect to z, given that with respect to the activation.
func (a activation) gate(z, d *Node) *Node {
	zero := graph.ScalarZero(z.Graph(), z.DType())
	switch a {
	case relu:
		return graph.Where(graph.GreaterThan(z, zero), d, zero)
	case relu6:
		return graph.Where(graph.LessThan(graph.Abs(graph.AddScalar(z, -3)), graph.ConstAs(z, 3)), d, zero)
	default:
		return d
	}
}

// activate applies an activation by itself.
func (a activation) activate(z *Node) *Node {
	return withGradient(a.apply(z), []*Node{z}, func(d *Node) []*Node { return []*Node{a.gate(z, d)} })
}

// affine is x·scale + shift, by channel.
func affine(x, scale, shift *Node) *Node {
	return graph.Add(graph.Mul(x, perChannel(scale, x)), perChannel(shift, x))
}

// norm is batch norm and its activation. It is written from plain ops, which
// every backend has, and so that only sums and multiply-adds touch all of x.
func (s Scope) norm(x *Node, act activation) *Node {
	return s.normWith(x, s.weight("gain", always(1), channels(x)), s.weight("bias", always(0), channels(x)), act)
}

// standardize is batch norm without a gain or a bias to learn.
func (s Scope) standardize(x *Node) *Node {
	shape := batchOf(x.DType(), channels(x), nil)
	return s.normWith(x, graph.Ones(s.graph, shape), graph.Zeros(s.graph, shape), identity)
}

func (s Scope) normWith(x, gain, bias *Node, act activation) *Node {
	dims := []int{channels(x)}
	mean, variance := s.tensor(s.running, "mean", always(0), dims), s.tensor(s.running, "variance", always(1), dims)
	if !s.Training() {
		scale := graph.Mul(gain, graph.Rsqrt(graph.AddScalar(variance, normEpsilon)))
		return act.activate(affine(x, scale, graph.Sub(bias, graph.Mul(mean, scale))))
	}

	n := float64(x.Shape().Size() / channels(x))
	sum := func(x *Node) *Node { return graph.ReduceSum(x, seq.UpTo(x.Rank()-1)...) }
	batchMean := graph.MulScalar(sum(x), 1/n)
	batchVariance := graph.MaxScalar(graph.Sub(graph.MulScalar(sum(graph.Square(x)), 1/n), graph.Square(batchMean)), 0)
	s.track("mean", mean, batchMean)
	s.track("variance", variance, graph.MulScalar(batchVariance, n/max(1, n-1)))

	perSD := graph.Rsqrt(graph.AddScalar(batchVariance, normEpsilon))
	scale := graph.Mul(gain, perSD)
	z := affine(x, scale, graph.Sub(bias, graph.Mul(batchMean, scale)))
	return withGradient(act.apply(z), []*Node{x, gain, bias}, func(d *Node) []*Node {
		dz := act.gate(z, d)
		dBias := sum(dz)
		dGain := graph.Mul(perSD, graph.Sub(sum(graph.Mul(dz, x)), graph.Mul(batchMean, dBias)))
		// The batch's mean and variance add a term that is linear in x.
		slope := graph.MulScalar(graph.Mul(dGain, perSD), -1/n)
		intercept := graph.Sub(graph.MulScalar(dBias, -1/n), graph.Mul(slope, batchMean))
		return []*Node{graph.Mul(graph.Add(affine(x, slope, intercept), dz), perChannel(scale, x)), dGain, dBias}
	})
}

// track moves a running statistic towards the batch's.
func (s Scope) track(name string, running, batch *Node) {
	s.running.nodes[s.prefix+name] = graph.Add(running, graph.Mul(s.momentum, graph.Sub(batch, running)))
}
