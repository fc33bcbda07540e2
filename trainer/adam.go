package trainer

import (
	"fmt"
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

// A stepper builds AdamW steps on a loss.
type stepper struct {
	weights  *Weights
	loss     Function
	blocks   []string
	products dtypes.DType
	// full is the size of a full batch. A step's loss is divided by it, so that
	// every row weighs the same, also in a short last batch.
	full int
}

// compile builds a program that takes the given number of steps on so many rows.
// Every batch but the last is full.
func (st stepper) compile(f *feed, steps, rows int) (compute.Executable, error) {
	return f.device.compile("training", func(g *graph.Graph) []*Node {
		n := st.weights.Trained.Size()
		state := make([]*Node, slots)
		for slot, size := range []int{trainedSlot: n, runningSlot: st.weights.Running.Size(), firstMomentSlot: n, secondMomentSlot: n, lossSlot: 1} {
			state[slot] = vectorParameter(g, fmt.Sprint("state", slot), size)
		}
		x, values := f.parameters(g, rows)
		all := graph.Reshape(vectorParameter(g, "controls", steps*controls), steps, controls)
		for step := range steps {
			batch := graph.AxisRange(step*st.full, (step+1)*st.full)
			if step == steps-1 {
				batch = graph.AxisRange(step * st.full)
			}
			control := func(i int) *Node { return graph.Reshape(graph.Slice(all, graph.AxisElem(step), graph.AxisElem(i))) }
			state = st.step(state, rowsOf(x, batch), rowsOf(values, batch), control)
		}
		return state
	})
}

func rowsOf(x *Node, rows graph.SliceAxisSpec) *Node {
	if x == nil {
		return nil
	}
	return graph.Slice(x, rows)
}

func (st stepper) step(state []*Node, x, values *Node, control func(int) *Node) []*Node {
	if len(st.blocks) == 0 {
		return st.update("", state, x, values, control)
	}
	earlier := state[lossSlot]
	for _, block := range st.blocks {
		state[lossSlot] = earlier // The batch counts once, with its last loss.
		state = st.update(block+"/", state, x, values, control)
	}
	return state
}

// update changes the weights whose names have the prefix.
func (st stepper) update(prefix string, state []*Node, x, values *Node, control func(int) *Node) []*Node {
	s := bind(x.Graph(), st.weights, state[trainedSlot], state[runningSlot])
	s.products, s.momentum = st.products, control(runningShare)
	sum := graph.ReduceAllSum(st.loss(s, x, values))
	gradient := flatten(autodiff.Gradient(graph.MulScalar(sum, 1/float64(st.full)), s.trained.inOrder(prefix)...))

	old := func(slot int) *Node { return s.trained.own(prefix, state[slot]) }
	first := graph.Add(graph.MulScalar(old(firstMomentSlot), beta1), graph.MulScalar(gradient, 1-beta1))
	second := graph.Add(graph.MulScalar(old(secondMomentSlot), beta2), graph.MulScalar(graph.Square(gradient), 1-beta2))
	spread := graph.AddScalar(graph.Sqrt(graph.Mul(second, control(secondScale))), adamEpsilon)
	trained := graph.Sub(graph.Mul(old(trainedSlot), control(shrinkage)), graph.Div(graph.Mul(first, control(stepSize)), spread))
	return []*Node{
		trainedSlot:      s.trained.replace(prefix, state[trainedSlot], trained),
		runningSlot:      s.running.replace(prefix, state[runningSlot], flatten(s.running.inOrder(prefix))),
		firstMomentSlot:  s.trained.replace(prefix, state[firstMomentSlot], first),
		secondMomentSlot: s.trained.replace(prefix, state[secondMomentSlot], second),
		lossSlot:         graph.Add(state[lossSlot], sum),
	}
}
