package trainer

import (
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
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
	// The averages of the first two vectors, in a training that keeps them.
	averageTrainedSlot
	averageRunningSlot
)

// averagePower weights step t of the average in proportion to t to this power, so that the
// average lags a tenth of the training so far (Shamir and Zhang's polynomial-decay averaging).
const averagePower = 8

// The numbers that change from step to step, which are a step's last input.
const (
	stepSize     = iota // the rate, corrected for the first moment's bias
	secondScale         // the correction of the second moment's bias
	shrinkage           // what weight decay leaves of a weight
	runningShare        // of this batch in the running statistics
	averageShare        // of this step's weights in their average
	controls
)

// stepControls gives those numbers for a step, counted from 0, whose batch is the given share of a full one.
func stepControls(step int, rate, decay, fraction float64) []float32 {
	t := float64(step + 1)
	return []float32{
		stepSize:    float32(rate / (1 - math.Pow(beta1, t))),
		secondScale: float32(1 / (1 - math.Pow(beta2, t))),
		shrinkage:   float32(1 - rate*decay),
		// The first batches get equal weights, so that a short training does not keep the starting values.
		runningShare: float32(max(normMomentum, 1/t) * min(1, fraction)),
		averageShare: float32((averagePower + 1) / (t + averagePower)),
	}
}

// A stepper builds AdamW steps on a loss.
type stepper struct {
	weights  *nn.Weights
	loss     nn.Function
	blocks   []string
	products dtypes.DType
	average  bool
	// full is the size of a full batch. A step's loss is divided by it, so that
	// every row weighs the same, also in a short last batch.
	full int
	// boost, if above 1, multiplies the steps of the weights that are not pretrained.
	boost float64
}

// stateSizes has the length of each slot's vector.
func stateSizes(w *nn.Weights, average bool) []int {
	n := w.Trained.Size()
	sizes := []int{trainedSlot: n, runningSlot: w.Running.Size(), firstMomentSlot: n, secondMomentSlot: n, lossSlot: 1}
	if average {
		sizes = append(sizes, n, w.Running.Size())
	}
	return sizes
}

// compile builds a program that takes the given number of steps on so many rows.
// Every batch but the last is full.
func (st stepper) compile(f *feed, steps, rows int) (compute.Executable, error) {
	return f.device.compile("training", func(g *graph.Graph) []*nn.Node {
		var state []*nn.Node
		for slot, size := range stateSizes(st.weights, st.average) {
			state = append(state, vectorParameter(g, fmt.Sprint("state", slot), size))
		}
		x, values := f.parameters(g, rows)
		all := graph.Reshape(vectorParameter(g, "controls", steps*controls), steps, controls)
		for step := range steps {
			batch := graph.AxisRange(step*st.full, (step+1)*st.full)
			if step == steps-1 {
				batch = graph.AxisRange(step * st.full)
			}
			control := func(i int) *nn.Node { return graph.Reshape(graph.Slice(all, graph.AxisElem(step), graph.AxisElem(i))) }
			averages := state[averageTrainedSlot:]
			state = st.step(state, rowsOf(x, batch), rowsOf(values, batch), control)
			for slot, average := range averages {
				state = append(state, graph.Add(average, graph.Mul(graph.Sub(state[slot], average), control(averageShare))))
			}
		}
		return state
	})
}

func rowsOf(x *nn.Node, rows graph.SliceAxisSpec) *nn.Node {
	if x == nil {
		return nil
	}
	return graph.Slice(x, rows)
}

func (st stepper) step(state []*nn.Node, x, values *nn.Node, control func(int) *nn.Node) []*nn.Node {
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
func (st stepper) update(prefix string, state []*nn.Node, x, values *nn.Node, control func(int) *nn.Node) []*nn.Node {
	s := nn.Bind(x.Graph(), st.weights, state[trainedSlot], state[runningSlot]).ForTraining(control(runningShare), st.products)
	own, running := spanOf(&st.weights.Trained, prefix), spanOf(&st.weights.Running, prefix)
	sum := graph.ReduceAllSum(st.loss(s, x, values))
	gradient := nn.EndToEnd(autodiff.Gradient(graph.MulScalar(sum, 1/float64(st.full)), s.Trained(prefix)...))

	old := func(slot int) *nn.Node { return own.of(state[slot]) }
	first := graph.Add(graph.MulScalar(old(firstMomentSlot), beta1), graph.MulScalar(gradient, 1-beta1))
	second := graph.Add(graph.MulScalar(old(secondMomentSlot), beta2), graph.MulScalar(graph.Square(gradient), 1-beta2))
	rms := graph.AddScalar(graph.Sqrt(graph.Mul(second, control(secondScale))), adamEpsilon)
	trained := graph.Sub(graph.Mul(old(trainedSlot), control(shrinkage)), st.boosted(graph.Div(graph.Mul(first, control(stepSize)), rms), own))
	return []*nn.Node{
		trainedSlot:      own.replace(state[trainedSlot], trained),
		runningSlot:      running.replace(state[runningSlot], s.Running(prefix)...),
		firstMomentSlot:  own.replace(state[firstMomentSlot], first),
		secondMomentSlot: own.replace(state[secondMomentSlot], second),
		lossSlot:         graph.Add(state[lossSlot], sum),
	}
}

func (st stepper) boosted(steps *nn.Node, own span) *nn.Node {
	if st.boost <= 1 {
		return steps
	}
	var parts []*nn.Node
	for _, t := range st.weights.Trained.Tensors {
		if t.Offset < own.from || t.Offset >= own.to {
			continue
		}
		part := graph.Slice(steps, graph.AxisRange(t.Offset-own.from, t.Offset-own.from+t.Size()))
		if !t.Pretrained {
			part = graph.MulScalar(part, st.boost)
		}
		parts = append(parts, part)
	}
	return nn.EndToEnd(parts)
}

// A span is the part of a vector of weights that one block holds.
type span struct{ from, to, size int }

func spanOf(v *nn.Vector, prefix string) span {
	from, to := v.Range(prefix)
	return span{from, to, v.Size()}
}

func (s span) of(vector *nn.Node) *nn.Node {
	if s.to-s.from < s.size {
		return graph.Slice(vector, graph.AxisRange(s.from, s.to))
	}
	return vector
}

// replace puts the tensors' values in the span.
func (s span) replace(vector *nn.Node, tensors ...*nn.Node) *nn.Node {
	if len(tensors) == 0 {
		return vector
	}
	if s.from > 0 {
		tensors = slices.Insert(tensors, 0, graph.Slice(vector, graph.AxisRange(0, s.from)))
	}
	if s.to < s.size {
		tensors = append(tensors, graph.Slice(vector, graph.AxisRange(s.to)))
	}
	return nn.EndToEnd(tensors)
}
