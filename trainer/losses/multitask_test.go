package losses_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

// adversarial is a training of one step on two traits.
func adversarial() (losses.Adversarial, *trainer.Training) {
	spec, training := traintest.Regression("encoder2d", 0.25, traintest.Noise(9, 13, 12, 2), 9)
	model := losses.Adversarial{Spec: spec, Reversal: 3, Orthogonality: 0.1, RateFactor: 10}
	training.Data, training.Loss = training.Data.With(traintest.Dependent(1, 9, 1)), model.Loss
	return model, training
}

// The encoders must descend the traits' loss less λ times the discriminator's, and the discriminator its own.
func TestTheEncodersOpposeTheDiscriminator(t *testing.T) {
	model, training := adversarial()
	d := traintest.Open(t, "cpu", 1)
	got := traintest.Gradient(t, d, training)
	traintest.OnOtherBackends(t, func(t *testing.T, d *trainer.Device) {
		if gap := traintest.Distance(traintest.Gradient(t, d, training), got); !(gap < 5e-3) {
			t.Errorf("the gradient differs by %.2g of its size", gap)
		}
	})

	training.Loss = func(s nn.Scope, x, values *nn.Node) *nn.Node {
		private, shared, outputs := losses.Halves(model, s, x)
		loss := losses.SquaredError(outputs, values)
		for i := range shared {
			likelihood := graph.ReduceSum(nn.Columns(graph.LogSoftmax(losses.Discriminate(model, s.In("discriminator"), shared[i])), i, i+1), 1)
			loss = graph.Add(loss, graph.MulScalar(likelihood, model.Reversal/2))
			loss = graph.Add(loss, graph.MulScalar(losses.SquaredCorrelations(private[i], shared[i]), model.Orthogonality))
		}
		return loss
	}
	want := traintest.Widen(traintest.Gradient(t, d, training))
	result, err := d.Train(t.Context(), training)
	traintest.Check(t, err)
	from, to := result.Weights.Trained.Range("discriminator/")
	floats.Scale(-1/model.Reversal, want[from:to])
	if encoders, discriminator := traintest.Distance(got[:from], want[:from]), traintest.Distance(got[from:to], want[from:to]); !(encoders < 1e-3 && discriminator < 1e-3) {
		t.Errorf("the encoders' gradient is off by %.2g of its size, and the discriminator's by %.2g", encoders, discriminator)
	}
}

// Adam's first step moves every weight by the rate, so a layer on zeros moves as far as its bias.
func TestTheFactorMultipliesTheRate(t *testing.T) {
	model, training := adversarial()
	d := traintest.Open(t, "cpu", 1)
	output := func(rate, pace float64) float64 {
		layer := func(s nn.Scope, x, _ *nn.Node) *nn.Node {
			features, _ := model.Spec.Forward(s, x)
			return graph.ReduceSum(s.In("paced").ScaledLinear(graph.MulScalar(features, 0), 1, pace), 1)
		}
		training.Loss, training.Rate = layer, rate
		result, err := d.Train(t.Context(), training)
		traintest.Check(t, err)
		var values []float32
		traintest.Check(t, d.Apply(t.Context(), &result.Weights, training.Data, []int{0}, layer, trainer.Collect(&values)))
		return float64(values[0])
	}
	if start, moved := output(0, 1), output(1e-3, 10); math.Abs(start-moved-1e-2) > 1e-5 {
		t.Errorf("the output went from %v to %v, want 0.01 lower", start, moved)
	}
}

func TestSquaredCorrelations(t *testing.T) {
	const n = 12
	x, y, got := traintest.Dependent(1, n, 3), traintest.Dependent(2, n, 2), make([]float32, 1)
	for row := range n {
		x[3*row+2] = 0 // a feature that never fires
	}
	traintest.Check(t, traintest.Open(t, "cpu", 1).Evaluate(n, [][]float32{x, y}, [][]float32{got}, func(in []*nn.Node) []*nn.Node {
		return []*nn.Node{graph.Reshape(losses.SquaredCorrelations(in[0], in[1]), 1)}
	}))
	want := 0.0
	for pair := range 4 {
		r := stat.Correlation(mat.Col(nil, pair/2, mat.NewDense(n, 3, traintest.Widen(x))), mat.Col(nil, pair%2, mat.NewDense(n, 2, traintest.Widen(y))), nil)
		want += r * r
	}
	if math.Abs(float64(got[0])-want) > 1e-5 {
		t.Errorf("got %v, want %v", got[0], want)
	}
}

// Between two images, a prediction must change by its head's weights times the change in the features.
func TestHeadsAreTheWeightsOnTheSharedFeatures(t *testing.T) {
	model, training := adversarial()
	joint := losses.Joint{Spec: model.Spec}
	joint.Spec.Outputs = 2
	d := traintest.Open(t, "cpu", 1)
	for _, m := range []losses.Multitask{joint, model} {
		training.Loss = m.Loss
		result, err := d.Train(t.Context(), training)
		traintest.Check(t, err)
		w := &result.Weights
		if _, ok := m.(losses.Adversarial); ok {
			// With equal encoders and no weight on the private halves, only the mean of the shared ones counts.
			first, second := w.Part(losses.PairBlocks[0]), w.Part(losses.PairBlocks[1])
			own := slices.Clone(second.Trained.Under(losses.HeadWeight))
			copy(second.Trained.Values, first.Trained.Values)
			copy(second.Running.Values, first.Running.Values)
			copy(second.Trained.Under(losses.HeadWeight), own)
			clear(first.Trained.Under(losses.HeadWeight)[:model.Spec.Features/2])
			clear(second.Trained.Under(losses.HeadWeight)[:model.Spec.Features/2])
		}
		var values []float32
		traintest.Check(t, d.Apply(t.Context(), w, training.Data, []int{0, 1}, m.Shared, trainer.Collect(&values)))
		change := traintest.Widen(values[:len(values)/2])
		floats.Sub(change, traintest.Widen(values[len(change):]))
		for i, head := range m.Heads(w) {
			if got, want := floats.Dot(head, change[:len(head)]), change[len(head)+i]; !(math.Abs(got-want) < 1e-3*math.Abs(want)) {
				t.Errorf("%T: head %d gives a change of %v, and the network %v", m, i+1, got, want)
			}
		}
	}
}
