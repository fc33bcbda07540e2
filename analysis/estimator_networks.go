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
	// mostOvershoot that by which an estimate may miss it and still fit.
	overshoot, mostOvershoot = 1.03, 1.25
	// looseRatio times Ẑ's own noise is how noisy a pair may be and still belong to Z.
	looseRatio = 8.0
	// steep is the power by which a trait's part falls off in the pairs beyond a cutoff.
	steep = 4
	// leastAgreement is the correlation that Ẑ's halves from the two networks must reach.
	leastAgreement = 0.9
	// An estimate with this agreement and spread needs no second opinion.
	clearAgreement, clearSpread = 0.975, 0.15
)

// canonicalPairs describes the pairs of a [CCA] on the fitted rows.
type canonicalPairs struct {
	cca      CCA
	traits   traitPair
	features [2]*mat.Dense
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
	p := canonicalPairs{cca: cca, traits: traits, variates: [2]*mat.Dense{cca.A.Apply(sample.A), cca.B.Apply(sample.B)}}
	p.features = [2]*mat.Dense{sample.A, sample.B}
	var sums mat.Dense
	sums.Add(p.variates[0], p.variates[1])
	for k, sum := range columnsOf(&sums) {
		c := traits.correlations(sum)
		p.loadings[0], p.loadings[1] = append(p.loadings[0], c[0]), append(p.loadings[1], c[1])
		p.scale = append(p.scale, 1/max(math.SmallestNonzeroFloat32, stat.StdDev(sum, nil)))
		p.noise = append(p.noise, pairNoise(cca.Correlations[k]))
		p.shrinkage = append(p.shrinkage, max(0, 1-math.Pow(2*traits.chance()/math.Hypot(c[0], c[1]), 2)))
	}
	return p
}

func pairNoise(correlation float64) float64 {
	const least = 1e-5
	return max(least, (1-correlation)/(1+correlation))
}

// estimate is Ẑ under [AssumeNetworks]. It has no z if the pairs show nothing that the traits share.
func (p canonicalPairs) estimate() (e estimate, err error) {
	w, explained := p.oneColumn()
	noise := math.Inf(1)
	if explained > 0 {
		noise = stat.GeometricMean(p.noise, times(w, w))
	}
	linear := explained > 0 && p.carryBothTraits()
	if cutoff := min(cleanNoise, cleanRatio*noise); p.suggestTwoDimensions(cutoff) {
		plane, err := p.plane(cutoff)
		if err != nil {
			return e, err
		}
		if plane.hasTwoDimensions(linear) {
			return plane.estimate(), nil
		}
	}
	if e.traits = p.traits; !linear {
		return e, nil
	}
	z := p.sums(w)
	a, b := p.halves(z)
	for side := range 2 {
		e.addRivals(side, p.read(z), a, b, p.projection(0, looseRatio*noise), p.projection(1, looseRatio*noise))
	}
	p.setMaps(&e, z)
	e.judgeNetworks(Correlation(a, b), explained <= mostOvershoot*p.traits.imaged+2*p.traits.chance())
	return e, nil
}

// judgeNetworks accepts [AssumeNetworks] or says why not, given the correlation of Ẑ's halves and whether the other checks rule out a leak.
func (e *estimate) judgeNetworks(agreement float64, fits bool) {
	switch {
	case !(agreement >= leastAgreement):
		e.Undetermined = fmt.Sprintf("the two networks agree too little on the shared signal (r = %.3f, where %g is needed)", agreement, leastAgreement)
	case e.spread() > widestSpread || !fits:
		e.Undetermined = "each network may hold the other trait's private part as well as the shared signal, as when one embedding serves both traits"
	default:
		e.Assumption, e.clear = AssumeNetworks, agreement >= clearAgreement && e.spread() <= clearSpread
	}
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
		gains := lowPass(p.noise, cutoff, 1)
		w := times(gains, p.commonLoadings(gains))
		if c := p.traits.correlations(p.read(p.sums(w))); c[0]*c[1] > explained {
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

// lowPass is near 1 for the pairs with less noise than the cutoff, and falls for the others as the given power.
func lowPass(noises []float64, cutoff, power float64) []float64 {
	gains := make([]float64, len(noises))
	for k, noise := range noises {
		gains[k] = 1 / (1 + math.Pow(noise/cutoff, power))
	}
	return gains
}

// projection is the part of one trait that lies in the pairs with about the given noise or less.
func (p canonicalPairs) projection(side int, cutoff float64) []float64 {
	return p.read(p.sums(times(times(lowPass(p.noise, cutoff, steep), p.shrinkage), p.loadings[side])))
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

// A reading has a weight for each canonical variate of each network.
type reading [2][]float64

func (r reading) plus(factor float64, other reading) (total reading) {
	for side, w := range r {
		total[side] = floats.AddScaledTo(make([]float64, len(w)), w, factor, other[side])
	}
	return total
}

// sums is a weighted total of the pairs' sums.
func (p canonicalPairs) sums(weights []float64) reading {
	w := times(weights, p.scale)
	return reading{w, w}
}

// halves are the two networks' parts of a reading, on the fitted rows.
func (p canonicalPairs) halves(r reading) (a, b []float64) {
	return combine(p.variates[0], r[0]), combine(p.variates[1], r[1])
}

func (p canonicalPairs) read(r reading) []float64 {
	a, b := p.halves(r)
	return floats.AddTo(a, a, b)
}

// standardize scales a reading to variance 1.
func (p canonicalPairs) standardize(r reading) (scaled reading) {
	factor := 1 / stat.StdDev(p.read(r), nil)
	for side, w := range r {
		scaled[side] = floats.ScaleTo(make([]float64, len(w)), factor, w)
	}
	return scaled
}

// setMaps makes Ẑ of the standardised readings.
func (p canonicalPairs) setMaps(e *estimate, columns ...reading) {
	var a, b, z [][]float64
	for _, column := range columns {
		column = p.standardize(column)
		a, b, z = append(a, column[0]), append(b, column[1]), append(z, p.read(column))
	}
	e.FromA, e.FromB, e.z = p.cca.A.mix(a...), p.cca.B.mix(b...), FromColumns(z...)
}

// times is the elementwise product.
func times(x, y []float64) []float64 { return floats.MulTo(make([]float64, len(x)), x, y) }
