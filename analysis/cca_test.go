package analysis

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func TestCCAAgreesWithSciPy(t *testing.T) {
	w := newWorld(1, 400)
	z, n := w.normal(), w.normal()
	a, b := w.features(5, 1, z, n), w.features(9, 1, z, n)
	illConditioned := w.features(6, 1e-4, z, n)
	illConditioned.Apply(func(_, j int, v float64) float64 { return (v + 50) * math.Pow(10, float64(2*j-5)) }, illConditioned)
	wide := w.features(450, 1, z)
	answer := askPython(t, `
from scipy.linalg import subspace_angles, eigh
from sklearn.decomposition import PCA
from sklearn.cross_decomposition import CCA
a, b, ill, wide = m
z = lambda x: (x - x.mean(0)) / x.std(0, ddof=1)
exact = lambda x, y: np.cos(subspace_angles(z(x), z(y)))[::-1]
def ridge(x, y, r, s):
    p, c = x.shape[1], np.cov(z(x), z(y), rowvar=False)
    c += np.diag([r] * p + [s] * y.shape[1])
    return np.sqrt(eigh(c[:p, p:] @ np.linalg.solve(c[p:, p:], c[p:, :p]), c[:p, :p])[0][::-1])
pca = lambda x: PCA(0.9, svd_solver="full").fit_transform(x)
first = CCA(1, tol=1e-24, max_iter=5000).fit(a, b).transform(a)
answer = [exact(a, b), exact(ill, b), ridge(a, b, 0.3, 0.3), ridge(a, wide, 2, 2), exact(pca(a), pca(b)), abs(z(first)),
    PCA(0.9, svd_solver="full").fit(b).explained_variance_]
`, a, b, illConditioned, wide)

	for i, test := range []struct {
		name    string
		a, b    *mat.Dense
		options CCAOptions
	}{
		{"exact", a, b, CCAOptions{}},
		{"ill-conditioned", illConditioned, b, CCAOptions{}},
		{"ridge", a, b, CCAOptions{Ridge: 0.3}},
		{"more columns than rows", a, wide, CCAOptions{Ridge: 2}},
		{"truncated", a, b, CCAOptions{Variance: 0.9}},
	} {
		wantNear(t, test.name, must(FitCCA(test.a, test.b, test.options)).Correlations, answer[i], 1e-8)
	}
	variate := mat.Col(nil, 0, must(FitCCA(a, b, CCAOptions{})).A.Apply(a))
	for i, v := range variate {
		variate[i] = math.Abs(v)
	}
	wantNear(t, "the first variate", variate, answer[5], 1e-8)
	wantNear(t, "PCA", must(FitPCA(b, 0.9)).Variances, answer[6], 1e-8)
}

func TestConstantAndRepeatedColumnsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(30, 90).Draw(t, "rows"))
		z := w.normal()
		a, b := w.features(rapid.IntRange(1, 8).Draw(t, "p"), 1, z), w.features(rapid.IntRange(1, 8).Draw(t, "q"), 1, z)
		first := mat.Col(nil, 0, a)
		padded := SideBySide(FromColumns(w.draw(func(int) float64 { return 0.1 }), make([]float64, w.n)), a, FromColumns(first, sum(-3.0, first)))
		options := CCAOptions{Variance: rapid.SampledFrom([]float64{1, 0.9}).Draw(t, "variance")}
		withPadding := options
		if rapid.Bool().Draw(t, "ridge") {
			options.Ridge, withPadding.Ridge = AutoRidge(a, b), AutoRidge(padded, b)
		}
		cca := must(FitCCA(a, b, options))
		wantNear(t, "padded", must(FitCCA(padded, b, withPadding)).Correlations, cca.Correlations, 1e-10)
		if options.Ridge == 0 {
			wantNear(t, "on the fitted rows", cca.Correlate(a, b), cca.Correlations, 1e-10)
		}
	})
}

func TestDependentColumnsAddNoPairs(t *testing.T) {
	w := newWorld(1, 200)
	z := w.normal()
	a, b := w.features(3, 1, z), w.features(6, 1, z)
	mixed := w.features(7, 0, columnsOf(a)...)
	mixed.Apply(func(_, _ int, v float64) float64 { return float64(float32(v)) }, mixed)
	wantNear(t, "rank 3 in float32", must(FitCCA(mixed, b, CCAOptions{})).Correlations, must(FitCCA(a, b, CCAOptions{})).Correlations, 1e-6)
	if cca := must(FitCCA(mat.NewDense(200, 2, nil), b, CCAOptions{})); len(cca.Correlations) != 0 || cca.A.Apply(mat.NewDense(1, 2, nil)) != nil {
		t.Errorf("a constant side has the correlations %v", cca.Correlations)
	}
}

func TestNoiseIsNoFinding(t *testing.T) {
	w := newWorld(1, 100)
	a, b := w.features(300, 1), w.features(200, 1)
	if _, err := FitCCA(a, b, CCAOptions{}); err == nil || !strings.Contains(err.Error(), "use a ridge") {
		t.Errorf("exact CCA of more columns than rows: %v", err)
	}
	options := CCAOptions{Ridge: AutoRidge(a, b)}
	if fit := must(FitCCA(a, b, options)).Correlations[0]; fit > 0.7 {
		t.Errorf("noise correlates at %v on the fitted rows", fit)
	}
	if held := CrossValidateCCA(a, b, options); len(held) == 0 || floats.Max(held) > 0.35 {
		t.Errorf("noise correlates at %v on held-out rows", held)
	}
	z := w.normal()
	a, b = w.features(300, 1, z), w.features(200, 1, z)
	if held := CrossValidateCCA(a, b, options); held[0] < 0.95 {
		t.Errorf("a real signal correlates at only %v", held[0])
	}
}

func TestICMAgreesWithScikitLearn(t *testing.T) {
	w := newWorld(2, 300)
	z, private := FromColumns(w.normal(), sum(40.0, w.normal())), FromColumns(w.normal(), w.normal(), w.normal())
	estimate := w.features(3, 0.5, mat.Col(nil, 0, z), sum(0.02, mat.Col(nil, 1, z)), sum(0.3, mat.Col(nil, 0, private)))
	estimate = SideBySide(estimate, FromColumns(mat.Col(nil, 0, estimate)))
	answer := askPython(t, `
from sklearn.linear_model import LinearRegression
r2 = lambda x, y: LinearRegression().fit(x, y).score(x, y)
i, c, leak = r2(m[0], m[1]), r2(m[1], m[0]), r2(m[0], m[2])
answer = [[i * c * (1 - leak), i, c, 1 - leak, leak]]
`, estimate, z, private)
	got := must(ScoreICM(estimate, z, private))
	wantNear(t, "ICM", []float64{got.Score, got.Informativeness, got.Compactness, got.Minimality, got.Leak}, answer[0], 1e-10)
	if empty := must(ScoreICM(nil, z, private)); empty != (ICM{Minimality: 1}) {
		t.Errorf("an empty estimate scores %+v", empty)
	}
}

func TestReadoutCopesWithAsManyColumnsAsRows(t *testing.T) {
	for _, width := range []int{5, 100, 400} {
		w := newWorld(3, 200)
		z := w.normal()
		y := sum(1.0, z, 0.7, w.normal()) // R² is at most 0.67
		fit, held := halves(Sample{A: w.features(width, 1, z), Y1: y, Y2: slices.Clone(y)})
		if r2 := Explained(must(FitReadout(fit.A, fit.Y1)).Vector(held.A), held.Y1); r2 < 0.4 {
			t.Errorf("%d columns: held-out R² is %v", width, r2)
		}
	}
}
