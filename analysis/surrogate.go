package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// DefaultTolerance is the tolerance of [ScoreSurrogate], where none is chosen.
const DefaultTolerance = 0.25

// modelError is the standard error that an assumption which holds only roughly leaves in ψ's correlation.
const modelError = 0.015

// HeldOut is a surrogate on rows that it was not fitted on: the test rows of one
// fit, or those of all folds of a cross-fit. The names are those for ψ1.
type HeldOut struct {
	// Side is 0 for ψ1 and 1 for ψ2.
	Side int
	Psi  []float64
	// Own is Y1 and Other is Y2. Predicted has their predictions, in that order.
	Own, Other []float64
	Predicted  [2][]float64
	// Groups gives related rows one number, the same in every repeat. It may be
	// nil if all rows are independent and the repeats have the same rows.
	Groups []int
	// Fits gave these rows: one for each fold.
	Fits []Shared
}

// meanFit averages a figure of the fits' surrogates.
func (h HeldOut) meanFit(of func(Surrogate) float64) (mean float64) {
	for _, fit := range h.Fits {
		mean += of([2]Surrogate{fit.Psi1, fit.Psi2}[h.Side]) / float64(len(h.Fits))
	}
	return mean
}

func (h HeldOut) fittedRows() float64 {
	return max(1, h.meanFit(func(s Surrogate) float64 { return float64(s.EffectiveN) }))
}

// A SurrogateScore is what held-out rows say of a surrogate, averaged over
// repeats. The names are those for ψ1.
type SurrogateScore struct {
	// Raw is corr(Y1, Y2).
	Raw Interval
	// Observed is corr(ψ1, Y2) for the fitted ψ1.
	Observed float64
	// Correlation is for the true ψ1. Unless that is determined, its interval is Bounds, and its estimate a guess between them.
	Correlation Interval
	// Bounds is the range of the true corr(ψ1, Y2) under the model alone.
	Bounds [2]float64
	// Assumptions are those that the fits determine ψ1 by. If there are none, Undetermined says why.
	Assumptions  []Assumption
	Undetermined string
	// Spread is the standard deviation of Correlation over the repeats, or NaN.
	Spread float64
	// ExplainsOwn and ExplainsOther are the shares of Y1's and Y2's variance
	// that ψ1 explains.
	ExplainsOwn, ExplainsOther Interval
	// Covariance is cov(ψ1, Y2) and Expected is cov(Y1, Y2), which the model
	// says are equal if the images show all of Z. Gap is their difference.
	Covariance, Expected float64
	Gap                  Interval
	// Consistent is false if Covariance is clearly above Expected, or clearly under the
	// part of it that the images carry, by more than the tolerance.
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
		Observed:    stat.Mean(other.values, nil),
		Spread:      other.spread(),
		ExplainsOwn: own.squared(),
		Covariance:  s.mean(func(h HeldOut) float64 { return stat.Covariance(h.Psi, h.Other, nil) }),
		Expected:    s.mean(func(h HeldOut) float64 { return stat.Covariance(h.Own, h.Other, nil) }),
		Gap:         s.gap(1, 0),
	}
	less, more := s.gap(0, 1-tolerance), s.gap(1+tolerance, 0)
	score.Consistent = min(less.Low, more.Low) <= 0 && max(less.High, more.High) >= 0
	score.Bounds = bounds(score.Raw)
	fits := s.fits()
	if score.diagnose(fits, own); score.Undetermined == "" {
		score.Correlation = s.determined(other, own.Estimate, score.Bounds)
	} else {
		guess := score.Observed * math.Copysign(1, score.Raw.Estimate)
		if slices.ContainsFunc(fits, func(fit Shared) bool { return fit.Psi1.Response != nil }) {
			guess = stat.Mean(s.corrected().values, nil)
		}
		guess = math.Copysign(max(math.Abs(score.Raw.Estimate), min(1, guess)), score.Raw.Estimate)
		score.Assumptions, score.Correlation = nil, Interval{guess, score.Bounds[0], score.Bounds[1]}
		withOwn := score.Raw.Estimate / cmp.Or(guess, 1)
		score.ExplainsOwn = Interval{withOwn * withOwn, score.Correlation.squared().Low, 1}
	}
	score.ExplainsOther = score.Correlation.squared()
	return score
}

// bounds holds because corr(Y1, Y2) = corr(ψ1, Y1)·corr(ψ1, Y2), of which the first lies in (0, 1].
func bounds(raw Interval) [2]float64 {
	switch {
	case raw.Low > 0:
		return [2]float64{raw.Low, 1}
	case raw.High < 0:
		return [2]float64{-1, raw.High}
	}
	return [2]float64{-1, 1}
}

// diagnose sets Fault, Assumptions and Undetermined.
func (s *SurrogateScore) diagnose(fits []Shared, own Interval) {
	guessed := false
	for _, fit := range fits {
		s.Undetermined = cmp.Or(s.Undetermined, fit.Undetermined)
		guessed = guessed || fit.Undetermined != "" && fit.Psi1.Response != nil
		if !slices.Contains(s.Assumptions, fit.Assumption) {
			s.Assumptions = append(s.Assumptions, fit.Assumption)
		}
	}
	switch {
	case !slices.ContainsFunc(fits, func(fit Shared) bool { return fit.FromA.Outputs() > 0 }):
		s.Fault = "no component that the networks share was kept"
	case !(own.Low > 0):
		s.Fault = "it does not predict its own trait on held-out rows"
	case s.Consistent || guessed: // A best guess does not claim to meet the model's equation.
	case math.Abs(s.Covariance) > math.Abs(s.Expected):
		s.Fault = "it fails the covariance check: it follows the other trait more than its own trait does"
	default:
		s.Fault = "it fails the covariance check: it misses part of what the traits share"
	}
	if s.Undetermined = cmp.Or(s.Fault, s.Undetermined); s.Undetermined == "" && s.Observed*math.Copysign(1, s.Raw.Estimate) < math.Abs(s.Raw.Estimate) {
		s.Undetermined = "the estimate follows the other trait less well than its own trait does, which the model rules out"
	}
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

func (s scorer) fits() (all []Shared) {
	for _, h := range s.repeats {
		all = append(all, h.Fits...)
	}
	return all
}

// gap is cov(ψ1, Y2), less the given shares of cov(Y1, Y2) and of the part of it that the images
// carry. Its error takes in that of ψ1's scale, which is a regression coefficient from the fitted rows.
func (s scorer) gap(whole, imaged float64) Interval {
	p := &pool{influence: make([]float64, s.groups)}
	for _, h := range s.repeats {
		n := len(h.Psi)
		x := floats.AddScaledTo(make([]float64, n), h.Psi, -whole, h.Own)
		floats.AddScaled(x, -imaged, h.Predicted[0])
		value, influence := covarianceInfluence(x, h.Other)
		rest, restInfluence := covarianceInfluence(floats.SubTo(make([]float64, n), h.Own, h.Predicted[0]), h.Predicted[1])
		floats.AddScaled(influence, -imaged, restInfluence)
		p.add(value-imaged*rest, influence, h.Groups)
	}
	return p.interval(s.mean(func(h HeldOut) float64 {
		own := Correlation(h.Psi, h.Own)
		scale := stat.StdDev(h.Own, nil) * math.Sqrt((1-own*own)/h.fittedRows())
		return scale * math.Abs(Correlation(h.Psi, h.Other)) * stat.StdDev(h.Other, nil)
	}))
}

// determined is the interval of corr(ψ1, Y2) under the fits' assumptions. It spans the observed
// correlation and the corrected one, with their errors, and is stretched by the fits' sensitivity.
func (s scorer) determined(other *pool, own float64, bounds [2]float64) Interval {
	observed := stat.Mean(other.values, nil)
	fitError := math.Hypot(modelError, math.Hypot(1, observed/own)/2/math.Sqrt(s.mean(HeldOut.fittedRows)))
	sign := math.Copysign(1, observed)
	plain, corrected := other.correlationInterval(fitError).times(sign), s.corrected().interval(fitError)
	stretch := func(end int) float64 {
		return math.Exp(s.mean(func(h HeldOut) float64 { return h.meanFit(func(psi Surrogate) float64 { return psi.Sensitivity[end] }) }))
	}
	near := min(plain.Estimate, corrected.Estimate)*stretch(0) - (plain.Estimate - plain.Low)
	i := Interval{plain.Estimate, near, max(plain.High, corrected.High) * stretch(1)}.times(sign)
	return Interval{observed, max(i.Low, bounds[0]), min(i.High, bounds[1])}
}

// corrected is √(corr(Y1, Y2)·corr(ψ1, Y2)/corr(ψ1, Y1)). Noise in ψ1, even noise that both networks
// see, lowers its two correlations alike, so this is what |corr(ψ1, Y2)| would be without it.
func (s scorer) corrected() *pool {
	const least = 1e-3
	p := &pool{influence: make([]float64, s.groups)}
	for _, h := range s.repeats {
		value, influence := 1.0, make([]float64, len(h.Psi))
		for _, term := range []struct {
			x, y  []float64
			power float64
		}{{h.Own, h.Other, 0.5}, {h.Psi, h.Other, 0.5}, {h.Psi, h.Own, -0.5}} {
			r, each := correlationInfluence(term.x, term.y)
			size := max(least, math.Abs(r))
			value *= math.Pow(size, term.power)
			floats.AddScaled(influence, term.power/math.Copysign(size, r), each)
		}
		floats.Scale(value, influence)
		p.add(value, influence, h.Groups)
	}
	return p
}
