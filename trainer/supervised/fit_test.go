package supervised

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/losses"
)

// noisy has pictures of 8×8 whose left and right halves have the brightnesses a and b. The trait is f(a, b) plus noise.
func noisy(rows int, noise float64, f func(a, b float64) float64) (task Task, fresh []int) {
	r, set := rand.New(rand.NewPCG(1, 1)), &images.Floats{Dims: []int{8, 8, 1}}
	task = Task{Data: trainer.Data{Images: set, Columns: 1}, Rows: seq.UpTo(rows)}
	for range rows + 2000 {
		halves := [2]float64{2*r.Float64() - 1, 2*r.Float64() - 1}
		for j := range 64 {
			set.Values = append(set.Values, float32(halves[j%8/4]+r.NormFloat64()/4))
		}
		task.Data.Values = append(task.Data.Values, float32(f(halves[0], halves[1])+noise*r.NormFloat64()))
	}
	return task, seq.From(rows, 2000)
}

func sum(a, b float64) float64 { return a + b }

var small = trainer.Options{Width: 0.25, Features: 8, Epochs: 30}

func fitted(t *testing.T, o trainer.Options, task Task) (*Fit, func(n *arch.Network, layer string, rows []int) *mat.Dense) {
	t.Helper()
	d := traintest.Open(t, "cpu", 1)
	fit, err := NewPlan(o, task).Fit(t.Context(), d)
	traintest.Check(t, err)
	return fit, func(n *arch.Network, layer string, rows []int) *mat.Dense {
		values, err := layerValues(t.Context(), d, n, layer, task.Data.Images, rows)
		traintest.Check(t, err)
		return values
	}
}

func TestANoisyTraitIsNotMemorized(t *testing.T) {
	task, fresh := noisy(600, 1, sum) // The best possible R² is 0.4.
	fit, values := fitted(t, small, task)
	if r2 := analysis.Explained(values(&fit.Network, arch.OutputLayer, fresh).RawMatrix().Data, task.values(fresh)); !(r2 > 0.35) {
		t.Errorf("new rows have an R² of %.2f", r2)
	}
	held := fit.OutOfFold
	if r2 := analysis.Explained(held.Outputs.RawMatrix().Data, task.values(held.Rows)); len(held.Rows) != 600 || !(r2 > 0.3 && r2 < 0.48) {
		t.Errorf("%d rows have an out-of-fold R² of %.2f", len(held.Rows), r2)
	}
	readout, err := analysis.FitReadout(held.Features, task.values(held.Rows))
	traintest.Check(t, err)
	if r2 := analysis.Explained(readout.Vector(values(&fit.Network, arch.FeaturesLayer, fresh)), task.values(fresh)); !(r2 > 0.35) {
		t.Errorf("a readout of the out-of-fold features has an R² of %.2f on new rows", r2)
	}
}

func TestTheNetworksLearnWhatIsNotLinear(t *testing.T) {
	for _, validation := range []int{0, 500} {
		task, fresh := noisy(400, 0.1, func(a, b float64) float64 { return 3 * a * b })
		task.Validation, fresh = fresh[:validation], fresh[500:]
		fit, values := fitted(t, small, task)
		r2 := func(n *arch.Network) float64 {
			return analysis.Explained(values(n, arch.OutputLayer, fresh).RawMatrix().Data, task.values(fresh))
		}
		if !(r2(&fit.Network) > 0.7 && r2(&fit.Baseline) < 0.05) || len(fit.Results) != 3-validation/250 {
			t.Errorf("with %d validation rows, %d networks have an R² of %.2f, and the baseline %.2f", validation, len(fit.Results), r2(&fit.Network), r2(&fit.Baseline))
		}
	}
}

// Each subject has two copies of one image and one value, which is noise. A fold that parts them would find it.
func TestASubjectsRowsAreHeldOutTogether(t *testing.T) {
	set := traintest.Noise(60, 12, 12, 1)
	set.Values = slices.Repeat(set.Values, 2)
	task := Task{Data: trainer.Data{Images: set, Values: slices.Repeat(traintest.Dependent(1, 60, 1), 2), Columns: 1}, Rows: seq.UpTo(120)}
	r2 := func() float64 {
		fit, _ := fitted(t, small, task)
		return analysis.Explained(fit.OutOfFold.Outputs.RawMatrix().Data, task.values(fit.OutOfFold.Rows))
	}
	apart := r2()
	for row := range 120 {
		task.Groups = append(task.Groups, strconv.Itoa(row%60))
	}
	if together := r2(); !(together < 0.15 && apart > 0.8) {
		t.Errorf("the out-of-fold R² is %.2f with groups, and %.2f without", together, apart)
	}
}

func TestClassesGetCalibratedProbabilities(t *testing.T) {
	task, fresh := noisy(300, 0.4, sum)
	for i, v := range task.Data.Values {
		task.Data.Values[i] = float32(min(2, max(0, math.Round(float64(v)+1))))
	}
	task.Classes = 3
	for _, o := range []trainer.Options{small, {Model: arch.Linear}} {
		fit, values := fitted(t, o, task)
		var right, confidence float64
		for i, logits := range slices.Collect(slices.Chunk(analysis.ToFloat32(values(&fit.Network, arch.OutputLayer, fresh)), 3)) {
			probabilities, class := losses.Softmax(logits)
			if confidence += probabilities[class] / 2000; float32(class) == task.Data.Values[fresh[i]] {
				right += 1.0 / 2000
			}
		}
		if !(right > 0.65 && math.Abs(confidence-right) < 0.06) {
			t.Errorf("model %q: %.2f are right, with a mean confidence of %.2f", o.Model, right, confidence)
		}
	}
}

func TestPlans(t *testing.T) {
	for _, c := range []struct {
		rows, validation, epochs int
		plain                    bool
		held                     []int
	}{
		{150, 0, 5, false, []int{50, 50, 50}}, {150, 499, 5, false, []int{50, 50, 50}}, {150, 500, 5, false, nil},
		{4000, 0, 5, false, []int{600}}, {150, 0, 1, true, nil}, {10, 0, 5, true, nil},
	} {
		task := Task{Data: trainer.Data{Images: traintest.Noise(1, 4, 4, 4, 1)}, Rows: seq.UpTo(c.rows), Validation: seq.From(c.rows, c.validation)}
		p := NewPlan(trainer.Options{Epochs: c.epochs}, task)
		var held []int
		for k, fold := range p.Folds {
			if held = append(held, len(fold)); slices.ContainsFunc(p.Trainings[k].Rows, isAmong(fold)) || len(p.Trainings[k].Rows)+len(fold) != c.rows {
				t.Errorf("%+v: network %d does not train on just the other folds", c, k+1)
			}
		}
		if p.Plain != c.plain || !slices.Equal(held, c.held) {
			t.Errorf("%+v: plain is %v, with folds of %v", c, p.Plain, held)
		}
	}
}

func TestACrossFitResumesToTheSameBytes(t *testing.T) {
	task, _ := noisy(60, 1, sum)
	want, _ := fitted(t, small, task)
	// On two threads the networks train in turn, and on four side by side.
	for _, threads := range []int{2, 4} {
		if got, interrupts := resumed(t, NewPlan(small, task), traintest.Open(t, "cpu", threads)); interrupts < 2 || !reflect.DeepEqual(got.Network, want.Network) {
			t.Errorf("on %d threads, after %d interrupts, the network differs", threads, interrupts)
		}
	}
}

// resumed interrupts the fit after every 1,000 images.
func resumed(t *testing.T, p *Plan, d *trainer.Device) (_ *Fit, interrupts int) {
	t.Helper()
	p.Save = func(write func(io.Writer) error) error {
		var saved bytes.Buffer
		err := write(&saved)
		p.Resume = saved.Bytes()
		return err
	}
	for ; ; interrupts++ {
		ctx, cancel := context.WithCancel(t.Context())
		p.Progress = func(images int, _ float64) {
			if images > 1000*(interrupts+1) {
				cancel()
			}
		}
		got, err := p.Fit(ctx, d)
		if cancel(); errors.Is(err, context.Canceled) {
			continue
		}
		traintest.Check(t, err)
		return got, interrupts
	}
}

func TestABlendRunsOnEveryBackend(t *testing.T) {
	task, fresh := noisy(60, 0.3, sum)
	fit, values := fitted(t, small, task)
	layers, err := fit.Network.Spec.Layers()
	traintest.Check(t, err)
	if plain, _ := NewPlan(small, task).Spec.Layers(); !fit.Network.Spec.Blend.Linear || !reflect.DeepEqual(layers, plain) {
		t.Errorf("a blend of %+v has the layers %v, want %v", fit.Network.Spec.Blend, layers, plain)
	}
	want := values(&fit.Network, arch.FeaturesLayer, fresh[:9])
	traintest.OnOtherBackends(t, func(t *testing.T, d *trainer.Device) {
		if got, err := layerValues(t.Context(), d, &fit.Network, arch.FeaturesLayer, task.Data.Images, fresh[:9]); err != nil || !mat.EqualApprox(got, want, 1e-3) {
			t.Errorf("the features differ; the error is %v", err)
		}
	})
}

func TestStackingFindsTheWeightsAndDropsWhatIsUseless(t *testing.T) {
	x := analysis.FromFloat32(traintest.Noise(2000, 4).Values, 2000)
	values := analysis.Map{Center: make([]float64, 4), Weights: [][]float64{{0.7, -0.3, 0.4, 0.1}}, Offset: []float64{2}}.Vector(x)
	s := stack([]*mat.Dense{analysis.TakeColumns(x, 0, 1), analysis.TakeColumns(x, 1, 2), analysis.TakeColumns(x, 2, 3)}, values, 0)
	if s.weights[1] != 0 || !floats.EqualApprox(append(s.weights, s.bias...), []float64{0.7, 0, 0.4, 2}, 0.02) {
		t.Errorf("got %v", s)
	}
}
