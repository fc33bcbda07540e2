// Package traintest has the small trainings and comparisons that the tests of the trainer's packages share.
package traintest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

// Noise is n images of standard normal values.
func Noise(n int, shape ...int) *images.Floats {
	r, set := rand.New(rand.NewPCG(1, 2)), &images.Floats{Dims: shape, Values: make([]float32, n*array.Len(shape))}
	for i := range set.Values {
		set.Values[i] = float32(r.NormFloat64())
	}
	return set
}

// Dependent draws n rows of normal values that share a term with the other variables of the same seed.
func Dependent(seed uint64, n, columns int) []float32 {
	shared, own := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, uint64(columns)))
	var values []float32
	for range n {
		common := shared.NormFloat64()
		for range columns {
			values = append(values, float32(common+own.NormFloat64()))
		}
	}
	return values
}

// Regression is a training of one epoch on random targets.
func Regression(model string, width float64, set images.Set, batch int) (arch.Spec, *trainer.Training) {
	spec := arch.Spec{Model: model, Input: set.Shape(), Width: width, Features: 16, Outputs: 1}
	return spec, &trainer.Training{
		Data: trainer.Data{Images: set, Values: Noise(set.Len(), 1).Values, Columns: 1}, Rows: seq.UpTo(set.Len()),
		Loss: losses.Regression(spec), Epochs: 1, Batch: batch, Rate: 1e-3, Seed: 1,
	}
}

// Classification is a training of one step on three classes.
func Classification(model string, shape ...int) (arch.Spec, *trainer.Training) {
	spec, training := Regression(model, 0.25, Noise(9, shape...), 9)
	spec.Outputs = 3
	training.Data.Values, training.Loss = slices.Repeat([]float32{2, 0, 1}, 3), losses.Supervised(spec, losses.CrossEntropy)
	return spec, training
}

// Classifier is the network that a Classification gives.
func Classifier(t *testing.T, model string, shape ...int) (*arch.Network, *trainer.Training) {
	t.Helper()
	spec, training := Classification(model, shape...)
	result, err := Open(t, "cpu", 1).Train(t.Context(), training)
	Check(t, err)
	return &arch.Network{Spec: spec, Weights: result.Weights}, training
}

// Gradient is that of the training's first step.
func Gradient(t *testing.T, d *trainer.Device, training *trainer.Training) []float32 {
	t.Helper()
	gradient, err := d.Gradient(t.Context(), training)
	Check(t, err)
	return gradient
}

// Extract is a layer's values for the training's rows.
func Extract(t *testing.T, d *trainer.Device, n *arch.Network, layer string, training *trainer.Training) (all []float32) {
	t.Helper()
	Check(t, d.Extract(t.Context(), n, arch.Tap{Layer: layer}, training.Data.Images, training.Rows, trainer.Collect(&all)))
	return all
}

// Open opens a device until the test ends.
func Open(t testing.TB, backend string, threads int) *trainer.Device {
	t.Helper()
	if backend == "xla:cpu" {
		// The oneDNN in TensorFlow 2.19's XLA corrupts the heap in some grouped convolutions. Eigen's own kernel does not.
		t.Setenv("TENSORFLOW_USE_CUSTOM_CONTRACTION_KERNEL", "false")
	}
	d, err := trainer.Open(backend, func() int { return threads })
	if err != nil && backend == "xla:cpu" {
		testenv.Missing(t, "needs XLA's CPU plugin: %v", err)
	}
	Check(t, err)
	t.Cleanup(d.Close)
	return d
}

// OnEveryBackend runs a subtest on the CPU backend and on each of the others.
func OnEveryBackend(t *testing.T, test func(t *testing.T, d *trainer.Device)) {
	t.Run("cpu", func(t *testing.T) { test(t, Open(t, "cpu", 2)) })
	OnOtherBackends(t, test)
}

// OnOtherBackends runs a subtest on GoMLX's stock backend and on XLA.
func OnOtherBackends(t *testing.T, test func(t *testing.T, d *trainer.Device)) {
	t.Run("go", func(t *testing.T) { test(t, Open(t, "go", 2)) })
	t.Run("xla", func(t *testing.T) { test(t, Open(t, "xla:cpu", 2)) })
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Distance is the norm of a − b, relative to that of b.
func Distance[A, B float32 | float64](a []A, b []B) float64 {
	var gap, length float64
	for i := range b {
		gap, length = math.Hypot(gap, float64(a[i])-float64(b[i])), math.Hypot(length, float64(b[i]))
	}
	return gap / length
}

// Widen converts to float64.
func Widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

// Dot is the inner product.
func Dot(a, b []float32) float64 { return floats.Dot(Widen(a), Widen(b)) }
