package analysis

import (
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/seq"
	"gonum.org/v1/gonum/stat"
)

func holdOut(fit Fit, held Sample) HeldOut {
	outputs := fit.Apply(held.A, held.B, nil)
	return HeldOut{Psi: outputs.Psi[0], Own: held.Y1, Other: held.Y2, Predicted: outputs.Predicted, Fits: []Shared{fit.Shared}}
}

// exactly is a surrogate of traits that are predicted without error, from a fit that claims to determine it.
func exactly(psi, own, other []float64) HeldOut {
	fit := Shared{FromA: Map{Weights: [][]float64{{1}}}, Assumption: AssumeNetworks, Psi1: Surrogate{EffectiveN: math.MaxInt32}}
	return HeldOut{Psi: psi, Own: own, Other: other, Predicted: [2][]float64{own, other}, Fits: []Shared{fit}}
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
		h := holdOut(fitShared(s.Take(rows[1])), s.Take(rows[0]))
		pooled.Psi = append(pooled.Psi, h.Psi...)
		pooled.Predicted = [2][]float64{append(pooled.Predicted[0], h.Predicted[0]...), append(pooled.Predicted[1], h.Predicted[1]...)}
		pooled.Own, pooled.Other = append(pooled.Own, h.Own...), append(pooled.Other, h.Other...)
		pooled.Fits = append(pooled.Fits, h.Fits...)
	}
	return pooled
}

var studies = flag.Int("studies", 20, "the simulated studies of each kind in TestIntervalsCover")

// A simulation is a kind of study, with its true corr(ψ1, Y2).
type simulation struct {
	name        string
	rows, folds int
	truth       float64
	// identified is the least share of the studies that must be identified, or -1 if none may be.
	identified float64
	draw       func(world) Sample
}

func simulations() []simulation {
	leaky := func(load1, load2, leak float64) func(world) Sample {
		return func(w world) Sample { return w.oneFactor(load1, load2, leak).Sample }
	}
	second := func(strength float64) func(world) Sample {
		return func(w world) Sample { return w.faintSecond(strength).Sample }
	}
	ofTwo := 0.9 / math.Sqrt(1.36*2.09)
	return []simulation{
		{"r = 0.49", 2500, 1, 0.7, 0.9, leaky(0.7, 0.7, 0)},
		{"r = 0.49, leak of 15%", 2500, 1, 0.7, 0.7, leaky(0.7, 0.7, 0.15)},
		{"r = 0.35, leak of 40%", 2500, 1, 0.5, 0, leaky(0.7, 0.5, 0.4)},
		{"r = 0.03", 16_000, 1, 0.25, 0.6, leaky(0.12, 0.25, 0)},
		{"r = 0.03, leak of 10%", 16_000, 1, 0.25, 0.3, leaky(0.12, 0.25, 0.1)},
		{"r = −0.1", 2000, 1, -0.4, 0.6, leaky(0.25, -0.4, 0)},
		{"r = −0.1, leak of 15%", 2000, 1, -0.4, 0.3, leaky(0.25, -0.4, 0.15)},
		{"r = 0.2", 400, 5, 0.5, 0.6, leaky(0.4, 0.5, 0)},
		{"r = 0.2, leak of 20%", 400, 5, 0.5, 0, leaky(0.4, 0.5, 0.2)},
		{"two dimensions", 4000, 1, ofTwo, 0.8, second(1)},
		{"two dimensions, one faint", 4000, 1, ofTwo, 0, second(0.2)},
		{"one embedding for both traits", 2500, 1, math.Sqrt2 / 2, -1, world.oneEmbedding},
		{"networks that hold little but their traits", 2500, 1, math.Sqrt2 / 2, -1, world.collapsed},
		{"noise that both networks see", 2500, 1, 0.5, 0.7, world.noisyScan},
		{"a curved ψ1", 2500, 1, 0.30854 / 0.41293 * math.Sqrt2 / 2, 0.7, world.hinged},
	}
}

func (w world) oneEmbedding() Sample {
	z, z1, z2 := w.normal(), w.normal(), w.normal()
	features := w.features(16, 0.3, z, z1, z2, w.normal())
	return Sample{A: features, B: features, Y1: sum(1.0, z, 1.0, z1), Y2: sum(1.0, z, 1.0, z2)}
}

func (w world) collapsed() Sample {
	z, z1, z2 := w.normal(), w.normal(), w.normal()
	y1, y2 := sum(1.0, z, 1.0, z1), sum(1.0, z, 1.0, z2)
	return Sample{A: w.features(16, 0.3, y1, sum(0.05, z1)), B: w.features(16, 0.3, y2, sum(0.05, z2)), Y1: y1, Y2: y2}
}

// noisyScan shows each factor with a reliability of 0.7.
func (w world) noisyScan() Sample {
	seen := func(factor []float64) []float64 { return sum(1.0, factor, math.Sqrt(1/0.7-1), w.normal()) }
	z, z1, z2 := w.normal(), w.normal(), w.normal()
	shown := seen(z)
	return Sample{
		A: w.features(16, 0.3, shown, seen(z1)), B: w.features(16, 0.3, shown, seen(z2)),
		Y1: sum(1.0, z, 1.0, z1, math.Sqrt2, w.normal()), Y2: sum(1.0, z, 1.0, z2, math.Sqrt2, w.normal()),
	}
}

// hinged has a ψ1 of variance 1 that is flat up to Z = 0.5.
func (w world) hinged() Sample {
	z, z1, z2 := w.normal(), w.normal(), w.normal()
	psi := w.draw(func(i int) float64 { return max(0, z[i]-0.5) / 0.41293 })
	return Sample{A: w.features(16, 0.3, z, psi, z1), B: w.features(16, 0.3, z, z2), Y1: sum(1.0, psi, 1.0, z1), Y2: sum(1.0, z, 1.0, z2)}
}

// Only the studies whose traits are found to depend on each other count, as only those get an interval.
func TestIntervalsCover(t *testing.T) {
	var covered, reported float64
	for _, test := range simulations() {
		var hits, count float64
		var widths []float64
		for seed := range uint64(*studies) {
			s := test.draw(newWorld(1000+seed, test.rows))
			if math.Abs(Correlation(s.Y1, s.Y2)) < 3/math.Sqrt(float64(test.rows)) {
				continue
			}
			var held HeldOut
			if fit, rest := halves(s); test.folds == 1 {
				held = holdOut(fitShared(fit), rest)
			} else {
				held = crossFit(s, test.folds)
			}
			score := ScoreSurrogate([]HeldOut{held}, DefaultTolerance)
			got := score.Correlation
			if count++; covers(got, test.truth) {
				hits++
			}
			if score.Undetermined == "" {
				widths = append(widths, got.High-got.Low)
			} else if [2]float64{got.Low, got.High} != score.Bounds {
				t.Errorf("%s: the interval %v of an undetermined surrogate is not the bounds %v", test.name, got, score.Bounds)
			}
			if !covers(got, got.Estimate) || got.Estimate/score.Raw.Estimate < 1 {
				t.Errorf("%s: the estimate %v contradicts the model, at r = %v", test.name, got, score.Raw.Estimate)
			}
		}
		share := float64(len(widths)) / count
		t.Logf("| %s | %d | %.0f | %.0f%% | %.0f%% | %.2f |", test.name, test.rows, count, 100*hits/count, 100*share, stat.Mean(widths, nil))
		if hits < 0.8*count || share < test.identified || test.identified < 0 && share > 0 {
			t.Errorf("%s: of %v intervals, %v cover and %d are identified", test.name, count, hits, len(widths))
		}
		covered, reported = covered+hits, reported+count
	}
	if covered < 0.93*reported {
		t.Errorf("%v of %v intervals cover the truth", covered, reported)
	}
}

func TestUntrustworthySurrogatesAreWithheld(t *testing.T) {
	w := newWorld(1, 20_000)
	z, z1, z2, unseen := w.normal(), w.normal(), w.normal(), w.normal()
	y1, y2 := sum(0.3, z, 1.0, z1), sum(0.5, z, 1.0, z2)
	for want, h := range map[string]HeldOut{
		"":                       exactly(sum(0.3, z), y1, y2),
		"follows the other":      exactly(sum(0.3, z, 0.15, z2), y1, y2),
		"misses part":            exactly(sum(0.3, z), sum(1.0, y1, 0.5, unseen), sum(1.0, y2, 0.5, unseen)),
		"does not predict":       exactly(sum(0.15, z2), y1, y2),
		"no component that the ": {Psi: make([]float64, w.n), Own: y1, Other: y2, Predicted: [2][]float64{y1, y2}},
	} {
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
	raw := ScoreSurrogate([]HeldOut{exactly(x, x, y)}, 0.25).Raw
	wantNear(t, "r and its interval", []float64{raw.Estimate, raw.Low, raw.High}, answer[0], 1e-3)
}

func TestIntervalCountsSubjectsOnceAndRetrainingToo(t *testing.T) {
	w := newWorld(1, 1000)
	z := w.normal()
	y1, y2 := sum(1.0, z, 1.0, w.normal()), sum(1.0, z, 1.0, w.normal())
	with := func(psi []float64) HeldOut { return exactly(psi, y1, y2) }
	width := func(repeats ...HeldOut) float64 {
		r := ScoreSurrogate(repeats, 1).Correlation
		return r.High - r.Low
	}
	one := with(z)
	wantNear(t, "three equal repeats", []float64{width(one, one, one)}, []float64{width(one)}, 1e-9)

	rows := seq.UpTo(w.n)
	rows = append(rows, rows...)
	twice := exactly(seq.Pick(z, rows), seq.Pick(y1, rows), seq.Pick(y2, rows))
	twice.Groups = rows
	wantNear(t, "each subject twice", []float64{width(twice)}, []float64{width(one)}, 1e-9)

	if varied := width(one, with(sum(1.0, z, 0.5, w.normal())), with(sum(1.0, z, 1.0, w.normal()))); varied < 2*width(one) {
		t.Errorf("repeats that disagree give a width of %v, and one alone %v", varied, width(one))
	}
}
