package analysis

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/internal/seq"
)

func TestPartialCorrelationsAgreeWithStatsmodels(t *testing.T) {
	w := newWorld(2, 1800)
	groups := w.inGroupsOf(3)
	site := w.draw(func(row int) float64 { return float64(groups[row] % 4) })
	z := seq.Pick(w.normal(), groups)
	y1, y2 := sum(1.0, z, 1.0, site, 1.0, w.normal()), sum(1.0, z, 1.0, w.normal())
	psi, column := sum(1.0, z, 0.3, w.normal()), sum(0.12, z, 0.5, site, 0.7, seq.Pick(w.normal(), groups), 0.7, w.normal())
	answer := askPython(t, `
import statsmodels.api as sm
from scipy.stats import norm
y1, y2, psi, column, site = m[0].T
sites, groups = np.eye(4)[site.astype(int)], np.arange(1800) // 3
def unit(y):
    rest = sm.OLS(y, sites).fit().resid
    return rest / rest.std()
answer = []
for x in (psi, y1, y2, y1 - psi):
    fit = sm.OLS(unit(column), unit(x)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    answer.append([fit.params[0], *fit.conf_int()[0], abs(fit.tvalues[0])])
`, FromColumns(y1, y2, psi, column, site))
	traits := Traits{Y: [2][]float64{y1, y2}, Groups: groups, Covariates: []covariates.Covariate{{Values: site, Classes: true}}}
	a := traits.Associate(column, [][]float64{psi}, []int{0})[0]
	for i, got := range []PartialCorrelation{a.Score, a.Traits[0], a.Traits[1], a.Private} {
		wantNear(t, "the correlation", []float64{got.Estimate}, answer[i][:1], 1e-9)
		wantNear(t, "its interval", []float64{got.Low, got.High}, answer[i][1:3], 0.005)
		wantNear(t, "its z statistic", []float64{math.Sqrt2 * math.Erfcinv(got.P)}, answer[i][3:], 0.25)
	}
	if want := max(a.Score.P, a.Traits[0].P, a.Traits[1].P); a.P != want {
		t.Errorf("p is %v, want the largest of the three, %v", a.P, want)
	}
}

// A score that has leaked a private factor and a nuisance correlates with both.
func TestOnlyWhatGoesWithZIsAssociated(t *testing.T) {
	w := newWorld(3, 3000)
	z, private, nuisance := w.normal(), w.normal(), w.normal()
	traits := Traits{Y: [2][]float64{sum(1.0, z, 1.0, private), sum(-1.0, z, 1.0, w.normal())}}
	psi := [][]float64{sum(1.0, z, 0.3, private, 0.3, nuisance)}
	for name, c := range map[string]struct {
		column []float64
		found  bool
	}{
		"Z": {z, true}, "−Z": {sum(-0.3, z, 1.0, w.normal()), true}, "a private factor": {private, false}, "a nuisance": {nuisance, false},
		"both private factors": {sum(1.0, traits.Y[0], 1.0, traits.Y[1]), false},
	} {
		if a := traits.Associate(c.column, psi, []int{0})[0]; a.Score.P > 1e-6 || (a.P < 0.01) != c.found {
			t.Errorf("with %s the score has p = %.2g, and the association p = %.2g", name, a.Score.P, a.P)
		}
	}
}

func TestFalseDiscoveryRatesAndNormalScoresAgreeWithSciPy(t *testing.T) {
	w := newWorld(4, 60)
	p, tied := w.normal(), w.normal()
	for i := range p {
		p[i], tied[i] = twoSided(2*p[i]), math.Round(3*tied[i])
	}
	answer := askPython(t, `
from scipy import stats
answer = [stats.false_discovery_control(m[0][:, 0]), stats.norm.ppf((stats.rankdata(m[0][:, 1]) - 3 / 8) / 60.25)]
`, FromColumns(p, tied))
	q := FalseDiscoveryRate(append(p, math.NaN()))
	wantNear(t, "q", q[:60], answer[0], 1e-12)
	wantNear(t, "the normal scores", InverseNormal(tied), answer[1], 1e-9)
	if !math.IsNaN(q[60]) {
		t.Errorf("a test that was not made has q = %v", q[60])
	}
}

func TestFilledGapsKeepAColumnsUnits(t *testing.T) {
	w := newWorld(5, 20000)
	age, feature := w.normal(), w.normal()
	column := sum(3.0, age, 2.0, feature)
	for row := 0; row < len(column); row += 3 {
		column[row] = math.NaN()
	}
	filled := FillGaps(column, covariates.NewModel(len(age), []covariates.Covariate{{Values: age}}))
	wantNear(t, "the slopes on the feature and on the covariate", []float64{stat.Covariance(filled, feature, nil), stat.Covariance(filled, age, nil)}, []float64{2, 0}, 0.06)
}

func TestPooledZHasOneSignAndScale(t *testing.T) {
	w := newWorld(6, 600)
	z, ids := w.normal(), make([]string, 600)
	for row := range ids {
		ids[row] = string(rune('a' + row))
	}
	var pool Pool
	for k, scale := range []float64{-4, 0.5, 9} {
		f := Fold{IDs: ids, Groups: ids, Y: [2][]float64{sum(1.0, z, 1.0, w.normal()), z}}
		f.Psi, f.Predicted, f.Z = f.Y, f.Y, mat.NewDense(600, 1, sum(scale, z, 0.1*scale, w.normal()))
		if k == 2 {
			f.Z = FromColumns(w.normal(), mat.Col(nil, 0, f.Z))
		}
		for row := range ids {
			f.Test = append(f.Test, row%3 == k)
		}
		pool = append(pool, f)
	}
	pooled := pool.Aligned(pool.Alignments()).Rows().Z
	if len(pooled) != 1 || Correlation(pooled[0], z) < 0.99 || math.Abs(stat.StdDev(pooled[0], nil)-1) > 0.05 || math.Abs(floats.Sum(pooled[0])) > 30 {
		t.Errorf("the pooled Ẑ has %d columns, and the first correlates with Z at %.3f", len(pooled), Correlation(pooled[0], z))
	}
}

func TestSharesAgreeWithStatsmodels(t *testing.T) {
	answer := askPython(t, `
from statsmodels.stats.proportion import proportion_confint
answer = [proportion_confint(k, 12, method="wilson") for k in m[0][:, 0]]
`, FromColumns([]float64{0, 5, 12}))
	for i, successes := range []int{0, 5, 12} {
		got := Share(successes, 12)
		wantNear(t, "Wilson's interval", []float64{got.Low, got.High}, answer[i], 1e-9)
	}
}
