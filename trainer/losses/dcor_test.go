package losses_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/analysis/dcor"
	_ "github.com/dcid/dcid/internal/seeded"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/internal/traintest"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

func exactly(t rapid.TB, n int, variables ...[]float64) *dcor.Comparison {
	var matrices []*mat.Dense
	for _, v := range variables {
		matrices = append(matrices, mat.NewDense(n, len(v)/n, v))
	}
	c, err := dcor.Compare(context.Background(), dcor.Options{Threads: 1}, matrices...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func exactPenalty(t rapid.TB, c losses.Centring, n int, x, y []float64) float64 {
	if c == losses.UCentred {
		return exactly(t, n, x, y).RStar(0, 1)
	}
	return math.Pow(exactly(t, n, x, y).DCor(0, 1), 2)
}

// inGraph is the penalty and its gradients with respect to x and y.
func inGraph(t rapid.TB, c losses.Centring, d *trainer.Device, n int, x, y []float32) (value float64, dx, dy []float32) {
	results := [][]float32{make([]float32, len(x)), make([]float32, len(y)), {0}}
	err := d.Evaluate(n, [][]float32{x, y}, results, func(in []*nn.Node) []*nn.Node {
		penalty := losses.DistanceCorrelation(in[0], in[1], c)
		return append(autodiff.Gradient(penalty, in...), penalty)
	})
	if err != nil {
		t.Fatal(err)
	}
	return float64(results[2][0]), results[0], results[1]
}

// differences is the gradient of f by central differences.
func differences(at []float64, f func([]float64) float64) []float64 {
	const step = 1e-6
	gradient := make([]float64, len(at))
	for i := range at {
		up, down := slices.Clone(at), slices.Clone(at)
		up[i], down[i] = up[i]+step, down[i]-step
		gradient[i] = (f(up) - f(down)) / (2 * step)
	}
	return gradient
}

var centrings = []losses.Centring{losses.DoubleCentred, losses.UCentred}

func TestPenaltyMatchesTheExactStatistic(t *testing.T) {
	d := traintest.Open(t, "cpu", 1)
	rapid.Check(t, func(t *rapid.T) {
		n, seed := rapid.IntRange(8, 130).Draw(t, "rows"), rapid.Uint64().Draw(t, "seed")
		x, y := traintest.Dependent(seed, n, rapid.IntRange(4, 70).Draw(t, "x")), traintest.Dependent(seed, n, rapid.IntRange(1, 3).Draw(t, "y"))
		scale, offset := rapid.SampledFrom([]float32{1e-4, 1, 1e4}).Draw(t, "scale"), rapid.SampledFrom([]float32{0, 1000}).Draw(t, "offset")
		for i := range x {
			x[i] = scale * (x[i] + offset)
		}
		for _, c := range centrings {
			got, _, _ := inGraph(t, c, d, n, x, y)
			if want := exactPenalty(t, c, n, traintest.Widen(x), traintest.Widen(y)); !(math.Abs(got-want) < 2e-4) {
				t.Fatalf("centring %d gives %v, want %v", c, got, want)
			}
		}
	})
}

func TestPenaltyGradientMatchesFiniteDifferences(t *testing.T) {
	traintest.OnEveryBackend(t, func(t *testing.T, d *trainer.Device) {
		const n = 12
		x, y := traintest.Dependent(1, n, 5), traintest.Dependent(1, n, 2)
		for _, c := range centrings {
			value, dx, dy := inGraph(t, c, d, n, x, y)
			wantX := differences(traintest.Widen(x), func(x []float64) float64 { return exactPenalty(t, c, n, x, traintest.Widen(y)) })
			wantY := differences(traintest.Widen(y), func(y []float64) float64 { return exactPenalty(t, c, n, traintest.Widen(x), y) })
			if gap := max(traintest.Distance(dx, wantX), traintest.Distance(dy, wantY), math.Abs(value-exactPenalty(t, c, n, traintest.Widen(x), traintest.Widen(y)))); !(gap < 1e-4) {
				t.Errorf("centring %d is off by %.2g", c, gap)
			}
		}
	})
}

func TestPenaltyOnDegenerateBatches(t *testing.T) {
	const n = 8
	some := traintest.Dependent(1, n, 3)
	lone := make([]float32, n)
	lone[5] = 1
	traintest.OnEveryBackend(t, func(t *testing.T, d *trainer.Device) {
		for name, x := range map[string][]float32{
			"every row twice": slices.Repeat(some[:n/2*3], 2),
			"all rows alike":  slices.Repeat([]float32{0.1, 7, -3}, n),
			"all zero":        make([]float32, n),
			"one row apart":   lone,
		} {
			for _, c := range centrings {
				got, dx, dy := inGraph(t, c, d, n, x, some)
				if want := exactPenalty(t, c, n, traintest.Widen(x), traintest.Widen(some)); !(math.Abs(got-want) < 1e-5) {
					t.Errorf("%s, centring %d: got %v, want %v", name, c, got, want)
				}
				if slices.ContainsFunc(slices.Concat(dx, dy), func(g float32) bool { return !(math.Abs(float64(g)) < 10) }) {
					t.Errorf("%s, centring %d: the gradients are %v and %v", name, c, dx, dy)
				}
			}
		}
		if got, dx, _ := inGraph(t, losses.UCentred, d, 3, some[:9], some[9:12]); got != 0 || slices.Max(dx) != 0 || slices.Min(dx) != 0 {
			t.Errorf("a last batch of 3 rows has the penalty %v and the gradient %v", got, dx)
		}
	})
}
