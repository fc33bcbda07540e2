package trainer_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/cpu"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/nn"
)

// small has each model on odd sizes, with 1 and 5 channels.
var small = []struct {
	model string
	width float64
	set   *images.Floats
}{
	{"encoder2d", 0.25, traintest.Noise(7, 47, 33, 5)},
	{"resnet2d", 0.25, traintest.Noise(7, 35, 14, 3)},
	{"cnn3d", 0.5, traintest.Noise(7, 13, 17, 18, 5)},
	{"mobilenet3d", 0.125, traintest.Noise(7, 17, 17, 19, 1)},
}

func TestGradientsMatchTheStockBackend(t *testing.T) {
	for _, c := range small {
		t.Run(c.model, func(t *testing.T) {
			_, training := traintest.Regression(c.model, c.width, c.set, c.set.Len())
			want := traintest.Gradient(t, traintest.Open(t, "go", 2), training)
			for _, set := range cpu.InstructionSets() {
				if gap := traintest.Distance(traintest.Gradient(t, traintest.Open(t, "cpu:"+set, 2), training), want); !(gap < 5e-3) {
					t.Errorf("%s: the gradient differs by %.2g of its size", set, gap)
				}
			}
		})
	}
}

func TestBF16IsCloseToFloat32(t *testing.T) {
	d := traintest.Open(t, "cpu", 2)
	_, training := traintest.Regression("encoder2d", 1, traintest.Noise(65, 64, 64, 3), 65)
	want := traintest.Gradient(t, d, training)
	training.BF16 = true
	gap := traintest.Distance(traintest.Gradient(t, d, training), want)
	if native := strings.Contains(d.Description(), "with bf16"); native == (gap == 0) || !(gap < 0.3) {
		t.Errorf("with native bf16 %v, the gradient differs by %.2g of its size", native, gap)
	}
}

func TestThreadsDoNotChangeTheBytes(t *testing.T) {
	for _, c := range benchmarks[:3] {
		for _, bf16 := range []bool{false, true} {
			_, training := traintest.Regression(c.model, c.width, c.set(), c.batch)
			training.Rows, training.BF16, training.Augment = training.Rows[:c.batch+3], bf16, trainer.Augmentation{Shift: 2, Flip: true}
			want, err := traintest.Open(t, "cpu", 1).Train(t.Context(), training)
			traintest.Check(t, err)
			got, err := traintest.Open(t, "cpu", 17).Train(t.Context(), training)
			traintest.Check(t, err)
			if !reflect.DeepEqual(got.Weights, want.Weights) {
				t.Errorf("%s, bf16 %v: one thread and many train different weights", c.name, bf16)
			}
		}
	}
}

// interrupting cancels a training when it has read so many images.
type interrupting struct {
	*images.Floats
	left   chan struct{}
	cancel func()
}

func (s interrupting) Read(row int, dst []byte) error {
	select {
	case s.left <- struct{}{}:
	default:
		s.cancel()
	}
	return s.Floats.Read(row, dst)
}

func TestResumingGivesTheSameBytes(t *testing.T) {
	set, d := traintest.Noise(30, 9, 9, 9, 1), traintest.Open(t, "cpu", 2)
	_, training := traintest.Regression("cnn3d", 0.5, set, 4)
	training.Rows, training.Validation = training.Rows[:23], training.Rows[23:]
	training.Epochs, training.OneCycle, training.Patience, training.Augment = 8, true, 3, trainer.Augmentation{Shift: 1, Flip: true}
	want, err := d.Train(t.Context(), training)
	traintest.Check(t, err)
	rapid.Check(t, func(t *rapid.T) {
		broken := *training
		broken.Save = func(write func(io.Writer) error) error {
			var saved bytes.Buffer
			err := write(&saved)
			broken.Resume = saved.Bytes()
			return err
		}
		for {
			ctx, cancel := context.WithCancel(t.Context())
			broken.Data.Images = interrupting{set, make(chan struct{}, rapid.IntRange(30, 100).Draw(t, "reads")), cancel}
			got, err := d.Train(ctx, &broken)
			if errors.Is(err, context.Canceled) {
				continue
			}
			if err != nil || broken.Resume == nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("after resuming: error %v, history %v; want %v", err, got, want.History)
			}
			return
		}
	})
}

func TestTheCurveAveragesToEachEpochsLoss(t *testing.T) {
	_, training := traintest.Regression("cnn3d", 0.5, traintest.Noise(42, 9, 9, 9, 1), 4)
	training.Epochs = 2
	result, err := traintest.Open(t, "cpu", 2).Train(t.Context(), training)
	traintest.Check(t, err)
	// An epoch has ten batches of four rows and one of two, and a point after every second batch.
	if len(result.Curve) != 12 || result.Curve[0].Epochs != 2.0/11 || result.Curve[11].Epochs != 2 {
		t.Fatalf("the curve is %v", result.Curve)
	}
	for i, epoch := range result.History {
		var mean float64
		for k, rows := range []float64{8, 8, 8, 8, 8, 2} {
			mean += result.Curve[6*i+k].Loss * rows / 42
		}
		if math.Abs(mean-epoch.Loss) > 1e-9 {
			t.Errorf("epoch %d has the loss %v, and its points %v", i+1, epoch.Loss, mean)
		}
	}
}

func TestEarlyStoppingKeepsTheBestEpoch(t *testing.T) {
	d := traintest.Open(t, "cpu", 2)
	spec, training := traintest.Regression("cnn3d", 1, traintest.Noise(40, 9, 9, 9, 1), 10)
	training.Rows, training.Validation, training.Epochs, training.Patience = training.Rows[:20], training.Rows[20:], 100, 4
	result, err := d.Train(t.Context(), training)
	traintest.Check(t, err)
	if len(result.History) != result.Kept+4 {
		t.Fatalf("kept epoch %d of %d", result.Kept, len(result.History))
	}
	training.Rows = training.Validation
	var loss float64
	for i, output := range traintest.Extract(t, d, &arch.Network{Spec: spec, Weights: result.Weights}, arch.OutputLayer, training) {
		loss += math.Pow(float64(output-training.Data.Values[20+i]), 2) / 20
	}
	best := slices.MinFunc(result.History, func(a, b trainer.Epoch) int { return int(math.Copysign(1, a.Validation-b.Validation)) })
	if math.Abs(loss-best.Validation) > 1e-5 {
		t.Errorf("the weights have a validation loss of %v, and the best epoch had %v", loss, best.Validation)
	}
}

func TestNaNLossIsAnError(t *testing.T) {
	for _, set := range cpu.InstructionSets() {
		broken := traintest.Noise(8, 9, 9, 9, 1)
		broken.Values[100] = float32(math.NaN())
		_, training := traintest.Regression("cnn3d", 1, broken, 4)
		if _, err := traintest.Open(t, "cpu:"+set, 1).Train(t.Context(), training); err == nil || !strings.Contains(err.Error(), "loss became NaN in epoch 1") {
			t.Errorf("%s: got %v", set, err)
		}
	}
}

func TestFeaturesDoNotDependOnTheBatch(t *testing.T) {
	for _, model := range []string{"encoder2d", arch.Linear} {
		spec, training := traintest.Regression(model, 1, scenes.Set(scenes.Sample(200, 1)), 50)
		result, err := traintest.Open(t, "cpu", 2).Train(t.Context(), training)
		traintest.Check(t, err)
		for _, set := range cpu.InstructionSets() {
			lastOf := func(count int) []float32 {
				training.Rows = seq.From(200-count, count)
				all := traintest.Extract(t, traintest.Open(t, "cpu:"+set, 2), &arch.Network{Spec: spec, Weights: result.Weights}, arch.FeaturesLayer, training)
				return all[len(all)-spec.Features:]
			}
			alone := lastOf(1)
			for _, count := range []int{2, 7, 200} {
				if among := lastOf(count); !slices.Equal(alone, among) {
					t.Errorf("%s on %s: alone the image has the features %v, and among %d it has %v", model, set, alone, count, among)
				}
			}
		}
	}
}

// At a constant rate, a shorter training gives the weights that a longer one passes through.
func TestTheAverageWeightsEachStepByItsNumber(t *testing.T) {
	d := traintest.Open(t, "cpu", 1)
	_, training := traintest.Regression("cnn3d", 0.5, traintest.Noise(6, 9, 9, 9, 1), 6)
	weights := func() []float64 {
		result, err := d.Train(t.Context(), training)
		traintest.Check(t, err)
		return traintest.Widen(slices.Concat(result.Weights.Trained.Values, result.Weights.Running.Values))
	}
	// Step k counts as k·(k+1)·…·(k+7).
	shares := []float64{1.0 / 220, 9.0 / 220, 45.0 / 220, 165.0 / 220}
	want := make([]float64, len(weights()))
	for k, share := range shares {
		training.Epochs = k + 1
		floats.AddScaled(want, share, weights())
	}
	if training.Average = true; !floats.EqualApprox(weights(), want, 1e-6) {
		t.Errorf("the average is off by %.2g", traintest.Distance(weights(), want))
	}
}

func TestMobileNetHasThePapersSize(t *testing.T) {
	_, training := traintest.Regression("mobilenet3d", 2, &images.Floats{Dims: []int{96, 96, 96, 1}}, 12)
	training.Rows = seq.UpTo(12)
	w, err := training.FirstWeights()
	traintest.Check(t, err)
	if millions := float64(w.Trained.Size()) / 1e6; math.Abs(millions-7.3) > 0.05 {
		t.Errorf("it has %.2f million parameters, want 7.3", millions)
	}
}

func TestALaterBlockSeesTheEarlierOnesUpdate(t *testing.T) {
	_, training := traintest.Classification("encoder2d", 4, 4, 1)
	training.Rate, training.Blocks = 0.5, []string{"a", "b"}
	training.Loss = func(s nn.Scope, _, values *nn.Node) *nn.Node {
		scalar := func(s nn.Scope, start float32) *nn.Node {
			return graph.Reshape(s.Weight("w", nn.Constant(start), 1))
		}
		return graph.Add(graph.ZerosLike(graph.Reshape(values, -1)), graph.Mul(scalar(s.In("a"), 2), scalar(s.In("b"), 3)))
	}
	// Adam's first step is the rate, which takes a from 2 to 1.5.
	if got := traintest.Gradient(t, traintest.Open(t, "cpu", 1), training); traintest.Distance(got, []float64{3, 1.5}) > 1e-5 {
		t.Errorf("the gradients of a·b are %v, want 3 and 1.5", got)
	}
}

func TestTheDefaultNetworkSeesTheLastPixel(t *testing.T) {
	d := traintest.Open(t, "cpu", 1)
	for _, shape := range [][]int{{28, 28, 1}, {32, 35, 1}, {5, 50, 1}, {9, 16, 31, 1}} {
		set := traintest.Noise(2, shape...)
		spec, training := traintest.Regression(trainer.Options{}.For(shape).Model, 1, set, 2)
		w, err := training.FirstWeights()
		traintest.Check(t, err)
		copy(set.Image(1), set.Image(0))
		set.Values[len(set.Values)-1] += 100
		if f := traintest.Extract(t, d, &arch.Network{Spec: spec, Weights: *w}, arch.FeaturesLayer, training); slices.Equal(f[:16], f[16:]) {
			t.Errorf("%s is blind to the last pixel of %v", spec.Model, shape)
		}
	}
}
