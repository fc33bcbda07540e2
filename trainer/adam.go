package trainer

import (
	"math"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
)

// The constants of Adam and of batch norm's running statistics are PyTorch's defaults.
const (
	beta1, beta2 = 0.9, 0.999
	adamEpsilon  = 1e-8
	normMomentum = 0.1
)

// The vectors that a step takes first, and returns.
const (
	trainedSlot = iota
	runningSlot
	firstMomentSlot
	secondMomentSlot
	lossSlot // the sum of the rows' losses so far in the epoch
	slots
)

// The numbers that change from step to step, which are a step's last input.
const (
	stepSize     = iota // the rate, corrected for the first moment's bias
	secondScale         // the correction of the second moment's bias
	shrinkage           // what weight decay leaves of a weight
	runningShare        // of this batch in the running statistics
	controls
)

// stepControls gives those numbers for a step, counted from 0, whose batch is the given share of a full one.
func stepControls(step int, rate, decay, fullness float64) []float32 {
	t := float64(step + 1)
	return []float32{
		stepSize:    float32(rate / (1 - math.Pow(beta1, t))),
		secondScale: float32(1 / (1 - math.Pow(beta2, t))),
		shrinkage:   float32(1 - rate*decay),
		// The first batches are averaged evenly, so that a short training does not keep the starting values.
		runningShare: float32(max(normMomentum, 1/t) * min(1, fullness)),
	}
}

// compileStep builds one AdamW step on n rows. The loss is divided by the size
// of a full batch, so that every row weighs the same, also in a short last one.
func compileStep(backend compute.Backend, products dtypes.DType, w *Weights, f *feed, loss Function, n, full int) (compute.Executable, error) {
	return compile(backend, "training", func(g *graph.Graph) []*Node {
		s := weightParameters(g, w)
		first, second := vectorParameter(g, "first", w.Trained.Size()), vectorParameter(g, "second", w.Trained.Size())
		total := vectorParameter(g, "loss", 1)
		x, values := f.parameters(g, n)
		all := vectorParameter(g, "controls", controls)
		control := func(i int) *Node { return graph.Reshape(graph.Slice(all, graph.AxisElem(i))) }
		s.products, s.momentum = products, control(runningShare)

		sum := graph.ReduceAllSum(loss(s, x, values))
		gradient := flatten(autodiff.Gradient(graph.MulScalar(sum, 1/float64(full)), s.trained.inOrder()...))

		first = graph.Add(graph.MulScalar(first, beta1), graph.MulScalar(gradient, 1-beta1))
		second = graph.Add(graph.MulScalar(second, beta2), graph.MulScalar(graph.Square(gradient), 1-beta2))
		spread := graph.AddScalar(graph.Sqrt(graph.Mul(second, control(secondScale))), adamEpsilon)
		trained := graph.Sub(graph.Mul(s.trained.flat, control(shrinkage)), graph.Div(graph.Mul(first, control(stepSize)), spread))
		return []*Node{
			trainedSlot: trained, runningSlot: flatten(s.running.inOrder()),
			firstMomentSlot: first, secondMomentSlot: second, lossSlot: graph.Add(total, sum),
		}
	})
}
