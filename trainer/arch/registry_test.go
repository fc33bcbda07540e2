package arch_test

import (
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/nn"
)

func init() {
	arch.Register(arch.Architecture{Name: "unnormalised", Version: 2, Build: func(s nn.Scope, x *nn.Node, spec arch.Spec) *nn.Node {
		return nn.ReLU.Apply(s.Linear(nn.Flatten(x), spec.Features))
	}})
	arch.Register(arch.Architecture{Name: "misshapen", Version: 1, Build: func(_ nn.Scope, x *nn.Node, _ arch.Spec) *nn.Node { return x }})
}

func TestAnArchitectureNeedsNoBatchNorm(t *testing.T) {
	traintest.OnEveryBackend(t, func(t *testing.T, d *trainer.Device) {
		spec, training := traintest.Regression("unnormalised", 1, traintest.Noise(12, 5, 5, 1), 6)
		training.Epochs, training.Rate = 100, 0.01
		result, err := d.Train(t.Context(), training)
		traintest.Check(t, err)
		outputs := traintest.Extract(t, d, &arch.Network{Spec: spec, Weights: result.Weights}, arch.OutputLayer, training)
		if gap := traintest.Distance(outputs, training.Data.Values); !(gap < 0.05) {
			t.Errorf("the outputs are %.2g from the targets", gap)
		}
	})
}

func TestErrorsNameTheArchitecture(t *testing.T) {
	for words, spec := range map[[2]string]arch.Spec{
		{`no architecture "absent"`, "cnn3d"}:      {Model: "absent"},
		{"version 1 of unnormalised", "version 2"}: {Model: "unnormalised", Version: 1},
		{"misshapen must give", "[1 4]"}:           {Model: "misshapen"},
	} {
		spec.Input, spec.Features, spec.Outputs = []int{5, 5, 1}, 4, 1
		_, err := spec.Layers()
		testenv.WantError(t, err, words[:]...)
	}
}
