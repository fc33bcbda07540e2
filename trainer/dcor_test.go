package trainer

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/analysis/dcor"
	_ "github.com/dcid/dcid/internal/seeded"
)

// dependent draws n rows of normal values that share a term with the other variables of the same seed.
func dependent(seed uint64, n, columns int) []float32 {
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

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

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

func (c Centring) exactly(t rapid.TB, n int, x, y []float64) float64 {
	if c == UCentred {
		return exactly(t, n, x, y).RStar(0, 1)
	}
	return math.Pow(exactly(t, n, x, y).DCor(0, 1), 2)
}

// inGraph is the penalty and its gradients with respect to x and y.
func (c Centring) inGraph(t rapid.TB, d *Device, n int, x, y []float32) (value float64, dx, dy []float32) {
	results := [][]float32{make([]float32, len(x)), make([]float32, len(y)), {0}}
	err := d.evaluate(n, [][]float32{x, y}, results, func(in []*Node) []*Node {
		penalty := DistanceCorrelation(in[0], in[1], c)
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

var centrings = []Centring{DoubleCentred, UCentred}

func TestPenaltyMatchesTheExactStatistic(t *testing.T) {
	d := open(t, "cpu", 1)
	rapid.Check(t, func(t *rapid.T) {
		n, seed := rapid.IntRange(8, 130).Draw(t, "rows"), rapid.Uint64().Draw(t, "seed")
		x, y := dependent(seed, n, rapid.IntRange(4, 70).Draw(t, "x")), dependent(seed, n, rapid.IntRange(1, 3).Draw(t, "y"))
		scale, offset := rapid.SampledFrom([]float32{1e-4, 1, 1e4}).Draw(t, "scale"), rapid.SampledFrom([]float32{0, 1000}).Draw(t, "offset")
		for i := range x {
			x[i] = scale * (x[i] + offset)
		}
		for _, c := range centrings {
			got, _, _ := c.inGraph(t, d, n, x, y)
			if want := c.exactly(t, n, widen(x), widen(y)); !(math.Abs(got-want) < 2e-4) {
				t.Fatalf("centring %d gives %v, want %v", c, got, want)
			}
		}
	})
}

func TestPenaltyGradientMatchesFiniteDifferences(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, d *Device) {
		const n = 12
		x, y := dependent(1, n, 5), dependent(1, n, 2)
		for _, c := range centrings {
			value, dx, dy := c.inGraph(t, d, n, x, y)
			wantX := differences(widen(x), func(x []float64) float64 { return c.exactly(t, n, x, widen(y)) })
			wantY := differences(widen(y), func(y []float64) float64 { return c.exactly(t, n, widen(x), y) })
			if gap := max(distance(dx, wantX), distance(dy, wantY), math.Abs(value-c.exactly(t, n, widen(x), widen(y)))); !(gap < 1e-4) {
				t.Errorf("centring %d is off by %.2g", c, gap)
			}
		}
	})
}

func TestPenaltyOnDegenerateBatches(t *testing.T) {
	const n = 8
	some := dependent(1, n, 3)
	lone := make([]float32, n)
	lone[5] = 1
	onEveryBackend(t, func(t *testing.T, d *Device) {
		for name, x := range map[string][]float32{
			"every row twice": slices.Repeat(some[:n/2*3], 2),
			"all rows alike":  slices.Repeat([]float32{0.1, 7, -3}, n),
			"all zero":        make([]float32, n),
			"one row apart":   lone,
		} {
			for _, c := range centrings {
				got, dx, dy := c.inGraph(t, d, n, x, some)
				if want := c.exactly(t, n, widen(x), widen(some)); !(math.Abs(got-want) < 1e-5) {
					t.Errorf("%s, centring %d: got %v, want %v", name, c, got, want)
				}
				if slices.ContainsFunc(slices.Concat(dx, dy), func(g float32) bool { return !(math.Abs(float64(g)) < 10) }) {
					t.Errorf("%s, centring %d: the gradients are %v and %v", name, c, dx, dy)
				}
			}
		}
		if got, dx, _ := UCentred.inGraph(t, d, 3, some[:9], some[9:12]); got != 0 || slices.Max(dx) != 0 || slices.Min(dx) != 0 {
			t.Errorf("a last batch of 3 rows has the penalty %v and the gradient %v", got, dx)
		}
	})
}

func TestSemiPartialGradientSumsToTheStatistic(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, d *Device) {
		const n = 40
		x, y := dependent(2, n, 6), dependent(2, n, 1)
		for _, z := range [][]float32{dependent(2, n, 3), make([]float32, n)} {
			gradient, err := d.SemiPartialGradient(n, x, y, z)
			check(t, err)
			if got, want := dot(gradient, x), exactly(t, n, widen(x), widen(y), widen(z)).SemiPartial(0, 1, 2); !(math.Abs(got-want) < 1e-4) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}

func onEveryBackend(t *testing.T, test func(t *testing.T, d *Device)) {
	t.Run("cpu", func(t *testing.T) { test(t, open(t, "cpu", 2)) })
	onOtherBackends(t, test)
}

func onOtherBackends(t *testing.T, test func(t *testing.T, d *Device)) {
	t.Run("go", func(t *testing.T) { test(t, open(t, "go", 2)) })
	t.Run("xla", func(t *testing.T) { test(t, openXLACPU(t)) })
}
