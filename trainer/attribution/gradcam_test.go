package attribution

import (
	"math"
	"slices"
	"testing"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
)

func TestInputGradientsMatchFiniteDifferences(t *testing.T) {
	n, training := traintest.Classifier(t, "resnet2d", 9, 8, 2)
	image, err := images.Load(training.Data.Images, []int{4})
	traintest.Check(t, err)
	const step = 1e-3
	direction, moved := []float32{1, -2, 0.5}, &images.Floats{Dims: image.Dims}
	for i := range image.Values {
		for _, change := range []float32{step, -step} {
			moved.Values = append(moved.Values, image.Values...)
			moved.Image(moved.Len() - 1)[i] += change
		}
	}
	var outputs, want []float32
	readout := Readout{n, arch.Tap{Layer: arch.OutputLayer}}
	traintest.Check(t, traintest.Open(t, "cpu", 1).Extract(t.Context(), n, readout.Tap, moved, seq.UpTo(moved.Len()), trainer.Collect(&outputs)))
	for pair := range slices.Chunk(outputs, 6) {
		want = append(want, float32(dot(pair[:3], direction)-dot(pair[3:], direction))/(2*step))
	}
	traintest.OnEveryBackend(t, func(t *testing.T, d *trainer.Device) {
		var got []float32
		traintest.Check(t, readout.inputGradients(t.Context(), d, trainer.Data{Images: image}.With(direction), []int{0}, trainer.Collect(&got)))
		if gap := traintest.Distance(got, want); !(gap < 0.02) {
			t.Errorf("the gradient is off by %.2g of its size", gap)
		}
	})
}

// For a readout of a layer's means, the map's sum is the readout's departure from the baseline's.
func TestGradCAMSumsToItsReadout(t *testing.T) {
	n, training := traintest.Classifier(t, "resnet2d", 9, 8, 2)
	readout, direction := Readout{n, arch.Tap{Layer: "stage2", Pool: true}}, traintest.Dependent(1, 8, 1)
	traintest.OnEveryBackend(t, func(t *testing.T, d *trainer.Device) {
		var baseline, means, heat []float32
		traintest.Check(t, d.Extract(t.Context(), n, arch.Tap{Layer: "stage2"}, training.Data.Images, []int{0}, trainer.Collect(&baseline)))
		traintest.Check(t, d.Extract(t.Context(), n, readout.Tap, training.Data.Images, []int{0, 1}, trainer.Collect(&means)))
		data := trainer.Data{Images: training.Data.Images}.With(slices.Repeat(direction, 9))
		traintest.Check(t, readout.GradCAM(t.Context(), d, "stage2", baseline, data, []int{1}, trainer.Collect(&heat)))
		got, want := dot(heat, slices.Repeat([]float32{1}, len(heat))), dot(means[8:], direction)-dot(means[:8], direction)
		if len(heat) != 5*4 || !(math.Abs(got-want) < 1e-3*math.Abs(want)) {
			t.Errorf("%d pixels sum to %v, want 20 and %v", len(heat), got, want)
		}
	})
}

func TestSemiPartialGradientSumsToTheStatistic(t *testing.T) {
	traintest.OnEveryBackend(t, func(t *testing.T, d *trainer.Device) {
		const n = 40
		x, y := traintest.Dependent(2, n, 6), traintest.Dependent(2, n, 1)
		for _, z := range [][]float32{traintest.Dependent(2, n, 3), make([]float32, n)} {
			gradient, err := SemiPartialGradient(d, n, x, y, z)
			traintest.Check(t, err)
			exact, err := dcor.Compare(t.Context(), dcor.Options{Threads: 1}, analysis.FromFloat32(x, n), analysis.FromFloat32(y, n), analysis.FromFloat32(z, n))
			traintest.Check(t, err)
			if got, want := dot(gradient, x), exact.SemiPartial(0, 1, 2); !(math.Abs(got-want) < 1e-4) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}
