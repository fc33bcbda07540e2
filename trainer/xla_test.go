package trainer_test

import (
	"reflect"
	"testing"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
)

func TestXLAAgreesWithTheCPUBackend(t *testing.T) {
	for _, c := range small {
		t.Run(c.model, func(t *testing.T) {
			xla, cpu := traintest.Open(t, "xla:cpu", 2), traintest.Open(t, "cpu", 2)
			spec, training := traintest.Regression(c.model, c.width, c.set, c.set.Len())
			if gap := traintest.Distance(traintest.Gradient(t, xla, training), traintest.Gradient(t, cpu, training)); !(gap < 5e-3) {
				t.Errorf("the gradients differ by %.2g of their size", gap)
			}
			training.Epochs, training.Rate = 3, 1e-7
			onXLA, err := xla.Train(t.Context(), training)
			traintest.Check(t, err)
			onCPU, err := cpu.Train(t.Context(), training)
			traintest.Check(t, err)
			for i, epoch := range onXLA.History {
				if gap := traintest.Distance([]float64{epoch.Loss}, []float64{onCPU.History[i].Loss}); !(gap < 1e-3) {
					t.Errorf("epoch %d has the loss %v, and %v on the CPU backend", i+1, epoch.Loss, onCPU.History[i].Loss)
				}
			}
			network := &arch.Network{Spec: spec, Weights: onXLA.Weights}
			if gap := traintest.Distance(traintest.Extract(t, xla, network, arch.FeaturesLayer, training), traintest.Extract(t, cpu, network, arch.FeaturesLayer, training)); !(gap < 1e-3) {
				t.Errorf("one network's features differ by %.2g of their size", gap)
			}
		})
	}
}

func TestResidentImagesGiveTheSameBytes(t *testing.T) {
	for model, set := range map[string]images.Set{"cnn3d": traintest.Noise(12, 9, 7, 8, 2), "encoder2d": scenes.Set(scenes.Sample(12, 1))} {
		d := traintest.Open(t, "xla:cpu", 2)
		_, training := traintest.Regression(model, 0.25, set, 4)
		training.Rows, training.Epochs, training.Augment = training.Rows[4:], 2, trainer.Augmentation{Shift: 2, Flip: true}
		want, err := d.Train(t.Context(), training)
		traintest.Check(t, err)
		d.ImitateGPU(true)
		training.Progress = func(int, float64) {
			if d.ResidentBytes() == 0 {
				t.Error("the images are not on the device")
			}
		}
		got, err := d.Train(t.Context(), training)
		traintest.Check(t, err)
		if !reflect.DeepEqual(got.Weights, want.Weights) || d.ResidentBytes() != 0 {
			t.Errorf("%s: the weights differ, or %d bytes were left on the device", model, d.ResidentBytes())
		}
	}
}

func TestBurstsTakeTheSameSteps(t *testing.T) {
	d := traintest.Open(t, "cpu", 1)
	_, training := traintest.Regression("cnn3d", 0.25, traintest.Noise(21, 4, 4, 4, 1), 2)
	training.Epochs, training.OneCycle = 200, true
	want, err := d.Train(t.Context(), training)
	traintest.Check(t, err)
	d.ImitateGPU(false)
	got, err := d.Train(t.Context(), training)
	traintest.Check(t, err)
	if training.Burst(d) == 1 || !reflect.DeepEqual(got.Weights, want.Weights) {
		t.Errorf("bursts of %d steps give other weights than single steps", training.Burst(d))
	}
}
