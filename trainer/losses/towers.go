package losses

import (
	"fmt"
	"math"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// TowerScope holds the weights of g, g1 or g2 in one run of [Towers].
func TowerScope(run, tower int) string { return fmt.Sprint("run", run, "tower", tower) }

// Towers are three networks of one output: g for what two traits share, and g1 and g2 for
// what is private to each. They predict the standardised traits as a·g + g1 and b·g + g2.
type Towers struct {
	// Specs are those of g, g1 and g2.
	Specs [3]arch.Spec
	// Correlation is the product ab. The ratio of a to b is learned.
	Correlation float64
	// Runs is the number of such triples. They share their batches, and no weights.
	Runs int
}

// Loss is the [nn.Function] to train on. A row's two values are the traits.
func (t Towers) Loss(s nn.Scope, x, values *nn.Node) *nn.Node {
	total := t.runLoss(s, 0, x, values)
	for run := 1; run < t.Runs; run++ {
		total = graph.Add(total, t.runLoss(s, run, x, values))
	}
	return graph.DivScalar(total, float64(t.Runs))
}

func (t Towers) runLoss(s nn.Scope, run int, x, values *nn.Node) *nn.Node {
	var g [3]*nn.Node
	for i, spec := range t.Specs {
		_, g[i] = spec.Forward(s.In(TowerScope(run, i)), x)
	}
	ratio := graph.Exp(graph.MulScalar(s.Weight(fmt.Sprint("tilt", run), nn.Constant(0), 1, 1), 0.5))
	root := math.Sqrt(math.Abs(t.Correlation))
	first := graph.MulScalar(graph.Mul(g[0], ratio), root)
	second := graph.MulScalar(graph.Div(g[0], ratio), math.Copysign(root, t.Correlation))
	return SquaredError(centered(nn.SideBySide(graph.Add(first, g[1]), graph.Add(second, g[2]))), centered(values))
}
