package losses_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

func TestCrossEntropy(t *testing.T) {
	got := make([]float32, 2)
	traintest.Check(t, traintest.Open(t, "cpu", 1).Evaluate(2, [][]float32{{1, 2, 3, 1000, 0, -1000}, {0, 1}}, [][]float32{got}, func(in []*nn.Node) []*nn.Node {
		return []*nn.Node{losses.CrossEntropy(in[0], in[1])}
	}))
	if want := math.Log(1 + math.E + math.E*math.E); math.Abs(float64(got[0])-want) > 1e-6 || got[1] != 1000 {
		t.Errorf("got %v, want %v and 1000", got, want)
	}
}

func TestPenalisedLossesAgreeAcrossBackends(t *testing.T) {
	penalty := losses.Penalty{Weight: 2, Centring: losses.UCentred, Taps: []arch.Tap{{Layer: "conv1", Most: 40}}}
	whitened, partial := penalty, penalty
	whitened.Whiten, partial.Partial = true, true
	for name, change := range map[string]func(arch.Spec, *trainer.Training){
		"independent": func(spec arch.Spec, t *trainer.Training) {
			t.Data, t.Loss = t.Data.With(traintest.Dependent(1, 9, 3)), losses.Independent(spec, losses.CrossEntropy, penalty, 1, 2)
		},
		"pair": func(spec arch.Spec, t *trainer.Training) {
			t.Loss, t.Blocks, t.Rate = losses.Pair(spec, losses.CrossEntropy, partial), losses.PairBlocks, 1e-7
		},
		"disentangler": func(spec arch.Spec, t *trainer.Training) {
			t.Data = t.Data.With(slices.Repeat([]float32{1, 0.5, 0, 0, 0, 1, 1, -1, 1}, 3))
			spec.Width = 0.125
			t.Loss = losses.Disentangler{Spec: spec, Classes: []int{3, 0}, Penalty: whitened, Drawing: 1, Editing: 1}.Loss
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec, training := traintest.Classification("encoder2d", 13, 12, 2)
			change(spec, training)
			want := traintest.Gradient(t, traintest.Open(t, "cpu", 2), training)
			traintest.OnOtherBackends(t, func(t *testing.T, d *trainer.Device) {
				if gap := traintest.Distance(traintest.Gradient(t, d, training), want); !(gap < 5e-3) {
					t.Errorf("the gradient differs by %.2g of its size", gap)
				}
			})
		})
	}
}

func TestAPairWithoutAPenaltyIsTwoTrainings(t *testing.T) {
	d := traintest.Open(t, "cpu", 1)
	spec, training := traintest.Classification("resnet3d", 5, 6, 7, 1)
	training.Epochs = 3
	alone, err := d.Train(t.Context(), training)
	traintest.Check(t, err)
	training.Loss, training.Blocks = losses.Pair(spec, losses.CrossEntropy, losses.Penalty{Taps: []arch.Tap{{Layer: arch.FeaturesLayer}}}), losses.PairBlocks
	pair, err := d.Train(t.Context(), training)
	traintest.Check(t, err)
	first, second := pair.Weights.Part(losses.PairBlocks[0]), pair.Weights.Part(losses.PairBlocks[1])
	if gap := max(traintest.Distance(first.Trained.Values, alone.Weights.Trained.Values), traintest.Distance(first.Running.Values, alone.Weights.Running.Values)); !(gap < 1e-4) {
		t.Errorf("the first network differs from one trained alone by %.2g", gap)
	}
	if !reflect.DeepEqual(second.Trained.Tensors, alone.Weights.Trained.Tensors) || traintest.Distance(second.Trained.Values, first.Trained.Values) < 0.1 {
		t.Error("the second network is not another of the same form")
	}
}

func TestSoftmax(t *testing.T) {
	got, likeliest := losses.Softmax([]float32{1000, 1001, -1000})
	if want := []float64{1 / (1 + math.E), math.E / (1 + math.E), 0}; likeliest != 1 || traintest.Distance(got, want) > 1e-12 {
		t.Errorf("got %v and class %d, want %v and class 1", got, likeliest, want)
	}
}

// A column of tiny variance, and one that nearly repeats another, come out as large as the rest and unrelated to them.
func TestWhitenLeavesNoDirectionFaint(t *testing.T) {
	const rows, columns = 200, 5
	random, x := rand.New(rand.NewPCG(1, 2)), make([]float32, 0, rows*columns)
	for range rows {
		a, b, c, d := float32(random.NormFloat64()), float32(random.NormFloat64()), float32(random.NormFloat64()), float32(random.NormFloat64())
		x = append(x, 10+a, a+0.3*b, 0.05*c, d, 7)
	}
	weights, err := nn.Declare(random, func(s nn.Scope) { losses.Whiten(s, graph.Const(s.Graph(), [][]float32{x[:columns]})) })
	traintest.Check(t, err)
	got := make([]float32, len(x))
	traintest.Check(t, traintest.Open(t, "cpu", 1).Evaluate(rows, [][]float32{x}, [][]float32{got}, func(in []*nn.Node) []*nn.Node {
		g := in[0].Graph()
		s := nn.Bind(g, weights, nil, graph.Const(g, weights.Running.Values))
		return []*nn.Node{losses.Whiten(s.ForTraining(graph.Const(g, float32(1)), in[0].DType()), in[0])}
	}))
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, analysis.FromFloat32(got, rows), nil)
	if want := mat.NewDiagDense(columns, []float64{1, 1, 1, 1, 0}); !mat.EqualApprox(&covariance, want, 0.05) {
		t.Errorf("the covariance is\n%.3f", mat.Formatted(&covariance))
	}
}

func TestPartialAgreesWithTheExactStatistic(t *testing.T) {
	const rows = 40
	all := analysis.FromFloat32(traintest.Dependent(3, rows, 6), rows)
	x, y, z := analysis.TakeColumns(all, 0, 3), analysis.TakeColumns(all, 2, 5), analysis.TakeColumns(all, 4, 6)
	exact, err := dcor.Compare(t.Context(), dcor.Options{}, x, y, z)
	traintest.Check(t, err)
	got := make([]float32, 1)
	inputs := [][]float32{analysis.ToFloat32(x), analysis.ToFloat32(y), analysis.ToFloat32(z)}
	traintest.Check(t, traintest.Open(t, "cpu", 1).Evaluate(rows, inputs, [][]float32{got}, func(in []*nn.Node) []*nn.Node {
		return []*nn.Node{losses.Partial(in[0], in[1], in[2])}
	}))
	if want := exact.Partial(0, 1, 2); !(math.Abs(float64(got[0])/want-1) < 0.01) {
		t.Errorf("got %v, want %v", got[0], want)
	}
}
