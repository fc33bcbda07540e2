package adversary

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/nn"
)

func TestFGMFollowsTheCrossEntropysGradient(t *testing.T) {
	n, training := traintest.Classifier(t, "resnet2d", 9, 8, 2)
	clean := training.Data.Images.(*images.Floats).Values
	var gradient []float32
	traintest.Check(t, traintest.Open(t, "cpu", 1).Apply(t.Context(), &n.Weights, training.Data, training.Rows, func(s nn.Scope, x, class *nn.Node) *nn.Node {
		return autodiff.Gradient(graph.ReduceAllSum(training.Loss(s, x, class)), x)[0]
	}, trainer.Collect(&gradient)))
	want := make([]float64, len(clean))
	for i, x := range clean {
		want[i] = float64(x) + math.Copysign(0.1, float64(gradient[i]))
	}
	traintest.OnEveryBackend(t, func(t *testing.T, d *trainer.Device) {
		got, err := FGM(0.1/18, -9, 9).Perturb(t.Context(), d, n, training.Data, training.Rows)
		traintest.Check(t, err)
		if gap := traintest.Distance(got.Values, want); !(gap < 0.01) {
			t.Errorf("the examples are off by %.2g of their size", gap)
		}
	})
}

func TestPGDStaysInBoundsAndBeatsFGM(t *testing.T) {
	n, training := traintest.Classifier(t, "encoder2d", 20, 20, 1)
	clean, d := training.Data.Images.(*images.Floats).Values, traintest.Open(t, "cpu", 1)
	for i, x := range clean {
		clean[i] = min(max(x, -1), 1)
	}
	lossUnder := func(a Attack, rows []int) (loss float64, examples *images.Floats) {
		a.Epsilon, a.Low, a.High = 0.3, -1, 1
		examples, err := a.Perturb(t.Context(), d, n, training.Data, rows)
		traintest.Check(t, err)
		var losses []float32
		traintest.Check(t, d.Apply(t.Context(), &n.Weights, trainer.Data{Images: examples, Values: training.Data.Values, Columns: 1}, seq.UpTo(len(rows)), training.Loss, trainer.Collect(&losses)))
		return traintest.Dot(losses, slices.Repeat([]float32{1}, len(rows))), examples
	}
	attack := Attack{Step: 0.03, Steps: 40, RandomStart: true, Seed: 1}
	fgm, _ := lossUnder(Attack{Step: 0.3, Steps: 1}, training.Rows)
	pgd, examples := lossUnder(attack, training.Rows)
	if !(pgd > fgm) {
		t.Errorf("PGD raises the loss to %v, and FGM to %v", pgd, fgm)
	}
	for i, x := range examples.Values {
		if !(math.Abs(float64(x)) <= 1 && math.Abs(float64(x-clean[i])) <= 0.3+1e-6) {
			t.Fatalf("%v became %v", clean[i], x)
		}
	}
	if _, alone := lossUnder(attack, []int{5}); !slices.Equal(alone.Values, examples.Image(5)) {
		t.Error("an example depends on the other rows")
	}
}
