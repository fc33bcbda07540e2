package covariates

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
)

// The oracle spans the same curves with B-splines, and the sites with indicators.
const oracle = `
import json, numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import SplineTransformer
rng, n, fit = np.random.default_rng(1), 300, 240
icv, site = np.round(1.5e6 + 1e5 * rng.lognormal(size=n)), rng.choice([11025., 11026, 11027, 11028, 11030], n)
icv[-2:] = 1.4e6, icv.max() + 1e5
y = np.round(50 + np.sin(icv / 2e5) + site % 2 + rng.normal(size=n), 3)
knots = np.sort(icv[:fit])[[0, 80, 160, 239], None]
x = np.hstack([SplineTransformer(knots=knots, extrapolation="linear").fit(icv[:fit, None]).transform(icv[:, None])[:, 1:],
               site[:, None] == np.unique(site)[1:]])
adjusted = y - LinearRegression(tol=1e-14).fit(x[:fit], y[:fit]).predict(x) + y[:fit].mean()
print(json.dumps({k: v.tolist() for k, v in dict(icv=icv, site=site, y=y, adjusted=adjusted).items()}))`

func TestAdjustAgreesWithScikitLearn(t *testing.T) {
	var want struct{ ICV, Site, Y, Adjusted []float64 }
	if err := json.Unmarshal(testenv.Answer(t, "adjust.json", 1e-9, oracle), &want); err != nil {
		t.Fatal(err)
	}
	fit := seq.UpTo(240)
	icv := Curve("icv", want.ICV, fit)
	design := NewDesign(slices.Concat(icv, Curve("site", want.Site, fit), icv), fit)
	if len(design.Terms) != 5+4 {
		t.Errorf("%d terms, want 5 for the curve, 4 for the sites and none for the repeats", len(design.Terms))
	}
	if gap := floats.Distance(design.Adjust(want.Y), want.Adjusted, math.Inf(1)); gap > 1e-8 {
		t.Errorf("differs from scikit-learn by %v", gap)
	}
}

func TestOtherRowsTeachNothing(t *testing.T) {
	x, y, fit := make([]float64, 200), make([]float64, 200), seq.UpTo(150)
	for i := range x {
		x[i], y[i] = math.Sin(float64(i)), math.Cos(float64(i*i))
	}
	before := NewDesign(Curve("x", x, fit), fit).Adjust(y)
	floats.Scale(100, x[151:])
	floats.AddConst(100, y[151:])
	if after := NewDesign(Curve("x", x, fit), fit).Adjust(y); !slices.Equal(before[:151], after[:151]) {
		t.Error("rows outside the fit changed the others' values")
	}
}
