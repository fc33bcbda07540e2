package analysis

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
)

func pair(y1, y2 []float64) Traits {
	return Traits{Names: [2]string{"Age", "GM"}, IDs: table.RowNumbers(len(y1)), Y: [2][]float64{y1, y2}}
}

// inGroupsOf numbers the rows' groups, which have the given size.
func (w world) inGroupsOf(size int) []int {
	groups := seq.UpTo(w.n)
	for row := range groups {
		groups[row] /= size
	}
	return groups
}

func TestShuffledIXITraitsAreNotFound(t *testing.T) {
	read := func(file string) *table.Table {
		rows := must(table.ReadFile(testenv.Shared(t, "data", "ixi", file), table.ReadOptions{}))
		return rows.With(must(rows.Column("MRID")).Renamed(table.ID))
	}
	people := read("participants.csv")
	regions := must(read("roi_derived.csv").ByID(people.IDs()))
	if p := pair(must(people.Floats("Age")), must(regions.Floats("GM"))).Dependence().P; p > 1e-6 {
		t.Errorf("Age with GM has p = %v", p)
	}
	found := 0
	for seed := range 240 { // 5% is 12, with a standard deviation of 3.4
		trait := must(people.Floats([]string{"Weight", "Age", "Height"}[seed%3]))
		region := must(regions.Floats([]string{"GM", "Ventricles", "BrainStem", "Hippocampus"}[seed%4]))
		shuffled := pair(seq.Pick(trait, newWorld(uint64(seed), 0).Perm(len(trait))), region)
		if seed%2 == 1 {
			shuffled.Covariates = []covariates.Covariate{{Values: must(regions.Floats("ICV"))}}
		}
		if shuffled.Dependence().P <= Level {
			found++
		}
	}
	if t.Logf("found in %d of 240", found); found > 20 {
		t.Errorf("found in %d of 240 shuffles", found)
	}
}

func TestDependenceIsFound(t *testing.T) {
	for name, test := range map[string]struct {
		rows    int
		noise   float64
		curve   func(z float64) float64
		degrees [2]int
	}{
		"linear":       {100, 0.7, func(z float64) float64 { return -z }, [2]int{1, 1}},
		"weak":         {35_000, 5.5, func(z float64) float64 { return z }, [2]int{1, 1}}, // r = 0.03
		"uncorrelated": {400, 1, func(z float64) float64 { return z * z }, [2]int{2, 1}},
		"wavy":         {1000, 0.3, func(z float64) float64 { return math.Cos(3 * z) }, [2]int{4, 1}},
	} {
		w := newWorld(1, test.rows)
		z := w.normal()
		d := pair(sum(1.0, z, test.noise, w.normal()), sum(1.0, w.draw(func(i int) float64 { return test.curve(z[i]) }), test.noise, w.normal())).Dependence()
		if d.P > 0.005 || d.P <= 0 || d.Degrees != test.degrees {
			t.Errorf("%s: got %+v", name, d)
		}
	}
	if pair(newWorld(1, 50).normal(), make([]float64, 50)).Dependence().P != 1 {
		t.Error("a constant depends on something")
	}
}

// judge holds every row out in one fit, whose predictions are given.
func judge(t Traits, first, second []float64) Verdict {
	fold := Fold{IDs: t.IDs, Groups: t.IDs, Y: t.Y, Predicted: [2][]float64{first, second}}
	for range t.IDs {
		fold.Test = append(fold.Test, true)
	}
	return must(Pool{fold}.Judge(t))
}

func TestJudge(t *testing.T) {
	w := newWorld(2, 600)
	z, z1, z2 := w.normal(), w.normal(), w.normal()
	y1, y2 := sum(1.0, z, 1.0, z1), sum(1.0, z, 1.0, z2)
	sites := pair(y1, y2)
	sites.Groups = w.inGroupsOf(200)
	for reason, test := range map[string]struct {
		Verdict
		want Outcome
	}{
		"the images carry their correlation":                   {judge(pair(y1, y2), y1, y2), SharedSignal},
		"the traits show no dependence":                        {judge(pair(z1, z2), z1, z2), Independent},
		"the traits are related, but not through these images": {judge(pair(y1, y2), z1, z2), NotImaged},
		"GM is not predicted on held-out rows (R² = -":         {judge(pair(y1, y2), y1, sum(5.0, y2)), NotImaged},
		"Age is not predicted":                                 {judge(pair(y1, y2), make([]float64, w.n), y2), NotImaged},
		"3 groups are too few to test":                         {judge(sites, y1, y2), TooFewGroups},
	} {
		v := test.Verdict
		if !strings.Contains(v.Reason, reason) || v.Outcome != test.want || v.Found != (v.Outcome == SharedSignal) || v.Found != (v.P <= Level) {
			t.Errorf("got %+v, want the reason %q", v, reason)
		}
	}
}

// The estimate is of OLS residuals, and its interval is close to a bootstrap's over the groups.
func TestImagedAgreesWithStatsmodels(t *testing.T) {
	w := newWorld(1, 1500)
	groups := w.inGroupsOf(3)
	site := w.draw(func(row int) float64 { return float64(groups[row] % 4) })
	z, unseen := seq.Pick(w.normal(), groups), w.normal()
	var traits Traits
	var predicted [2][]float64
	for side := range predicted {
		seen := sum(1.0, z, 1.0, site, 0.7, w.normal())
		traits.Y[side], predicted[side] = sum(1.0, seen, 0.6, unseen), sum(0.9, seen, 0.2, w.normal())
	}
	traits.Groups, traits.Covariates = groups, []covariates.Covariate{{Values: site, Classes: true}}
	answer := askPython(t, `
import statsmodels.api as sm
site = np.eye(4)[m[0][:, 4].astype(int)]
r = np.column_stack([sm.OLS(m[0][:, j], site).fit().resid for j in range(4)])
def imaged(r):
    u, v, a, b = (r - r.mean(0)).T
    return np.mean(a * v + b * u - a * b) / u.std() / v.std()
g = np.random.default_rng(1)
draws = [imaged(r.reshape(500, 3, 4)[g.integers(500, size=500)].reshape(-1, 4)) for _ in range(4000)]
answer = [[imaged(r), np.corrcoef(r.T)[0, 1]], np.quantile(draws, [.025, .975])]
`, FromColumns(traits.Y[0], traits.Y[1], predicted[0], predicted[1], site))
	got := traits.Imaged(predicted)
	wantNear(t, "the imaged and the raw correlation", []float64{got.Estimate, got.Raw}, answer[0], 1e-9)
	wantNear(t, "the interval", []float64{got.Low, got.High}, answer[1], 0.01)
}

// The images show Z and the private factors, but not a second shared cause. Neither
// prediction is at its best, and the estimate is all but unbiased even so.
func TestImagedIntervalCovers(t *testing.T) {
	const cases, truth = 400, 1.0 / 3
	var estimates []float64
	covered := 0
	for seed := range uint64(cases) {
		w := newWorld(seed, 300)
		z, unseen := w.normal(), w.normal()
		var traits Traits
		var predicted [2][]float64
		for side := range predicted {
			seen := sum(1.0, z, 1.0, w.normal())
			traits.Y[side], predicted[side] = sum(1.0, seen, 1.0, unseen), sum(0.85, seen, 0.3, w.normal())
		}
		imaged := traits.Imaged(predicted)
		if estimates = append(estimates, imaged.Estimate); covers(imaged.Interval, truth) {
			covered++
		}
	}
	if mean := stat.Mean(estimates, nil); covered < cases*92/100 || math.Abs(mean-truth) > 0.02 {
		t.Errorf("%d of %d intervals cover %.3f, and the mean is %.3f", covered, cases, truth, mean)
	}
}

// Two models that learned from the same rows share errors, which bias the estimate although the images carry nothing.
func TestSharedErrorsAreNoImagedCorrelation(t *testing.T) {
	w := newWorld(2, 2000)
	z1, z2, unseen, shared := w.normal(), w.normal(), w.normal(), w.normal()
	for _, sign := range []float64{1, -1} {
		got := pair(sum(1.0, z1, 1.0, unseen), sum(1.0, z2, 1.0, unseen)).Imaged([2][]float64{sum(1.0, z1, 0.6, shared), sum(1.0, z2, 0.6*sign, shared)})
		if math.Abs(got.Estimate) < 0.1 || !covers(got.Interval, 0) || got.P <= Level {
			t.Errorf("got %+v", got)
		}
	}
}

func TestTestsIgnoreOrderAndUnits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(60, 200).Draw(t, "rows"))
		z, age, sex := w.normal(), w.normal(), w.draw(func(int) float64 { return float64(w.IntN(2)) })
		first := pair(sum(0.4, z, 1.0, age, 1.0, w.normal()), w.draw(func(i int) float64 { return math.Round(z[i] + age[i]*sex[i]) }))
		first.Groups, first.Covariates = w.inGroupsOf(2), []covariates.Covariate{{Values: age}, {Values: sex, Classes: true}}
		predicted, order := sum(0.4, z, 0.3, w.normal()), w.Perm(w.n)
		second := first.Take(order)
		second.Y = [2][]float64{sum(1e6, second.Y[1]), sum(1e-6, second.Y[0])}
		figures := func(traits Traits, predicted [2][]float64) []float64 {
			imaged := traits.Imaged(predicted)
			return []float64{traits.Dependence().P, imaged.Estimate, imaged.Low, imaged.High, imaged.P}
		}
		wantNear(t, "shuffled, swapped and rescaled", figures(second, [2][]float64{sum(1e6, seq.Pick(z, order)), sum(1e-6, seq.Pick(predicted, order))}),
			figures(first, [2][]float64{predicted, z}), 1e-3)
	})
}

// With a number on one side, the scores are its class means. With classes on both, they are the first axis of correspondence analysis.
func TestClassScoresAndAUCAgreeWithScikitLearn(t *testing.T) {
	w := newWorld(1, 2000)
	z := w.normal()
	cut := func(x []float64) []float64 {
		return w.draw(func(i int) float64 { return []float64{1, 2, 0}[max(0, min(2, int(x[i]+1)))] })
	}
	first, second, number := cut(sum(1.0, z, 0.5, w.normal())), cut(sum(1.0, z, 1.0, w.normal())), sum(-1.0, z, 1.0, w.normal())
	tied := w.draw(func(i int) float64 { return math.Round(2 * number[i]) })
	answer := askPython(t, `
from itertools import combinations
from sklearn.metrics import roc_auc_score
a, b, y, tied = m[0].T
means = np.array([y[a == k].mean() for k in range(3)])
scores = (means - y.mean()) / means[a.astype(int)].std(ddof=1)
p = np.histogram2d(a, b, 3)[0] / len(a)
r, c = p.sum(1), p.sum(0)
axis = np.linalg.svd((p - np.outer(r, c)) / np.sqrt(np.outer(r, c)))[0][:, 0] / np.sqrt(r * len(a) / (len(a) - 1))
pairs = [roc_auc_score(a[k] == high, tied[k]) for low, high in combinations(np.argsort(scores), 2) for k in [(a == low) | (a == high)]]
answer = [scores, axis * np.sign(axis[0]), [np.mean(pairs), roc_auc_score(a == 1, tied)]]
`, FromColumns(first, second, number, tied))
	indicators := func(y []float64) *mat.Dense { return FromColumns(indicator(y, 0), indicator(y, 1), indicator(y, 2)) }
	scores := must(ScoreClasses([2]*mat.Dense{indicators(first), FromColumns(number)}))[0]
	wantNear(t, "against a number", scores, answer[0], 1e-8)
	axis := must(ScoreClasses([2]*mat.Dense{indicators(first), indicators(second)}))[0]
	wantNear(t, "against classes", sum(math.Copysign(1, axis[0]), axis), answer[1], 1e-8)
	wantNear(t, "AUC", []float64{pairwiseAUC(tied, first, scores), pair(indicator(first, 1), nil).auc(0, nil, tied)}, answer[2], 1e-10)
}

func TestOrientedFoldsAgree(t *testing.T) {
	fold := func(sign float64) Fold {
		scores, values := map[string]float64{"a": -sign, "b": sign}, []float64{sign}
		return Fold{Y: [2][]float64{values, values}, Scores: [2]map[string]float64{scores, scores}, Psi: [2][]float64{values, values}}
	}
	for _, sign := range []float64{1, -1} {
		if f := fold(sign).Oriented(fold(1)); f.Y[1][0] != 1 || f.Psi[0][0] != 1 || f.Scores[1]["b"] != 1 {
			t.Errorf("from the sign %v, got %+v", sign, f)
		}
	}
}

func TestHolm(t *testing.T) {
	// By hand: 0.005×5, 0.01×4, 0.03×3, 0.04×2 raised to the one before it, 0.6×1.
	wantNear(t, "Holm", Holm([]float64{0.01, 0.04, 0.6, 0.03, 0.005}), []float64{0.04, 0.09, 0.6, 0.09, 0.025}, 1e-15)
	wantNear(t, "capped at 1", Holm([]float64{0.7, 0.8}), []float64{1, 1}, 0)
	if got := Holm([]float64{math.NaN(), 0.04}); !math.IsNaN(got[0]) || got[1] != 0.04 {
		t.Errorf("beside a test that was not made, got %v", got)
	}
}
