package analysis

import (
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// HeldOut is a surrogate on rows that it was not fitted on: the test rows of one
// fit, or those of all folds of a cross-fit. The names are those for ψ1.
type HeldOut struct {
	// Psi and Twin are the outputs of the [Surrogate]'s two maps.
	Psi, Twin []float64
	// Own is Y1 and Other is Y2.
	Own, Other []float64
	// Groups gives related rows one number, the same in every repeat. It may be
	// nil if all rows are independent and the repeats have the same rows.
	Groups []int
	// Fits are the surrogates that gave these rows: one for each fold.
	Fits []Surrogate
}

// meanFit is the mean of the fits' EffectiveN, and of their FitError.
func (h HeldOut) meanFit() (units, fitError float64) {
	for _, fit := range h.Fits {
		units += float64(fit.EffectiveN) / float64(len(h.Fits))
		fitError += fit.FitError / float64(len(h.Fits))
	}
	return units, fitError
}

func (h HeldOut) keptAny() bool {
	return slices.ContainsFunc(h.Fits, func(fit Surrogate) bool { return floats.Norm(fit.Map.Weights[0], 1) > 0 })
}

// A SurrogateScore is what held-out rows say of a surrogate, averaged over
// repeats. The names are those for ψ1.
type SurrogateScore struct {
	// Raw is corr(Y1, Y2).
	Raw Interval
	// Correlation is corr(ψ1, Y2). Its interval is for the true ψ1, so it also
	// allows for the error of the fit and for noise in the features.
	Correlation Interval
	// Spread is the standard deviation of Correlation over the repeats, or NaN.
	Spread float64
	// ExplainsOwn and ExplainsOther are the shares of Y1's and Y2's variance
	// that ψ1 explains.
	ExplainsOwn, ExplainsOther Interval
	// Covariance is cov(ψ1, Y2) and Expected is cov(Y1, Y2), which the model
	// says are equal. Gap is their difference.
	Covariance, Expected float64
	Gap                  Interval
	// Consistent is false if the two differ by clearly more than the tolerance.
	Consistent bool
	// Fault says why the surrogate is not to be reported, or is empty.
	Fault string
}

// ScoreSurrogate measures a surrogate over one or more repeats, each with its own
// networks. tolerance is the share of cov(Y1, Y2) by which cov(ψ1, Y2) may differ
// from it: no estimate is exact, and a large cohort would show as much.
func ScoreSurrogate(repeats []HeldOut, tolerance float64) SurrogateScore {
	s := newScorer(repeats)
	other := s.correlation(func(h HeldOut) ([]float64, []float64) { return h.Psi, h.Other })
	own := s.correlation(func(h HeldOut) ([]float64, []float64) { return h.Psi, h.Own }).correlationInterval(0)
	score := SurrogateScore{
		Raw:         s.correlation(func(h HeldOut) ([]float64, []float64) { return h.Own, h.Other }).correlationInterval(0),
		Correlation: other.correlationInterval(s.mean(func(h HeldOut) float64 { _, fitError := h.meanFit(); return fitError })),
		Spread:      other.spread(),
		ExplainsOwn: own.squared(),
		Covariance:  s.mean(func(h HeldOut) float64 { return stat.Covariance(h.Psi, h.Other, nil) }),
		Expected:    s.mean(func(h HeldOut) float64 { return stat.Covariance(h.Own, h.Other, nil) }),
		Gap:         s.gap(1),
	}
	score.Correlation = s.allowForBias(score.Correlation, score.Gap)
	score.ExplainsOther = score.Correlation.squared()
	less, more := s.gap(1-tolerance), s.gap(1+tolerance)
	score.Consistent = min(less.Low, more.Low) <= 0 && max(less.High, more.High) >= 0

	switch {
	case !slices.ContainsFunc(repeats, HeldOut.keptAny):
		score.Fault = "no component that the networks share was kept"
	case !(own.Low > 0):
		score.Fault = "it does not predict its own trait on held-out rows"
	case !score.Consistent && math.Abs(score.Covariance) > math.Abs(score.Expected):
		score.Fault = "it fails the covariance check: it follows the other trait more than its own trait does"
	case !score.Consistent:
		score.Fault = "it fails the covariance check: it misses part of what the traits share"
	}
	return score
}

// A scorer holds the repeats with their groups numbered alike from 0.
type scorer struct {
	repeats []HeldOut
	groups  int
}

func newScorer(repeats []HeldOut) scorer {
	var all []int
	for _, h := range repeats {
		groups := h.Groups
		if groups == nil {
			groups = seq.UpTo(len(h.Psi))
		}
		all = append(all, groups...)
	}
	numbers, count := Number(all)
	s := scorer{groups: count}
	for _, h := range repeats {
		h.Groups, numbers = numbers[:len(h.Psi)], numbers[len(h.Psi):]
		s.repeats = append(s.repeats, h)
	}
	return s
}

func (s scorer) mean(of func(HeldOut) float64) float64 {
	sum := 0.0
	for _, h := range s.repeats {
		sum += of(h)
	}
	return sum / float64(len(s.repeats))
}

func (s scorer) correlation(of func(HeldOut) (x, y []float64)) *pool {
	p := &pool{influence: make([]float64, s.groups)}
	for _, h := range s.repeats {
		x, y := of(h)
		p.addCorrelation(x, y, h.Groups)
	}
	return p
}

// gap is cov(ψ1, Y2) − share·cov(Y1, Y2). Its error takes in that of ψ1's scale,
// which is a regression coefficient from the fitted rows.
func (s scorer) gap(share float64) Interval {
	p := &pool{influence: make([]float64, s.groups)}
	for _, h := range s.repeats {
		p.addCovariance(floats.AddScaledTo(make([]float64, len(h.Psi)), h.Psi, -share, h.Own), h.Other, h.Groups)
	}
	return p.interval(s.mean(func(h HeldOut) float64 {
		units, _ := h.meanFit()
		own := Correlation(h.Psi, h.Own)
		scale := stat.StdDev(h.Own, nil) * math.Sqrt((1-own*own)/max(1, units))
		return scale * math.Abs(Correlation(h.Psi, h.Other)) * stat.StdDev(h.Other, nil)
	}))
}

// allowForBias widens the interval of corr(ψ1, Y2) for two known biases. Noise in
// the features pulls it towards 0, at worst by the factor of ψ1's correlation with
// its twin, when all the noise is ψ1's. And a covariance that is surely too large shows
// that ψ1 holds some of Y2's private factor, which pushes it outward.
func (s scorer) allowForBias(r, gap Interval) Interval {
	const leastReliability = 0.1
	reliability := max(leastReliability, s.mean(func(h HeldOut) float64 { return Correlation(h.Psi, h.Twin) }))
	r.Low = max(-1, min(r.Low, r.Low/reliability))
	r.High = min(1, max(r.High, r.High/reliability))

	scale := s.mean(func(h HeldOut) float64 { return stat.StdDev(h.Psi, nil) * stat.StdDev(h.Other, nil) })
	switch {
	case r.Estimate > 0 && gap.Low > 0:
		r.Low = max(-1, min(r.Low, r.Estimate-gap.High/scale))
	case r.Estimate < 0 && gap.High < 0:
		r.High = min(1, max(r.High, r.Estimate-gap.Low/scale))
	}
	return r
}
