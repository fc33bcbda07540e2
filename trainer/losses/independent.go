package losses

import (
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// A Penalty is a loss term for the distance correlation between a network's layer and something else.
type Penalty struct {
	// Weight is the paper's α.
	Weight   float64
	Centring Centring
	Tap      arch.Tap
}

// between is what is added to each row's loss.
func (p Penalty) between(x, y *nn.Node) *nn.Node {
	return graph.MulScalar(DistanceCorrelation(x, y, p.Centring), p.Weight)
}

// Independent is Supervised with a penalty for each of some variables. A row's
// values are its target and then those variables, of the given widths.
func Independent(spec arch.Spec, criterion Criterion, p Penalty, widths ...int) nn.Function {
	return func(s nn.Scope, x, values *nn.Node) *nn.Node {
		loss := Supervised(spec, criterion)(s, x, nn.Columns(values, 0, 1))
		layer, first := p.Tap.Values(s), 1
		for _, width := range widths {
			loss = graph.Add(loss, p.between(layer, nn.Columns(values, first, first+width)))
			first += width
		}
		return loss
	}
}

// PairBlocks names the scopes of a Pair's networks, for a training's Blocks and for [nn.Weights.Part].
var PairBlocks = []string{"first", "second"}

// Pair is the loss of two supervised networks, with a penalty between their layers.
func Pair(spec arch.Spec, criterion Criterion, p Penalty) nn.Function {
	return func(s nn.Scope, x, values *nn.Node) *nn.Node {
		first, second, loss := s.In(PairBlocks[0]), s.In(PairBlocks[1]), Supervised(spec, criterion)
		sum := graph.Add(loss(first, x, values), loss(second, x, values))
		return graph.Add(sum, p.between(p.Tap.Values(first), p.Tap.Values(second)))
	}
}
