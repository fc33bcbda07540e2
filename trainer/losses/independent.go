package losses

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// A Penalty is a loss term for the distance correlation between a network's layers and something else.
type Penalty struct {
	// Weight is the paper's α.
	Weight   float64
	Centring Centring
	// Taps are the layers, each of which has a term of that weight.
	Taps []arch.Tap
	// Whiten takes each layer through [Whiten].
	Whiten bool
	// Partial penalises only the positive [Partial] distance correlation given the target.
	// Two good networks agree on the target, and could be set apart in that only by making one of them worse.
	Partial bool
}

// between is what is added to each row's loss. The target is used only by a partial penalty.
func (p Penalty) between(x, y, target *nn.Node) *nn.Node {
	if p.Partial {
		return graph.MulScalar(graph.MaxScalar(Partial(x, y, target), 0), p.Weight)
	}
	return graph.MulScalar(DistanceCorrelation(x, y, p.Centring), p.Weight)
}

// seen is a layer as the penalty sees it. s holds the statistics of its whitening.
func (p Penalty) seen(s nn.Scope, layer *nn.Node) *nn.Node {
	if p.Whiten {
		return Whiten(s.In("penalty"), layer)
	}
	return layer
}

// points has the coordinates of a network's targets: a number, or the indicators of a class.
func points(spec arch.Spec, targets *nn.Node) *nn.Node {
	if spec.Outputs > 1 {
		return nn.OneHot(targets, spec.Outputs)
	}
	return targets
}

// NetworkScope holds the network of an [Independent] loss, for [nn.Weights.Part].
const NetworkScope = "network"

// Independent is Supervised with a penalty between its layers and some variables. A row's values are its target
// and then those variables, of the given widths. Layers and variables pair off in order, or one meets all the others.
func Independent(spec arch.Spec, criterion Criterion, p Penalty, widths ...int) nn.Function {
	return func(s nn.Scope, x, values *nn.Node) *nn.Node {
		network, target := s.In(NetworkScope), nn.Columns(values, 0, 1)
		loss := Supervised(spec, criterion)(network, x, target)
		var layers, variables []*nn.Node
		for i, tap := range p.Taps {
			layers = append(layers, p.seen(s.In(fmt.Sprint("tap", i+1)), tap.Values(network)))
		}
		first := 1
		for _, width := range widths {
			variables, first = append(variables, nn.Columns(values, first, first+width)), first+width
		}
		for i := range max(len(layers), len(variables)) {
			loss = graph.Add(loss, p.between(layers[i%len(layers)], variables[i%len(variables)], points(spec, target)))
		}
		return loss
	}
}

// PairBlocks names the scopes of a Pair's networks, for a training's Blocks and for [nn.Weights.Part].
var PairBlocks = []string{"first", "second"}

// Pair is the loss of two supervised networks, with a penalty between their layers. It does not whiten them.
func Pair(spec arch.Spec, criterion Criterion, p Penalty) nn.Function {
	return func(s nn.Scope, x, values *nn.Node) *nn.Node {
		first, second, loss := s.In(PairBlocks[0]), s.In(PairBlocks[1]), Supervised(spec, criterion)
		sum := graph.Add(loss(first, x, values), loss(second, x, values))
		for _, tap := range p.Taps {
			sum = graph.Add(sum, p.between(tap.Values(first), tap.Values(second), points(spec, values)))
		}
		return sum
	}
}
