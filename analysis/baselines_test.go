package analysis

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
	"github.com/dcid/dcid/internal/seq"
)

// The oracle never forms D. It takes accelerated proximal gradient steps on the
// equivalent problem in W, and builds the new features from their definition.
func TestMTFLAgreesWithProximalGradient(t *testing.T) {
	w := newWorld(1, 80)
	z, z1, z2 := w.normal(), w.normal(), w.normal()
	x, y := w.features(6, 0.5, z, z1, z2), FromColumns(sum(1.0, z, 1.0, z1), sum(1.0, z, 0.5, z2))
	gammas := []float64{1e-4, 0.1, 1, 10, 100}
	answer := askPython(t, `
x, y = [v - v.mean(0) for v in m[:2]]
n, answer = len(x), []
step = n / 2 / np.linalg.norm(x, 2) ** 2
def prox(w, c):
    u, s, vt = np.linalg.svd(w, full_matrices=False)
    cut = max(2 * c * s[:k].sum() / (1 + 2 * c * k) for k in (1, 2))
    return u * np.maximum(s - cut, 0) @ vt
for gamma in m[2].ravel():
    w = ahead = np.zeros((6, 2))
    for _ in range(600):
        last, w = w, prox(ahead - step * 2 * x.T @ (x @ ahead - y) / n, step * gamma)
        ahead = w + 0.8 * (w - last)
    values, axes = np.linalg.eigh(w @ w.T)
    d = np.sqrt(np.where(values > 1e-12 * values.max(), values, 0))
    root = axes * np.sqrt(d / d.sum()) @ axes.T
    answer += [w.T, root, (np.linalg.pinv(root, 1e-6) @ w).T, [(d > 0).sum()]]`, x, y, FromColumns(gammas))
	var ranks []float64
	for i, gamma := range gammas {
		fit := must(FitMTFL(x, y, gamma))
		weights := fit.Features.mix(fit.Heads[:]...).Weights
		wantNear(t, "W", slices.Concat(weights...), answer[4*i], 1e-4)
		wantNear(t, "the root of D", slices.Concat(fit.Features.Weights...), answer[4*i+1], 2e-3)
		wantNear(t, "the heads", slices.Concat(fit.Heads[:]...), answer[4*i+2], 2e-3)
		ranks = append(ranks, answer[4*i+3][0])
	}
	if ranks[0] != 2 || ranks[len(ranks)-1] != 1 {
		t.Errorf("the ranks of W are %v; the penalties should span both", ranks)
	}
}

func TestMTFLOfConstantFeaturesIsEmpty(t *testing.T) {
	w := newWorld(1, 20)
	x := mat.NewDense(w.n, 3, nil)
	if z := must(must(FitMTFL(x, FromColumns(w.normal(), w.normal()), 1)).Shared(x, 0, 0.999)); z.Outputs() != 0 {
		t.Errorf("Ẑ has %d columns", z.Outputs())
	}
}

func TestMultitaskKeepsWhatBothHeadsWeigh(t *testing.T) {
	x := newWorld(2, 200).features(4, 1)
	model := Multitask{Features: Identity(4), Heads: [2][]float64{{-4, 2, 1, 0}, {0.1, -0.05, 0, 0.1}}}
	for threshold, want := range map[float64][]int{0: {0, 1, 2, 3}, 0.1: {0, 1}, 0.5: {0, 1}, 0.51: {0}, 1: {0}} {
		z := must(model.Shared(x, threshold, 0.999)).Apply(x)
		if r2 := must(RSquared(z, FromColumns(seq.Pick(columnsOf(x), want)...))); z.RawMatrix().Cols != len(want) || r2 < 1-1e-12 {
			t.Errorf("T = %v: %d columns explain %v of the features %v", threshold, z.RawMatrix().Cols, r2, want)
		}
	}
	model.Heads[1][0] = 0
	if z := must(model.Shared(x, 1, 0.999)); z.Apply(x) != nil {
		t.Errorf("no feature is the largest in both heads, but Ẑ has %d columns", z.Outputs())
	}
}

func TestCondensedRowsScoreTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(5, 200).Draw(t, "rows"))
		z, private := w.normal(), w.normal()
		columns := columnsOf(w.features(3, 1, z, private))
		floats.Scale(math.Pow(10, rapid.Float64Range(-6, 6).Draw(t, "units")), columns[0])
		columns = append(columns, slices.Repeat([]float64{7}, w.n), sum(1.0, columns[1], 2.0, columns[2]), z, private)
		score := func(columns [][]float64) []float64 {
			icm := must(ScoreICM(FromColumns(columns[:5]...), FromColumns(columns[5]), FromColumns(columns[6])))
			return []float64{icm.Informativeness, icm.Compactness, icm.Leak}
		}
		wantNear(t, "scores", score(columnsOf(must(Condense(FromColumns(columns...))))), score(columns), 1e-7)
	})
}

func TestTuneIgnoresTheReportedScores(t *testing.T) {
	setting, reported := Tune([]Trial{
		{"a", true, 0.5}, {"b", true, 0.9}, {"c", true, 0.4}, {"a", true, 0.5}, {"b", true, 0}, {"c", true, 0.6},
		{"a", false, 0}, {"b", false, 1}, {"c", false, 1}, {"a", false, 0.1},
	})
	if setting != "a" || !slices.Equal(reported, []int{6, 9}) {
		t.Errorf("chose %s and reported %v", setting, reported)
	}
}
