package trainer

import "github.com/gomlx/gomlx/core/graph"

// A Penalty is a price on the dependence between a network's layer and something else.
type Penalty struct {
	// Weight is the paper's α.
	Weight   float64
	Centring Centring
	Tap      Tap
}

// between is what is added to each row's loss.
func (p Penalty) between(x, y *Node) *Node {
	return graph.MulScalar(DistanceCorrelation(x, y, p.Centring), p.Weight)
}

// Independent is Supervised with a penalty for each of some variables. A row's
// values are its target and then those variables, of the given widths.
func (spec Spec) Independent(criterion Criterion, p Penalty, widths ...int) Function {
	return func(s Scope, x, values *Node) *Node {
		loss := spec.Supervised(criterion)(s, x, columnsOf(values, 0, 1))
		layer, first := p.Tap.values(s), 1
		for _, width := range widths {
			loss = graph.Add(loss, p.between(layer, columnsOf(values, first, first+width)))
			first += width
		}
		return loss
	}
}

// PairBlocks names the scopes of a Pair's networks, for [Training.Blocks] and [Weights.Part].
var PairBlocks = []string{"first", "second"}

// Pair is the loss of two supervised networks, with a penalty between their layers.
func (spec Spec) Pair(criterion Criterion, p Penalty) Function {
	return func(s Scope, x, values *Node) *Node {
		first, second, loss := s.In(PairBlocks[0]), s.In(PairBlocks[1]), spec.Supervised(criterion)
		sum := graph.Add(loss(first, x, values), loss(second, x, values))
		return graph.Add(sum, p.between(p.Tap.values(first), p.Tap.values(second)))
	}
}
