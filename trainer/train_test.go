package trainer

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

	"github.com/gomlx/compute/dtypes"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer/cpu"
)

// small has each model on odd sizes, with 1 and 5 channels.
var small = []struct {
	model string
	width float64
	set   *noise
}{
	{"encoder2d", 0.25, newNoise(7, 47, 33, 5)},
	{"resnet2d", 0.25, newNoise(7, 35, 14, 3)},
	{"cnn3d", 0.5, newNoise(7, 13, 17, 18, 5)},
	{"mobilenet3d", 0.125, newNoise(7, 17, 17, 19, 1)},
}

func TestGradientsMatchTheStockBackend(t *testing.T) {
	for _, c := range small {
		t.Run(c.model, func(t *testing.T) {
			_, training := regression(c.model, c.width, c.set, c.set.Len())
			want := firstGradient(t, open(t, "go", 2), training)
			for _, set := range cpu.InstructionSets() {
				if gap := distance(firstGradient(t, open(t, "cpu:"+set, 2), training), want); !(gap < 5e-3) {
					t.Errorf("%s: the gradient differs by %.2g of its size", set, gap)
				}
			}
		})
	}
}

func TestBF16IsCloseToFloat32(t *testing.T) {
	d := open(t, "cpu", 2)
	_, training := regression("encoder2d", 1, newNoise(65, 64, 64, 3), 65)
	want := firstGradient(t, d, training)
	training.BF16 = true
	gap := distance(firstGradient(t, d, training), want)
	if native := d.products(true) == dtypes.BFloat16; native == (gap == 0) || !(gap < 0.3) {
		t.Errorf("with native bf16 %v, the gradient differs by %.2g of its size", native, gap)
	}
}

func TestThreadsDoNotChangeTheBytes(t *testing.T) {
	for _, c := range benchmarks[:3] {
		for _, bf16 := range []bool{false, true} {
			_, training := regression(c.model, c.width, c.set(), c.batch)
			training.Rows, training.BF16, training.Augment = training.Rows[:c.batch+3], bf16, Augmentation{Shift: 2, Flip: true}
			want, err := open(t, "cpu", 1).Train(t.Context(), training)
			check(t, err)
			got, err := open(t, "cpu", 17).Train(t.Context(), training)
			check(t, err)
			if !reflect.DeepEqual(got.Weights, want.Weights) {
				t.Errorf("%s, bf16 %v: one thread and many train different weights", c.name, bf16)
			}
		}
	}
}

// interrupting cancels a training when it has read so many images.
type interrupting struct {
	*noise
	left   chan struct{}
	cancel func()
}

func (s interrupting) Read(row int, dst []byte) error {
	select {
	case s.left <- struct{}{}:
	default:
		s.cancel()
	}
	return s.noise.Read(row, dst)
}

func TestResumingGivesTheSameBytes(t *testing.T) {
	set, d := newNoise(30, 9, 9, 9, 1), open(t, "cpu", 2)
	_, training := regression("cnn3d", 0.5, set, 4)
	training.Rows, training.Validation = training.Rows[:23], training.Rows[23:]
	training.Epochs, training.OneCycle, training.Patience, training.Augment = 8, true, 3, Augmentation{Shift: 1, Flip: true}
	want, err := d.Train(t.Context(), training)
	check(t, err)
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
	_, training := regression("cnn3d", 0.5, newNoise(42, 9, 9, 9, 1), 4)
	training.Epochs = 2
	result, err := open(t, "cpu", 2).Train(t.Context(), training)
	check(t, err)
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
	d := open(t, "cpu", 2)
	spec, training := regression("cnn3d", 1, newNoise(40, 9, 9, 9, 1), 10)
	training.Rows, training.Validation, training.Epochs, training.Patience = training.Rows[:20], training.Rows[20:], 100, 4
	result, err := d.Train(t.Context(), training)
	check(t, err)
	if len(result.History) != result.Kept+4 {
		t.Fatalf("kept epoch %d of %d", result.Kept, len(result.History))
	}
	training.Rows = training.Validation
	var loss float64
	for i, output := range extractAll(t, d, &Network{spec, result.Weights}, OutputLayer, training) {
		loss += math.Pow(float64(output-training.Data.Values[20+i]), 2) / 20
	}
	best := slices.MinFunc(result.History, func(a, b Epoch) int { return int(math.Copysign(1, a.Validation-b.Validation)) })
	if math.Abs(loss-best.Validation) > 1e-5 {
		t.Errorf("the weights have a validation loss of %v, and the best epoch had %v", loss, best.Validation)
	}
}

func TestNaNLossIsAnError(t *testing.T) {
	for _, set := range cpu.InstructionSets() {
		images := newNoise(8, 9, 9, 9, 1)
		images.values[100] = float32(math.NaN())
		_, training := regression("cnn3d", 1, images, 4)
		if _, err := open(t, "cpu:"+set, 1).Train(t.Context(), training); err == nil || !strings.Contains(err.Error(), "loss became NaN in epoch 1") {
			t.Errorf("%s: got %v", set, err)
		}
	}
}

func TestEveryRowIsInOneBatchAnEpoch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		training := &Training{Rows: seq.From(5, rapid.IntRange(2, 50).Draw(t, "rows")), Batch: rapid.IntRange(2, 20).Draw(t, "batch"), Epochs: 2}
		steps := training.stepsPerEpoch()
		from, to, batchAt := training.batches(steps, rapid.IntRange(1, 8).Draw(t, "burst"))
		var seen []int
		for i := from; i < to; i++ {
			b := batchAt(i)
			if last := len(b.rows) - (len(b.extra)/controls-1)*training.Batch; last < 2 || last > training.Batch+1 {
				t.Fatalf("a batch has %d rows", last)
			}
			seen = append(seen, b.rows...)
		}
		if slices.Sort(seen); !slices.Equal(seen, training.Rows) {
			t.Fatalf("an epoch has the rows %v", seen)
		}
	})
}

func TestAugmentationMovesWholePixels(t *testing.T) {
	// Two rows of three pixels with two channels: moved up by one, and mirrored.
	dst := make([]byte, 12)
	rearrange(dst, []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, [][]int32{{1, 1}, {2, 1, 0}})
	if want := []byte{11, 12, 9, 10, 7, 8, 11, 12, 9, 10, 7, 8}; !bytes.Equal(dst, want) {
		t.Errorf("got %v, want %v", dst, want)
	}
	r, flips := (&Training{}).random(augmentStream, 0), 0
	for range 100 {
		sources := [][]int32{make([]int32, 9), make([]int32, 9), make([]int32, 9)}
		Augmentation{Shift: 2, Flip: true}.draw(r, sources)
		for axis, table := range sources {
			if step := table[5] - table[4]; table[4] < 2 || table[4] > 6 || step != 1 && (axis > 0 || step != -1) {
				t.Fatalf("axis %d has the sources %v", axis, table)
			}
		}
		if sources[0][5] < sources[0][4] {
			flips++
		}
	}
	if flips < 30 || flips > 70 {
		t.Errorf("%d of 100 volumes were mirrored", flips)
	}
}

func TestFeaturesDoNotDependOnTheBatch(t *testing.T) {
	d := open(t, "cpu", 2)
	spec, training := regression("encoder2d", 1, scenes.Set(scenes.Sample(200, 1)), 50)
	result, err := d.Train(t.Context(), training)
	check(t, err)
	all := extractAll(t, d, &Network{spec, result.Weights}, FeaturesLayer, training)
	training.Rows = []int{199}
	if alone := extractAll(t, d, &Network{spec, result.Weights}, FeaturesLayer, training); !slices.Equal(alone, all[199*16:]) {
		t.Errorf("alone the image has the features %v, and among others %v", alone, all[199*16:])
	}
}

func TestMobileNetHasThePapersSize(t *testing.T) {
	_, training := regression("mobilenet3d", 2, &noise{shape: []int{96, 96, 96, 1}}, 12)
	training.Rows = seq.UpTo(12)
	w, err := training.declare(&feed{Data: training.Data}, nil)
	check(t, err)
	if millions := float64(w.Trained.Size()) / 1e6; math.Abs(millions-7.3) > 0.05 {
		t.Errorf("it has %.2f million parameters, want 7.3", millions)
	}
}
