package analysis

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// The constants of [AssumeNetworks].
const (
	// overshoot is the factor by which Ẑ is let explain more than the imaged correlation, and
	// mostOvershoot that beyond which one column does not fit.
	overshoot, mostOvershoot = 1.03, 1.25
	// looseRatio times Ẑ's own noise is how noisy a pair may be and still belong to Z.
	looseRatio = 8.0
	// A second dimension is sought among the pairs with at most cleanNoise, and at most cleanRatio times Ẑ's.
	cleanNoise, cleanRatio = 0.11, 15.0
	// firstNoise is that of a first dimension beside which a second cannot be told from a leak.
	firstNoise = 0.03
	// leastAngle is the sine of the angle between the traits' loadings from which Z has two dimensions.
	leastAngle = 0.35
	// mostHeld is the share of a trait's predicted variance beyond which the clean pairs hold its private factor.
	mostHeld = 0.72
	// An estimate with this agreement and spread needs no second opinion.
	clearAgreement, clearSpread = 0.975, 0.15
)

// leastAgreement is the correlation that Ẑ's halves from the two networks must reach, for one column and for two.
var leastAgreement = [2]float64{0.9, 0.95}

// canonicalPairs describes the pairs of a [CCA] on the fitted rows.
type canonicalPairs struct {
	cca    CCA
	traits traitPair
	// variates has each side's, in columns. A pair's sum is its two variates added, times scale.
	variates [2]*mat.Dense
	scale    []float64
	// noise is (1 − ρ)/(1 + ρ).
	noise []float64
	// loadings are the sums' correlations with each trait.
	loadings [2][]float64
	// shrinkage falls to 0 as a pair's loadings fall to two standard errors.
	shrinkage []float64
}

func newCanonicalPairs(cca CCA, sample Sample, traits traitPair) canonicalPairs {
	const leastNoise = 1e-5
	p := canonicalPairs{cca: cca, traits: traits, variates: [2]*mat.Dense{cca.A.Apply(sample.A), cca.B.Apply(sample.B)}}
	var sums mat.Dense
	sums.Add(p.variates[0], p.variates[1])
	for k, sum := range columnsOf(&sums) {
		c, rho := traits.correlations(sum), cca.Correlations[k]
		p.loadings[0], p.loadings[1] = append(p.loadings[0], c[0]), append(p.loadings[1], c[1])
		p.scale = append(p.scale, 1/max(math.SmallestNonzeroFloat32, stat.StdDev(sum, nil)))
		p.noise = append(p.noise, max(leastNoise, (1-rho)/(1+rho)))
		p.shrinkage = append(p.shrinkage, max(0, 1-math.Pow(2*traits.chance()/math.Hypot(c[0], c[1]), 2)))
	}
	return p
}

// estimate is Ẑ under [AssumeNetworks]. It is not found if the pairs show nothing that the traits share.
func (p canonicalPairs) estimate() (e estimate, found bool) {
	w, explained := p.oneColumn()
	noise := math.Inf(1)
	if explained > 0 {
		noise = stat.GeometricMean(p.noise, times(w, w))
	}
	weights, loose, cutoff := [2][]float64{w, w}, looseRatio*noise, min(cleanNoise, cleanRatio*noise)
	linear := explained > 0 && p.carryBothTraits()
	second := (noise <= firstNoise || !linear) && p.hasTwoDimensions(cutoff)
	if second {
		weights, loose = p.twoColumns(cutoff), 2*cutoff
	} else if !linear {
		return e, false
	}

	e = estimate{traits: p.traits}
	agreement, needed := 1.0, leastAgreement[0]
	for side, w := range weights {
		a, b, rival := p.half(0, w), p.half(1, w), p.projection(1-side, loose)
		if second {
			rival, needed = p.projection(side, cutoff/2), leastAgreement[1]
		}
		e.addRivals(side, p.combine(w), a, b, p.projection(side, loose), rival)
		agreement = min(agreement, Correlation(a, b))
	}
	switch {
	case !(agreement >= needed):
		e.Undetermined = fmt.Sprintf("the two networks agree too little on the shared signal (r = %.3f, where %g is needed)", agreement, needed)
	case e.spread() > widestSpread || !second && explained > mostOvershoot*p.traits.imaged+2*p.traits.chance():
		e.Undetermined = "the two networks agree on a trait's private part about as well as on the shared signal, as happens when one embedding serves both traits"
	default:
		e.Assumption, e.clear = AssumeNetworks, agreement >= clearAgreement && e.spread() <= clearSpread
	}
	p.setMaps(&e, weights, second)
	return e, true
}

// oneColumn weighs the pairs by their common loadings, and mutes the noisy ones. It lets in ever noisier
// pairs until Ẑ explains the imaged correlation, or else takes the weights that explain most.
func (p canonicalPairs) oneColumn() (weights []float64, explained float64) {
	const firstStep, stepsPerDoubling = -8, 4
	for step := firstStep; explained < overshoot*p.traits.imaged; step++ {
		cutoff := p.noise[0] * math.Exp2(float64(step)/stepsPerDoubling)
		if cutoff > 1 {
			break
		}
		gains := p.lowPass(cutoff, 1)
		w := times(gains, p.commonLoadings(gains))
		if c := p.traits.correlations(p.combine(w)); c[0]*c[1] > explained {
			weights, explained = w, c[0]*c[1]
		}
	}
	return weights, explained
}

// carryBothTraits reports whether the imaged correlation, or both loadings of some pair, are beyond chance.
func (p canonicalPairs) carryBothTraits() bool {
	const whole, onePair = 2, 3.5 // standard errors
	for k, first := range p.loadings[0] {
		if min(math.Abs(first), math.Abs(p.loadings[1][k])) > onePair*p.traits.chance() {
			return true
		}
	}
	return p.traits.imaged > whole*p.traits.chance()
}

// lowPass is near 1 for the pairs with less than the given noise, and falls for the others as the given power.
func (p canonicalPairs) lowPass(cutoff, power float64) []float64 {
	gains := make([]float64, len(p.noise))
	for k, noise := range p.noise {
		gains[k] = 1 / (1 + math.Pow(noise/cutoff, power))
	}
	return gains
}

// projection is the part of one trait that lies in the pairs with about the given noise or less.
func (p canonicalPairs) projection(side int, cutoff float64) []float64 {
	const steep = 4
	return p.combine(times(times(p.lowPass(cutoff, steep), p.shrinkage), p.loadings[side]))
}

// commonLoadings estimates Z's loading on each pair. A trait's loading is Z's plus its private
// factor's, so of the two, on one scale, the smaller is the cleaner: they are averaged with
// weights of 1 over their squares. The pairs that the gains select set the scale.
func (p canonicalPairs) commonLoadings(gains []float64) []float64 {
	scales := [2]float64{math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat32}
	for k, gain := range gains {
		root := math.Sqrt(max(0, p.loadings[0][k]*p.loadings[1][k]))
		for side := range scales {
			scales[side] += gain * root * math.Abs(p.loadings[side][k])
		}
	}
	ratio, common := math.Sqrt(scales[1]/scales[0]), make([]float64, len(gains))
	for k, factor := range p.shrinkage {
		if x, y := p.loadings[0][k]*ratio, p.loadings[1][k]/ratio; factor > 0 {
			common[k] = factor * x * y * (x + y) / (x*x + y*y)
		}
	}
	return common
}

// clean is the shrinkage of the pairs with at most the given noise, and 0 for the others.
func (p canonicalPairs) clean(cutoff float64) []float64 {
	gains := make([]float64, len(p.noise))
	for k, noise := range p.noise {
		if noise <= cutoff {
			gains[k] = p.shrinkage[k]
		}
	}
	return gains
}

// hasTwoDimensions reports whether the traits weigh the clean pairs differently, by an angle that
// matters and beyond chance, while each keeps a private part outside them.
func (p canonicalPairs) hasTwoDimensions(cutoff float64) bool {
	const chiSquare = 10
	u, v := times(p.clean(cutoff), p.loadings[0]), times(p.clean(cutoff), p.loadings[1])
	uu, uv, vv := floats.Dot(u, p.loadings[0]), floats.Dot(u, p.loadings[1]), floats.Dot(v, p.loadings[1])
	area := uu*vv - uv*uv
	return area > leastAngle*leastAngle*uu*vv && float64(p.traits.effectiveN)*area > chiSquare*(uu+vv) &&
		uu < mostHeld*p.traits.explained(0) && vv < mostHeld*p.traits.explained(1)
}

// twoColumns gives ψ1 and ψ2 their traits' own loadings on the clean pairs, and the common ones on the others.
func (p canonicalPairs) twoColumns(cutoff float64) (weights [2][]float64) {
	gains := p.clean(cutoff)
	common := p.commonLoadings(gains)
	for side := range weights {
		weights[side] = times(gains, p.loadings[side])
		for k, rho := range p.cca.Correlations {
			if p.noise[k] > cutoff {
				weights[side][k] = rho * rho * common[k]
			}
		}
	}
	return weights
}

// setMaps makes Ẑ of the surrogates' weights.
func (p canonicalPairs) setMaps(e *estimate, weights [2][]float64, second bool) {
	columns := [][]float64{p.standardize(weights[0])}
	if second {
		u, v := columns[0], p.standardize(weights[1])
		columns = [][]float64{p.standardize(floats.AddTo(make([]float64, len(u)), u, v)), p.standardize(floats.SubTo(make([]float64, len(u)), u, v))}
	}
	var z [][]float64
	for j, column := range columns {
		z, columns[j] = append(z, p.combine(column)), times(column, p.scale)
	}
	e.FromA, e.FromB, e.z = p.cca.A.mix(columns...), p.cca.B.mix(columns...), FromColumns(z...)
}

// half is one network's part of a weighted total of the pairs' sums.
func (p canonicalPairs) half(side int, weights []float64) []float64 {
	return combine(p.variates[side], times(weights, p.scale))
}

// combine is a weighted total of the pairs' sums.
func (p canonicalPairs) combine(weights []float64) []float64 {
	total := p.half(0, weights)
	floats.Add(total, p.half(1, weights))
	return total
}

// standardize scales weights so that their total has variance 1.
func (p canonicalPairs) standardize(weights []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(weights)), 1/stat.StdDev(p.combine(weights), nil), weights)
}

// times is the elementwise product.
func times(x, y []float64) []float64 { return floats.MulTo(make([]float64, len(x)), x, y) }
