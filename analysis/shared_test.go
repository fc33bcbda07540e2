package analysis

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

// A truth is a sample with the factors behind it.
type truth struct {
	Sample
	z, private *mat.Dense
	psi1       []float64
}

// oneFactor has Y1 = load1·Z + Z1 and Y2 = load2·Z + Z2, at variance 1. Both
// networks keep a nuisance, and each a leak of the other's private factor.
func (w world) oneFactor(load1, load2, leak float64) truth {
	z, z1, z2, nuisance := w.normal(), w.normal(), w.normal(), w.normal()
	return truth{Sample{
		A: w.features(12, 0.2, z, z1, nuisance, sum(leak, z2)), B: w.features(12, 0.2, z, z2, nuisance, sum(leak, z1)),
		Y1: sum(load1, z, math.Sqrt(1-load1*load1), z1), Y2: sum(load2, z, math.Sqrt(1-load2*load2), z2),
	}, FromColumns(z), FromColumns(z1, z2), z}
}

// twoFactors has a Z of two dimensions, which the traits weigh as given.
func (w world) twoFactors(za, zb []float64, weights [4]float64) truth {
	z1, z2, nuisance := w.normal(), w.normal(), w.normal()
	psi1 := sum(weights[0], za, weights[1], zb)
	return truth{Sample{
		A: w.features(16, 0.2, za, zb, z1, nuisance), B: w.features(16, 0.2, za, zb, z2, nuisance),
		Y1: sum(1.0, psi1, 1.0, z1), Y2: sum(weights[2], za, weights[3], zb, 1.0, z2),
	}, FromColumns(za, zb), FromColumns(z1, z2), psi1}
}

// faintSecond has a Z of two dimensions, the second of which the first network holds at the given strength.
func (w world) faintSecond(strength float64) truth {
	za, zb := w.normal(), w.normal()
	s := w.twoFactors(za, zb, [4]float64{1, 0.6, 0.3, 1})
	s.A = w.features(16, 0.2, za, sum(strength, zb), mat.Col(nil, 0, s.private))
	return s
}

func TestRecoversZ(t *testing.T) {
	const seeds = 20
	two := func(weights ...float64) func(world) truth {
		return func(w world) truth { return w.twoFactors(w.normal(), w.normal(), [4]float64(weights)) }
	}
	for _, test := range []struct {
		name       string
		draw       func(world) truth
		components int
	}{
		{"one factor", func(w world) truth { return w.oneFactor(0.7, 0.7, 0) }, 1},
		{"opposite signs", func(w world) truth { return w.oneFactor(0.7, -0.7, 0) }, 1},
		{"uneven shares", func(w world) truth { return w.oneFactor(0.3, 0.8, 0) }, 1},
		{"leaky features", func(w world) truth { return w.oneFactor(0.7, 0.7, 0.15) }, 1},
		{"two factors, weighed alike", func(w world) truth {
			s := two(1, 0.5, 2, 1)(w)
			s.z = FromColumns(s.psi1)
			return s
		}, 1},
		{"two factors, weighed differently", two(1, 0.3, 0.3, 1), 2},
		{"two factors, one of them noisier", func(w world) truth { return w.faintSecond(0.55) }, 2},
		{"two factors, one in opposite directions", two(1, 1, 1, -0.6), 2},
		{"Z and its square", func(w world) truth {
			z := w.normal()
			return w.twoFactors(z, w.draw(func(i int) float64 { return (z[i]*z[i] - 1) / math.Sqrt2 }), [4]float64{1, 0, 0, 1})
		}, 2},
	} {
		icm, psi, right := 0.0, 0.0, 0
		for seed := range uint64(seeds) {
			s := test.draw(newWorld(seed, 3000))
			shared := fitShared(s.Sample)
			icm += must(ScoreICM(shared.Z(s.A, s.B, nil), s.z, s.private)).Score / seeds
			psi += math.Abs(Correlation(shared.Apply(s.A, s.B, nil).Psi[0], s.psi1)) / seeds
			if shared.FromA.Outputs() == test.components {
				right++
			}
		}
		t.Logf("%s: ICM %.3f, ψ1 %.3f, %d of %d right", test.name, icm, psi, right, seeds)
		if icm < 0.9 || psi < 0.96 || right < seeds-2 {
			t.Errorf("%s: mean ICM %.3f, correlation with ψ1 %.3f, and %d components in %d of %d", test.name, icm, psi, test.components, right, seeds)
		}
	}
}

func TestZIsTheSameUpToSign(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{120, 600}).Draw(t, "rows"))
		s := w.oneFactor(0.7, 0.6, 0.3).Sample
		if rapid.Bool().Draw(t, "two factors") {
			s = w.twoFactors(w.normal(), w.normal(), [4]float64{1, 0.4, -0.3, 1}).Sample
		}
		scales := rapid.SampledFrom([]float64{1, -1, 1e6, -1e-4})
		changed := Sample{A: s.A, B: s.B, Y1: sum(scales.Draw(t, "first"), s.Y1), Y2: sum(scales.Draw(t, "second"), s.Y2)}
		if rapid.Bool().Draw(t, "swap the sides") {
			changed.A, changed.B, changed.Y1, changed.Y2 = changed.B, changed.A, changed.Y2, changed.Y1
		}
		want, got := columnsOf(fitShared(s).Z(s.A, s.B, nil)), columnsOf(fitShared(changed).Z(changed.A, changed.B, nil))
		if len(got) != len(want) {
			t.Fatalf("%d components became %d", len(want), len(got))
		}
		for k := range want {
			wantNear(t, "Ẑ", sum(math.Copysign(1, Correlation(got[k], want[k])), got[k]), want[k], 1e-7)
		}
	})
}

func TestThresholdIsThePapers(t *testing.T) {
	s := newWorld(1, 2000).oneFactor(0.7, 0.7, 0)
	cca := must(FitCCA(s.A, s.B, CCAOptions{}))
	shared := must(FitThreshold(cca, s.Sample, 0.5))
	first, second := columnsOf(cca.A.Apply(s.A)), columnsOf(cca.B.Apply(s.B))
	z := columnsOf(shared.Z(s.A, s.B, nil))
	if len(z) != 2 { // Z and the nuisance
		t.Fatalf("kept %d of the pairs %v", len(z), cca.Correlations)
	}
	for k := range z {
		wantNear(t, "Ẑ", z[k], sum(0.5, first[k], 0.5, second[k]), 1e-10)
	}
	kept := FromColumns(first[:2]...)
	wantNear(t, "ψ1", shared.Psi1.Map.Vector(s.A), must(Regress(kept, FromColumns(s.Y1))).Vector(kept), 1e-10)

	none := must(FitThreshold(cca, s.Sample, 1))
	if none.Z(s.A, s.B, nil) != nil || !isConstant(none.Psi1.Map.Vector(s.A)) {
		t.Error("a threshold of 1 keeps something")
	}
}

func TestSharedSurvivesJSON(t *testing.T) {
	s := newWorld(1, 500).oneFactor(0.7, 0.7, 0)
	shared := fitShared(s.Sample)
	var stored Fit
	if err := json.Unmarshal(must(json.Marshal(shared)), &stored); err != nil {
		t.Fatal(err)
	}
	if !mat.Equal(stored.Z(s.A, s.B, nil), shared.Z(s.A, s.B, nil)) || !slices.Equal(stored.Apply(s.A, s.B, nil).Psi[1], shared.Apply(s.A, s.B, nil).Psi[1]) {
		t.Error("the stored maps give other values")
	}
}
