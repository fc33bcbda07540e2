package analysis

import (
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/seq"
	"gonum.org/v1/gonum/stat"
)

func holdOut(psi Surrogate, held Sample) HeldOut {
	return HeldOut{Psi: psi.Map.Vector(held.A), Twin: psi.Twin.Vector(held.B), Own: held.Y1, Other: held.Y2, Fits: []Surrogate{psi}}
}

func covers(i Interval, value float64) bool { return i.Low <= value && value <= i.High }

// crossFit holds every row out in one of so many folds.
func crossFit(s Sample, folds int) (pooled HeldOut) {
	for fold := range folds {
		var rows [2][]int
		for row := range s.Y1 {
			fitted := min(1, (row+fold)%folds)
			rows[fitted] = append(rows[fitted], row)
		}
		h := holdOut(fitShared(s.Take(rows[1])).Psi1, s.Take(rows[0]))
		pooled.Psi, pooled.Twin = append(pooled.Psi, h.Psi...), append(pooled.Twin, h.Twin...)
		pooled.Own, pooled.Other = append(pooled.Own, h.Own...), append(pooled.Other, h.Other...)
		pooled.Fits = append(pooled.Fits, h.Fits...)
	}
	return pooled
}

var weakCases = flag.Int("weak-cases", 20, "the simulated studies of each kind in TestWeakSignalIsNotOverstated")

// The raw correlation is load1·load2, and the true corr(ψ1, Y2) is load2. Only
// the studies whose verdict would be "found" count, as only those are reported.
func TestWeakSignalIsNotOverstated(t *testing.T) {
	covered, reported := 0, 0
	for _, test := range []struct {
		load1, load2, leak float64
		rows, folds        int
	}{
		{0.12, 0.25, 0, 16_000, 1}, {0.12, 0.25, 0.1, 16_000, 1},
		{0.25, -0.4, 0, 2000, 1}, {0.25, -0.4, 0.15, 2000, 1},
		{0.4, 0.5, 0, 400, 5}, {0.4, 0.5, 0.2, 400, 5},
	} {
		var estimates []float64
		hits, width := 0, 0.0
		for seed := range uint64(*weakCases) {
			s := newWorld(seed, test.rows).oneFactor(test.load1, test.load2, test.leak).Sample
			var held HeldOut
			if fit, rest := halves(s); test.folds == 1 {
				held = holdOut(fitShared(fit).Psi1, rest)
			} else {
				held = crossFit(s, test.folds)
			}
			score := ScoreSurrogate([]HeldOut{held}, 0.25)
			if score.Fault != "" || pair(s.Y1, s.Y2).Dependence().P > Level {
				continue
			}
			estimates, width = append(estimates, score.Correlation.Estimate), width+score.Correlation.High-score.Correlation.Low
			if covers(score.Correlation, test.load2) {
				hits++
			}
		}
		mean, sd := stat.MeanStdDev(estimates, nil)
		t.Logf("%+v: %d reported, mean %.3f ± %.3f, %d covered, width %.2f", test, len(estimates), mean, sd, hits, width/float64(len(estimates)))
		if len(estimates) < *weakCases*2/3 || math.Abs(mean-test.load2) > 0.06 {
			t.Errorf("%+v: %d of %d reported, with mean %.3f", test, len(estimates), *weakCases, mean)
		}
		covered, reported = covered+hits, reported+len(estimates)
	}
	if share := float64(covered) / float64(reported); share < 0.9 {
		t.Errorf("%d of %d intervals cover the truth", covered, reported)
	}
}

// When each network sees the other's private factor almost as well as Z, no
// method can part them. The surrogate may then say too little, but not too much.
func TestHeavyLeakIsNotOverstated(t *testing.T) {
	const cases, truth = 60, 0.4
	overstated := 0
	for seed := range uint64(cases) {
		fit, held := halves(newWorld(seed, 2000).oneFactor(0.25, truth, 0.3+0.7*float64(seed)/cases).Sample)
		score := ScoreSurrogate([]HeldOut{holdOut(fitShared(fit).Psi1, held)}, 0.25)
		if score.Fault == "" && max(score.Correlation.Low, -score.Correlation.High) > truth {
			overstated++
		}
	}
	if overstated > cases/20 {
		t.Errorf("the whole interval lay beyond the truth in %d of %d cases", overstated, cases)
	}
}

// A faint dimension of Z looks like a leak and is left out, which raises the correlation.
func TestIntervalAllowsForAFaintSecondDimension(t *testing.T) {
	const cases = 30
	truth := 0.9 / math.Sqrt(1.36*2.09)
	missed, covered := 0, 0
	for seed := range uint64(cases) {
		fit, held := halves(newWorld(seed, 8000).faintSecond(0.3).Sample)
		shared := fitShared(fit)
		if shared.FromA.Outputs() == 2 {
			continue
		}
		if missed++; covers(ScoreSurrogate([]HeldOut{holdOut(shared.Psi1, held)}, 0.25).Correlation, truth) {
			covered++
		}
	}
	t.Logf("the dimension was left out in %d of %d, and %d of those intervals cover the truth", missed, cases, covered)
	if missed < cases/3 || covered < missed*3/4 {
		t.Fail()
	}
}

func TestUntrustworthySurrogatesAreWithheld(t *testing.T) {
	w := newWorld(1, 20_000)
	z, z1, z2, unseen := w.normal(), w.normal(), w.normal(), w.normal()
	y1, y2 := sum(0.3, z, 1.0, z1), sum(0.5, z, 1.0, z2)
	fits := []Surrogate{{Map: Map{Weights: [][]float64{{1}}}, EffectiveN: w.n}}
	for want, h := range map[string]HeldOut{
		"":                       {Psi: sum(0.3, z), Own: y1, Other: y2, Fits: fits},
		"follows the other":      {Psi: sum(0.3, z, 0.15, z2), Own: y1, Other: y2, Fits: fits},
		"misses part":            {Psi: sum(0.3, z), Own: sum(1.0, y1, 0.5, unseen), Other: sum(1.0, y2, 0.5, unseen), Fits: fits},
		"does not predict":       {Psi: sum(0.15, z2), Own: y1, Other: y2, Fits: fits},
		"no component that the ": {Psi: make([]float64, w.n), Own: y1, Other: y2},
	} {
		h.Twin = h.Psi
		if fault := ScoreSurrogate([]HeldOut{h}, 0.25).Fault; !strings.Contains(fault, want) || (want == "") != (fault == "") {
			t.Errorf("got the fault %q, want %q", fault, want)
		}
	}
}

func TestIntervalAgreesWithFishers(t *testing.T) {
	w := newWorld(1, 5000)
	x := w.normal()
	y := sum(1.0, x, 1.0, w.normal())
	answer := askPython(t, `
from scipy.stats import pearsonr
r = pearsonr(*m[0].T)
answer = [[r.statistic, *r.confidence_interval()]]
`, FromColumns(x, y))
	raw := ScoreSurrogate([]HeldOut{{Psi: x, Twin: x, Own: x, Other: y}}, 0.25).Raw
	wantNear(t, "r and its interval", []float64{raw.Estimate, raw.Low, raw.High}, answer[0], 1e-3)
}

func TestIntervalCountsSubjectsOnceAndRetrainingToo(t *testing.T) {
	w := newWorld(1, 1000)
	z, z2 := w.normal(), w.normal()
	with := func(psi []float64) HeldOut {
		return HeldOut{Psi: psi, Twin: psi, Own: z, Other: sum(1.0, z, 1.0, z2)}
	}
	width := func(repeats ...HeldOut) float64 {
		r := ScoreSurrogate(repeats, 1).Correlation
		return r.High - r.Low
	}
	one := with(z)
	wantNear(t, "three equal repeats", []float64{width(one, one, one)}, []float64{width(one)}, 1e-9)

	rows := seq.UpTo(w.n)
	rows = append(rows, rows...)
	twice := HeldOut{Psi: seq.Pick(z, rows), Twin: seq.Pick(z, rows), Own: seq.Pick(z, rows), Other: seq.Pick(one.Other, rows), Groups: rows}
	wantNear(t, "each subject twice", []float64{width(twice)}, []float64{width(one)}, 1e-9)

	if varied := width(one, with(sum(1.0, z, 0.5, w.normal())), with(sum(1.0, z, 1.0, w.normal()))); varied < 3*width(one) {
		t.Errorf("repeats that disagree give a width of %v, and one alone %v", varied, width(one))
	}
}
