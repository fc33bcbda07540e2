package linear

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/dense"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
)

func TestMain(m *testing.M) {
	analysis.UseFastBLAS()
	m.Run()
}

// problem has images with an uneven mean, two noisy linear targets, and groups of the given size.
func problem(seed uint64, n, groupSize int, shape ...int) Problem {
	r, size := rand.New(rand.NewPCG(seed, 0)), array.Len(shape)
	set := &images.Floats{Dims: shape}
	p := Problem{Images: set, Rows: seq.UpTo(n), Targets: mat.NewDense(n, 2, nil), Priors: []Prior{Flat}}
	for row := range n {
		signal := r.NormFloat64()
		for j := range size {
			set.Values = append(set.Values, float32(float64(j%5)+r.NormFloat64()+signal*math.Sin(float64(j))))
		}
		p.Targets.SetRow(row, []float64{3 + signal + r.NormFloat64()/2, float64(set.Image(row)[1]) + r.NormFloat64()})
	}
	p.Groups = slices.Collect(slices.Chunk(seq.UpTo(n), groupSize))
	return p
}

func (m Model) predict(set *images.Floats) *mat.Dense {
	y := dense.Product(analysis.FromFloat32(set.Values, set.Len()), m.Weights)
	dense.AddToRows(y, 1, m.Bias)
	return y
}

const sklearnRidge = `
import json, sys, numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
job = json.load(open(sys.argv[1]))
y = np.reshape(job["Y"], (-1, 2))
x = np.reshape(job["X"], (len(y), -1))
groups = np.arange(len(y)) // job["GroupSize"]
alphas = np.logspace(-4, 3, 29) * x.var(0).sum()
held = [cross_val_predict(Ridge(a), x, y, groups=groups, cv=LeaveOneGroupOut()) for a in alphas]
best = int(np.argmin([((h - y) ** 2).sum() for h in held]))
model = Ridge(alphas[best]).fit(x, y)
print(json.dumps({"Penalty": alphas[best], "Weights": model.coef_.T.ravel().tolist(), "Bias": model.intercept_.tolist(), "HeldOut": held[best].ravel().tolist()}))
`

func TestRidgeMatchesScikitLearn(t *testing.T) {
	for name, c := range map[string]struct {
		rows, groupSize int
		shape           []int
	}{"wide": {14, 1, []int{3, 4, 3, 1}}, "tall": {40, 6, []int{3, 2, 2}}} {
		p := problem(1, c.rows, c.groupSize, c.shape...)
		p.OnePenalty = true
		job, _ := json.Marshal(map[string]any{"X": p.Images.(*images.Floats).Values, "Y": p.Targets.RawMatrix().Data, "GroupSize": c.groupSize})
		path := filepath.Join(t.TempDir(), "job.json")
		var want struct {
			Penalty                float64
			Weights, Bias, HeldOut []float64
		}
		if err := os.WriteFile(path, job, 0o600); err != nil {
			t.Fatal(err)
		}
		models, err := Ridge(t.Context(), p)
		if err := cmp.Or(err, json.Unmarshal(testenv.Answer(t, name+".json", 1e-6, sklearnRidge, path), &want)); err != nil {
			t.Fatal(err)
		}
		m := models[0]
		got := slices.Concat(m.Penalties[:1], m.Weights.RawMatrix().Data, m.Bias, m.HeldOut.RawMatrix().Data)
		if all := slices.Concat([]float64{want.Penalty}, want.Weights, want.Bias, want.HeldOut); !floats.EqualApprox(got, all, 1e-5) {
			t.Errorf("%s: got %.4g, want %.4g", name, got, all)
		}
	}
}

// A held-out prediction must not move when its own group's targets do, under any prior.
func TestHeldOutPredictionsAreThoseOfARefit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 3).Draw(t, "group size")
		p := problem(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(8, 40).Draw(t, "rows"), size, rapid.IntRange(1, 6).Draw(t, "side"), 3, 2)
		p.Priors = []Prior{rapid.SampledFrom([]Prior{Flat, Bright, Steady}).Draw(t, "prior")}
		before, err := Ridge(context.Background(), p)
		if err != nil {
			t.Fatal(err)
		}
		// With its targets set to their held-out predictions, a group pulls the fit nowhere.
		for i := range size {
			p.Targets.SetRow(i, before[0].HeldOut.RawRowView(i))
		}
		after, err := Ridge(context.Background(), p)
		if err != nil {
			t.Fatal(err)
		}
		got, want := after[0].predict(p.Images.(*images.Floats)).RawMatrix().Data[:2*size], before[0].HeldOut.RawMatrix().Data[:2*size]
		if slices.Equal(after[0].Penalties, before[0].Penalties) && !floats.EqualApprox(got, want, 1e-4) {
			t.Fatalf("the refit gives %v, and the held-out predictions were %v", got, want)
		}
	})
}

func TestEachTargetIsFittedAsIfAlone(t *testing.T) {
	p := problem(3, 60, 2, 5, 4, 1)
	together, err := Ridge(t.Context(), p)
	if err != nil || together[0].Penalties[0] == together[0].Penalties[1] {
		t.Fatalf("got %v, %v; want two penalties", together, err)
	}
	targets := p.Targets
	for c := range 2 {
		p.Targets = analysis.TakeColumns(targets, c, c+1)
		alone, err := Ridge(t.Context(), p)
		if err != nil || !mat.EqualApprox(alone[0].Weights, together[0].Weights.ColView(c), 1e-9) ||
			!mat.EqualApprox(alone[0].HeldOut, together[0].HeldOut.ColView(c), 1e-9) {
			t.Errorf("target %d differs when it is alone; the error is %v", c+1, err)
		}
	}
}

func TestManyLargeImagesArePooledAndSampled(t *testing.T) {
	pool := newPooling([]int{31, 32, 32, 2}, 20_000)
	if cell := func(x, y, z, c int) int { return pool.Cells[((x*32+y)*32+z)*2+c] }; pool.Len() != 11*11*11*2 ||
		cell(0, 0, 0, 1) != 1 || cell(2, 2, 2, 0) != 0 || cell(30, 31, 31, 1) != pool.Len()-1 || cell(0, 3, 0, 0) != 22 {
		t.Errorf("there are %d cells, in the wrong places", pool.Len())
	}
	p, fresh := problem(1, 2100, 1, 33, 33, 1), problem(2, 500, 1, 33, 33, 1)
	p.Groups, p.Quick = p.Groups[:200], true
	models, err := Ridge(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	// The best possible is 0.8.
	if r2 := analysis.Explained(mat.Col(nil, 0, models[0].predict(fresh.Images.(*images.Floats))), mat.Col(nil, 0, fresh.Targets)); !(r2 > 0.74) {
		t.Errorf("new images have an R² of %.2f", r2)
	}
}

// No sample of white noise spans the images, so this needs the exact solution.
func TestOnePixelOfManyNoisyImagesIsFound(t *testing.T) {
	p := problem(1, 2100, 1, 24, 24, 1)
	p.Groups, p.Quick, p.Targets = p.Groups[:50], true, mat.NewDense(2100, 1, nil)
	for row := range 2100 {
		p.Targets.Set(row, 0, float64(p.Images.(*images.Floats).Image(row)[100]))
	}
	models, err := Ridge(t.Context(), p)
	if err != nil || math.Abs(models[0].Weights.At(100, 0)-1) > 0.01 {
		t.Errorf("got %v, %v; want a weight of 1", models[0].Weights.At(100, 0), err)
	}
}

func TestBlankImagesGiveTheMean(t *testing.T) {
	p := problem(1, 10, 1, 4, 4, 1)
	set := p.Images.(*images.Floats)
	clear(set.Values)
	p.Priors = []Prior{Flat, Bright, Steady}
	models, err := Ridge(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range models {
		if !floats.EqualApprox(m.predict(set).RawRowView(0), dense.ColumnMeans(p.Targets), 1e-9) {
			t.Errorf("got %v, want the mean", m.predict(set).RawRowView(0))
		}
	}
	set.Values[3] = float32(math.NaN())
	_, err = Ridge(t.Context(), p)
	testenv.WantError(t, err, "finite")
}

func BenchmarkRidge(b *testing.B) {
	p := problem(1, 2048, 1, 16, 16, 16, 1)
	for b.Loop() {
		if _, err := Ridge(b.Context(), p); err != nil {
			b.Fatal(err)
		}
	}
}
