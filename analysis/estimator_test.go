package analysis

import (
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
)

// shown is how many rows of a result are compared with the oracle's.
const shown = 30

// askThePage runs a script after the transcription of docs/estimator.md. The script has the sample's
// features a and b, its traits y, t and crosswise for those with their predictions, and then more matrices from m[4].
func askThePage(t *testing.T, tolerance float64, fit Fit, s Sample, script string, more ...*mat.Dense) [][]float64 {
	t.Helper()
	script = string(must(os.ReadFile("testdata/estimator.py"))) + "\na, b, y = m[:3]\nt, crosswise = Traits(y, m[3][:, :2]), Traits(y, m[3][:, 2:])\n" + script
	predicted := FromColumns(fit.Readout1.Vector(s.A), fit.Readout2.Vector(s.B),
		must(FitReadout(s.B, s.Y1)).Vector(s.B), must(FitReadout(s.A, s.Y2)).Vector(s.A))
	inputs := []*mat.Dense{s.A, s.B, FromColumns(s.Y1, s.Y2), predicted}
	return askPythonWithin(t, tolerance, script, append(inputs, more...)...)
}

func firstRows(x *mat.Dense) []float64 { return TakeRows(x, seq.UpTo(shown)).RawMatrix().Data }

func sensitivities(fit Fit) []float64 {
	return append(fit.Psi1.Sensitivity[:], fit.Psi2.Sensitivity[:]...)
}

func TestNetworksFollowThePage(t *testing.T) {
	for name, draw := range map[string]func(world) Sample{
		"leaky":  func(w world) Sample { return w.oneFactor(0.5, 0.7, 0.05).Sample },
		"two":    func(w world) Sample { return w.faintSecond(0.7).Sample },
		"curved": world.hinged,
	} {
		t.Run(name, func(t *testing.T) {
			s, held := halves(draw(newWorld(1, 3000)))
			fit := must(FitShared(must(FitCCA(s.A, s.B, CCAOptions{})), s, Images{}))
			h := holdOut(fit, held)
			answer := askThePage(t, 1e-7, fit, s, `
estimate, sensitivities, accepted = networks(a, b, t, crosswise)
answer = [estimate[:30], sensitivities, int(accepted), surrogate(estimate, y[:, 0])[:30], interval(*m[4].T, sensitivities[0], t.n)]
`, FromColumns(h.Psi, h.Own, h.Other))
			if fit.Assumption != AssumeNetworks || answer[2][0] != 1 {
				t.Fatalf("the assumption is not accepted: %s", fit.Undetermined)
			}
			outputs, score := fit.Apply(s.A, s.B, nil), ScoreSurrogate([]HeldOut{h}, DefaultTolerance)
			wantNear(t, "Ẑ", firstRows(outputs.Z), answer[0], 1e-7)
			wantNear(t, "the sensitivities", sensitivities(fit), answer[1], 1e-7)
			wantNear(t, "ψ1", outputs.Psi[0][:shown], answer[3], 1e-7)
			wantNear(t, "the bounds and the interval", append(score.Bounds[:], score.Correlation.Low, score.Correlation.High), answer[4], 1e-7)
		})
	}
}

func TestTheConsensusFollowsThePage(t *testing.T) {
	w := newWorld(1, 1500)
	s := w.oneFactor(0.6, 0.7, 1)
	private := columnsOf(s.private)
	var towers [][]float64
	for _, sign := range []float64{1, -2} {
		towers = append(towers, sum(sign, s.psi1, 0.3, private[0], 0.2, w.normal()), sum(1.0, private[0], 0.3, s.psi1), sum(1.0, private[1], 0.2, w.normal()))
	}
	readings := FromColumns(towers...)
	fit := must(FitShared(must(FitCCA(s.A, s.B, CCAOptions{})), s.Sample, Images{
		Retrain: func(float64) ([]int, *mat.Dense, error) { return seq.UpTo(w.n), readings, nil },
	}))
	answer := askThePage(t, 1e-7, fit, s.Sample, `
estimate, _, accepted = networks(a, b, t, crosswise)
answer = [consensus(estimate[:, 0], t, np.hsplit(m[4], 2))[:30], int(accepted), consensus(estimate[:, 0], t, [])[:30]]
`, readings)
	if fit.Assumption != "" || fit.Undetermined == "" || answer[1][0] != 0 {
		t.Fatalf("a complete leak is taken to be identified, by %q", fit.Assumption)
	}
	wantNear(t, "Ẑ", firstRows(fit.Z(s.A, s.B, readings)), answer[0], 1e-7)
	alone := must(FitShared(must(FitCCA(s.A, s.B, CCAOptions{})), s.Sample, Images{}))
	wantNear(t, "Ẑ without a second round", firstRows(alone.Z(s.A, s.B, nil)), answer[2], 1e-7)
}

// blobs has pictures of 8 × 8 in which Z, Z1, Z2 and two nuisances each brighten a place, and one embedding of them for both traits.
func (w world) blobs(places [5][2]float64, sign float64) (s Sample, pictures *mat.Dense, z []float64) {
	const side = 8
	factors := [][]float64{w.normal(), w.normal(), w.normal(), w.normal(), w.normal()}
	var pixels [][]float64
	for cell := range side * side {
		pixel := sum(0.1, w.normal())
		for k, place := range places {
			floats.AddScaled(pixel, math.Exp(-math.Pow(math.Hypot(float64(cell/side)-place[0], float64(cell%side)-place[1]), 2)/2), factors[k])
		}
		pixels = append(pixels, pixel)
	}
	features := w.features(12, 0.2, factors...)
	s = Sample{A: features, B: features, Y1: sum(0.7, factors[0], 1.0, factors[1], 0.3, w.normal()), Y2: sum(sign, factors[0], 1.0, factors[2])}
	return s, FromFloat32(ToFloat32(FromColumns(pixels...)), w.n), factors[0]
}

func imagesOf(s Sample, pictures *mat.Dense) Images {
	set := &images.Floats{Dims: []int{8, 8, 1}, Values: ToFloat32(pictures)}
	return Images{Sample: func() (ImageSample, error) {
		return ImageSample{Set: set, Rows: seq.UpTo(len(s.Y1)), Y1: s.Y1, Y2: s.Y2}, nil
	}}
}

func fitPictures(s Sample, pictures *mat.Dense) Fit {
	return must(FitShared(fitCCA(s), s, imagesOf(s, pictures)))
}

var apart = [5][2]float64{{1, 1}, {6, 1}, {3, 6}, {3, 3}, {6, 6}}

func TestFootprintsFollowThePage(t *testing.T) {
	s, pictures, _ := newWorld(1, 1000).blobs(apart, 1)
	fit := fitPictures(s, pictures)
	answer := askThePage(t, 1e-3, fit, s, `
estimate, sensitivities, accepted = footprints(m[4].reshape(-1, 8, 8), y, t)
answer = [estimate[:30], sensitivities, int(accepted)]
`, pictures)
	if fit.Assumption != AssumeFootprints || answer[2][0] != 1 {
		t.Fatalf("the assumption is not accepted: %s", fit.Undetermined)
	}
	wantNear(t, "Ẑ", firstRows(fit.Z(s.A, s.B, fit.Filter.Apply(pictures))), answer[0], 0.01)
	wantNear(t, "the sensitivities", sensitivities(fit), answer[1], 0.002)
}

// The rows that the networks were spared may be too few to show what the traits share.
func TestFootprintsNeedNothingOfTheFeatures(t *testing.T) {
	s, pictures, z := newWorld(1, 1000).blobs(apart, 1)
	few := s.Take(seq.UpTo(12))
	few.Y2 = floats.AddScaledTo(make([]float64, len(few.Y2)), unit(few.Y2), -Correlation(few.Y1, few.Y2), unit(few.Y1))
	few.A, few.B = FromColumns(few.Y1), FromColumns(few.Y2)
	if fit := fitShared(few); fit.FromA.Outputs() != 0 {
		t.Fatal("the features alone show a shared signal")
	}
	fit := must(FitShared(fitCCA(few), few, imagesOf(s, pictures)))
	if fit.Assumption != AssumeFootprints {
		t.Fatal(fit.Undetermined)
	}
	if r := Correlation(fit.Apply(FromColumns(s.Y1), FromColumns(s.Y2), fit.Filter.Apply(pictures)).Psi[0], z); r < 0.96 {
		t.Errorf("ψ1 correlates with Z at %.3f", r)
	}
}

func TestFootprintsPartOnlyWhatLiesApart(t *testing.T) {
	for seed := range uint64(4) {
		sign := []float64{1, -1}[seed%2]
		s, pictures, z := newWorld(seed, 1000).blobs(apart, sign)
		fit := fitPictures(s, pictures)
		if fit.Assumption != AssumeFootprints {
			t.Fatalf("seed %d: %s", seed, fit.Undetermined)
		}
		if r := Correlation(fit.Apply(s.A, s.B, fit.Filter.Apply(pictures)).Psi[1], z); sign*r < 0.96 {
			t.Errorf("seed %d: ψ2 correlates with Z at %.3f", seed, r)
		}
		s, pictures, _ = newWorld(seed, 1000).blobs([5][2]float64{{3, 3}, {3, 4}, {4, 3}, {1, 6}, {6, 6}}, sign)
		if fit := fitPictures(s, pictures); fit.Assumption != "" || fit.Filter != nil {
			t.Errorf("seed %d: factors in one place are taken to be identified, by %q", seed, fit.Assumption)
		}
	}
}

// A leak just past the cutoff is outside the clean pairs, and yet mostly inside the trait's shared part.
func TestASecondColumnLeavesEachTraitAPrivatePart(t *testing.T) {
	for seed := range uint64(3) {
		w := newWorld(seed, 6000)
		z, rest, z2 := w.normal(), w.normal(), w.normal()
		nearer, further := w.normal(), w.normal()
		// The second network reproduces the three parts of Z1 with noises of 0.05, 0.13 and 1.
		s := Sample{
			A:  FromColumns(sum(1.0, z, 0.15, w.normal()), nearer, further, rest),
			B:  FromColumns(sum(1.0, z, 0.15, w.normal()), sum(1.0, nearer, 0.47, w.normal()), sum(1.0, further, 0.83, w.normal()), z2),
			Y1: sum(1.0, z, 0.6, nearer, 0.75, further, 0.28, rest), Y2: sum(1.0, z, 1.0, z2),
		}
		if columns := fitShared(s).FromA.Outputs(); columns != 1 {
			t.Errorf("seed %d: Ẑ has %d columns", seed, columns)
		}
	}
}

// Each network holds one of Z's dimensions well and the other faintly, so no pair is very clean.
func TestASecondColumnNeedsNoVeryCleanPair(t *testing.T) {
	for seed := range uint64(3) {
		w := newWorld(seed, 6000)
		za, zb, z1, z2 := w.normal(), w.normal(), w.normal(), w.normal()
		s := Sample{
			A: FromColumns(za, sum(1.0, zb, 0.6, w.normal()), z1), B: FromColumns(sum(1.0, za, 0.8, w.normal()), zb, z2),
			Y1: sum(1.0, za, 0.3, zb, 1.0, z1), Y2: sum(0.3, za, 1.0, zb, 1.0, z2),
		}
		if columns := fitShared(s).FromA.Outputs(); columns != 2 {
			t.Errorf("seed %d: Ẑ has %d columns", seed, columns)
		}
		// With a weak Z, the same pairs are a leak of half of Z1.
		s.Y1, s.Y2 = sum(1.0, za, 0.3, zb, 1.0, z1), sum(0.3, zb, 1.0, z2)
		if columns := fitShared(s).FromA.Outputs(); columns != 1 {
			t.Errorf("seed %d: with a weak Z, Ẑ has %d columns", seed, columns)
		}
	}
}

func TestANoisySecondRoundDoesNotSpoilWhatThePredictionsKnow(t *testing.T) {
	w := newWorld(1, 3000)
	z, z1, z2 := w.normal(), w.normal(), w.normal()
	s := Sample{Y1: sum(1.0, z, 0.3, z1), Y2: sum(1.0, z, 0.3, z2)}
	blurred := sum(1.0, z, 0.6, w.normal())
	s.A, s.B = FromColumns(s.Y1, sum(1.0, blurred, 0.4, w.normal())), FromColumns(s.Y2, sum(1.0, blurred, 0.4, w.normal()))
	readings := FromColumns(blurred, z1, z2, sum(1.0, blurred, 0.2, w.normal()), z1, z2)
	e, err := newCanonicalPairs(fitCCA(s), s, fitShared(s).traitPair(s)).estimate()
	if err != nil {
		t.Fatal(err)
	}
	e = must(e.consensus(fitShared(s), s, func(float64) ([]int, *mat.Dense, error) { return seq.UpTo(w.n), readings, nil }))
	if got, floor := Correlation(e.z.RawMatrix().Data, z), Correlation(sum(1.0, s.Y1, 1.0, s.Y2), z); got < floor-0.01 {
		t.Errorf("Ẑ correlates with Z at %.3f, and the traits' sum at %.3f", got, floor)
	}
}

// A weak Z that is spread over the image costs more than a local nuisance, which then explains little of what the traits share.
func TestFootprintsMustExplainTheCorrelation(t *testing.T) {
	const side = 8
	for seed := range uint64(3) {
		w := newWorld(seed, 8000)
		s, pictures, nuisance := w.blobs(apart, 0)
		z, pattern := w.normal(), w.normal()[:side*side]
		pictures.Apply(func(row, cell int, v float64) float64 { return v + 0.3*z[row]*pattern[cell] }, pictures)
		pictures = FromFloat32(ToFloat32(pictures), w.n)
		s.Y1, s.Y2 = sum(1.0, s.Y1, -0.7, nuisance, 0.3, z), sum(1.0, s.Y2, 0.5, z)
		fit := fitPictures(s, pictures)
		if fit.Assumption != AssumeFootprints {
			continue
		}
		if r := Correlation(fit.Filter.Vector(pictures), z); math.Abs(r) < 0.6 {
			t.Errorf("seed %d: a Ẑ that correlates with Z at %.2f is identified", seed, r)
		}
	}
}
