package losses_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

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
	penalty := losses.Penalty{Weight: 2, Centring: losses.UCentred, Tap: arch.Tap{Layer: "conv1", Most: 40}}
	for name, change := range map[string]func(arch.Spec, *trainer.Training){
		"independent": func(spec arch.Spec, t *trainer.Training) {
			t.Data, t.Loss = t.Data.With(traintest.Dependent(1, 9, 3)), losses.Independent(spec, losses.CrossEntropy, penalty, 1, 2)
		},
		"pair": func(spec arch.Spec, t *trainer.Training) {
			t.Loss, t.Blocks, t.Rate = losses.Pair(spec, losses.CrossEntropy, penalty), losses.PairBlocks, 1e-7
		},
		"disentangler": func(spec arch.Spec, t *trainer.Training) {
			t.Data = t.Data.With(slices.Repeat([]float32{1, 0.5, 0, 0, 0, 1, 1, -1, 1}, 3))
			spec.Width = 0.125
			t.Loss = losses.Disentangler{Spec: spec, Classes: []int{3, 0}, Penalty: penalty, Drawing: 1}.Loss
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
	training.Loss, training.Blocks = losses.Pair(spec, losses.CrossEntropy, losses.Penalty{Tap: arch.Tap{Layer: arch.FeaturesLayer}}), losses.PairBlocks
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
