package analysis

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// widestSpread is the [estimate.spread] up to which an estimate counts as identified.
const widestSpread = 0.35

// Images let [FitShared] look past the networks' features. It calls each function at most once,
// and only if the features leave Z in doubt. Either may be nil.
type Images struct {
	// Sample gives the images for [AssumeFootprints].
	Sample func() (ImageSample, error)
	// Retrain is the second round of training, for traits of the given imaged correlation. It gives the rows of
	// the [Sample] that it did not learn from, or none if it trained nothing. Their readings have
	// three columns for each run: the outputs of the shared network, and of the two private ones.
	Retrain func(correlation float64) (rows []int, readings *mat.Dense, err error)
}

// FitShared is the default estimator, which docs/estimator.md defines. The model alone does not
// determine Z, so it estimates Z under each [Assumption], checks each on the fitted rows, and
// takes the one that leaves least in doubt. If none is borne out, Ẑ is a best guess, and
// [Shared.Undetermined] says why.
//
// The traits see Z only through ψ1 and ψ2, so Ẑ has one column, or two where they are not
// proportional: their sum and their difference. It has none if nothing is seen that the traits
// share. The columns have variance 1 on the fitted rows. Without a second round of training, negating
// or rescaling the traits, or swapping the two sides, changes only their signs.
func FitShared(cca CCA, sample Sample, images Images) (Fit, error) {
	fit, err := FitThreshold(cca, sample, math.Inf(1))
	if err != nil {
		return Fit{}, err
	}
	fit.Undetermined = "the networks hold nothing that the traits share"
	traits := fit.traitPair(sample)
	if len(cca.Correlations) == 0 || isConstant(traits.predicted[0]) || isConstant(traits.predicted[1]) {
		return fit, nil
	}
	best, err := newCanonicalPairs(cca, sample, traits).estimate()
	if err != nil {
		return Fit{}, err
	}
	if best.z == nil {
		best.Shared = fit.Shared
	}
	if images.Sample != nil && !best.clear {
		if best, err = best.orFootprints(images.Sample); err != nil {
			return Fit{}, err
		}
	}
	if best.z == nil {
		return fit, nil
	}
	if !best.clear {
		if best, err = best.consensus(fit, sample, images.Retrain); err != nil {
			return Fit{}, err
		}
	}
	fit.Filter = best.filter
	fit.Shared, err = best.withSurrogates()
	return fit, err
}

// An estimate is Ẑ under one assumption.
type estimate struct {
	// Shared has the maps to Ẑ, the surrogates' sensitivities, and the assumption or how the rows contradict it.
	Shared
	filter *Map
	// z is Ẑ on the rows of traits.
	z      *mat.Dense
	traits traitPair
	// clear says that no other estimate need be sought.
	clear bool
}

func (e *estimate) psi(side int) *Surrogate { return [2]*Surrogate{&e.Psi1, &e.Psi2}[side] }

// addRivals widens one side's sensitivity to take in some rivals of its estimate, all on the fitted rows.
func (e *estimate) addRivals(side int, chosen []float64, rivals ...[]float64) {
	span := &e.psi(side).Sensitivity
	for _, rival := range rivals {
		change := e.traits.tilt(rival, side) - e.traits.tilt(chosen, side)
		*span = [2]float64{min(span[0], change), max(span[1], change)}
	}
}

// spread is the wider of the two sensitivities, as a share of the range that the bounds leave.
func (e *estimate) spread() float64 {
	return max(e.Psi1.Sensitivity[1]-e.Psi1.Sensitivity[0], e.Psi2.Sensitivity[1]-e.Psi2.Sensitivity[0]) / e.traits.tiltRange()
}

// withSurrogates regresses each trait on Ẑ.
func (e estimate) withSurrogates() (Shared, error) {
	var errs [2]error
	for side := range errs {
		psi := e.psi(side)
		psi.EffectiveN = e.traits.effectiveN
		psi.Response, errs[side] = fitResponse(e.z, e.traits.raw[side], e.traits.effectiveN)
	}
	return e.Shared, errors.Join(errs[:]...)
}

// A traitPair is two traits on the fitted rows, with their predictions.
type traitPair struct {
	raw [2][]float64
	// y has the traits as [unit] vectors, and predicted their centred predictions on the same
	// scale. The second of each is multiplied by sign, which makes imaged positive.
	y, predicted [2][]float64
	sign         float64
	// imaged is the part of the traits' correlation that the predictions carry.
	imaged     float64
	effectiveN int
}

func (f Fit) traitPair(s Sample) traitPair {
	return newTraitPair([2][]float64{s.Y1, s.Y2}, [2][]float64{f.Readout1.Vector(s.A), f.Readout2.Vector(s.B)}, s.Groups)
}

func newTraitPair(raw, predicted [2][]float64, groups []int) traitPair {
	t := traitPair{raw: raw}
	_, t.effectiveN = numberGroups(groups, len(raw[0]))
	for side, y := range raw {
		t.y[side], t.predicted[side] = unit(y), unit(predicted[side])
		if !isConstant(y) {
			floats.Scale(floats.Dot(predicted[side], t.predicted[side])/floats.Dot(y, t.y[side]), t.predicted[side])
		}
	}
	imaged := floats.Dot(t.predicted[0], t.y[1]) + floats.Dot(t.y[0], t.predicted[1]) - floats.Dot(t.predicted[0], t.predicted[1])
	t.imaged, t.sign = math.Abs(imaged), math.Copysign(1, imaged)
	floats.Scale(t.sign, t.y[1])
	floats.Scale(t.sign, t.predicted[1])
	return t
}

// chance is the standard error of a correlation of 0.
func (t traitPair) chance() float64 { return 1 / math.Sqrt(float64(t.effectiveN)) }

// explained is the share of one trait's variance that its prediction explains.
func (t traitPair) explained(side int) float64 { return floats.Dot(t.predicted[side], t.y[side]) }

// correlations are those of a variable with the two traits.
func (t traitPair) correlations(x []float64) [2]float64 {
	x = unit(x)
	return [2]float64{floats.Dot(x, t.y[0]), floats.Dot(x, t.y[1])}
}

// tilt is log corr(ψ, other trait), less half the log of the traits' correlation, if x is one
// side's ψ plus noise. It is kept within what the bounds allow.
func (t traitPair) tilt(x []float64, side int) float64 {
	c, limit := t.correlations(x), t.tiltRange()/2
	if !(c[0]*c[1] > 0) {
		return math.Copysign(limit, math.Abs(c[1-side])-math.Abs(c[side]))
	}
	return max(-limit, min(limit, math.Log(c[1-side]/c[side])/2))
}

// tiltRange is the log of the ratio of the two bounds.
func (t traitPair) tiltRange() float64 {
	const margin = 1e-3
	return -math.Log(max(margin, min(1-margin, t.imaged)))
}

// combine is the sum of a matrix's columns with the given weights.
func combine(x mat.Matrix, weights []float64) []float64 {
	var values mat.VecDense
	values.MulVec(x, mat.NewVecDense(len(weights), weights))
	return values.RawVector().Data
}
