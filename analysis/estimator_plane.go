package analysis

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// The constants of a Z of two dimensions.
const (
	// damping is the variance of the noise that a network's features are taken to have, as a share of their total.
	damping = 1e-4
	// The clean pairs have at most cleanNoise, and at most cleanRatio times that of a Ẑ of one column.
	cleanNoise, cleanRatio = 0.11, 15.0
	// firstNoise is that of a first dimension beside which a second cannot be told from a leak.
	firstNoise = 0.04
	// leastAngle is the sine of the angle between the traits' shared parts from which Z has two dimensions.
	leastAngle = 0.47
	// mostHeld is the share of a trait's predicted variance beyond which the clean pairs hold its
	// private factor, and mostInPart that beyond which its shared part does.
	mostHeld, mostInPart = 0.72, 0.8
)

// suggestTwoDimensions reports whether the traits weigh the pairs with at most the given noise differently,
// beyond chance, while each keeps a private part outside them.
func (p canonicalPairs) suggestTwoDimensions(cutoff float64) bool {
	const chiSquare = 10
	var uu, uv, vv float64
	for k, h := range p.shrinkage {
		if u, v := p.loadings[0][k], p.loadings[1][k]; p.noise[k] <= cutoff {
			uu, uv, vv = uu+h*u*u, uv+h*u*v, vv+h*v*v
		}
	}
	return float64(p.traits.effectiveN)*(uu*vv-uv*uv) > chiSquare*(uu+vv) && uu < mostHeld*p.traits.explained(0) && vv < mostHeld*p.traits.explained(1)
}

// A plane estimates ψ1 and ψ2 apart. Each is the part of its trait that its own network holds
// prominently, and that the other network reproduces.
type plane struct {
	canonicalPairs
	sides  [2]dampedPairs
	cutoff float64
}

// dampedPairs are the canonical pairs with a ridge on one network alone. A network's faint
// directions are mostly curved functions of its factors, and the ridge ranks those as noisy.
type dampedPairs struct {
	// directions has the damped variates in columns, as weights of the network's own variates.
	directions *mat.Dense
	noise      []float64
	// coefficients are those of the trait's regression on the damped variates.
	coefficients []float64
}

func (p canonicalPairs) plane(cutoff float64) (plane, error) {
	first, errA := p.damp(0)
	second, errB := p.damp(1)
	return plane{p, [2]dampedPairs{first, second}, cutoff}, errors.Join(errA, errB)
}

func (p canonicalPairs) damp(side int) (d dampedPairs, err error) {
	variances := columnVariances(p.features[side])
	varying := floats.Count(func(variance float64) bool { return variance > 0 }, variances)
	weights := FromColumns([2]Map{p.cca.A, p.cca.B}[side].Weights...)
	weights.Apply(func(feature, _ int, w float64) float64 { return w * math.Sqrt(variances[feature]) }, weights)
	var loadings []float64
	var metric mat.SymDense
	metric.SymOuterK(damping*float64(varying), weights.T())
	for k, variate := range columnsOf(p.variates[side]) {
		metric.SetSym(k, k, metric.At(k, k)+1)
		loadings = append(loadings, p.shrinkage[k]*floats.Dot(unit(variate), p.traits.y[side]))
	}

	var cholesky mat.Cholesky
	var whitening mat.TriDense
	var cross, rotation mat.Dense
	var svd mat.SVD
	if !cholesky.Factorize(&metric) || whitening.InverseTri(cholesky.RawU()) != nil {
		return d, errors.New("the features' covariance is singular; use a ridge, or keep less variance")
	}
	cross.Mul(whitening.T(), mat.NewDiagDense(len(p.noise), p.cca.Correlations))
	if !svd.Factorize(&cross, mat.SVDThinU) {
		return d, errors.New("the canonical correlations did not converge; try a larger ridge")
	}
	svd.UTo(&rotation)
	d.directions = new(mat.Dense)
	d.directions.Mul(&whitening, &rotation)
	d.coefficients = combine(rotation.T(), combine(cholesky.RawU(), loadings))
	for _, rho := range svd.Values(nil) {
		d.noise = append(d.noise, pairNoise(rho))
	}
	return d, nil
}

// part is one trait's shared part. It is read from both networks, and twice as much from the trait's own.
func (p plane) part(side int, cutoff float64) (w reading) {
	d := p.sides[side]
	w[side] = combine(d.directions, times(lowPass(d.noise, cutoff, steep), d.coefficients))
	w[1-side] = floats.ScaleTo(make([]float64, len(w[side])), 0.5, w[side])
	return w
}

// hasTwoDimensions reports whether the traits' shared parts differ by an angle that matters, and each leaves a private part.
func (p plane) hasTwoDimensions() bool {
	var parts [2][]float64
	for side := range parts {
		parts[side] = p.read(p.part(side, p.cutoff))
		if c := p.traits.correlations(parts[side])[side]; c*c >= mostInPart*p.traits.explained(side) {
			return false
		}
	}
	cosine := Correlation(parts[0], parts[1])
	return 1-cosine*cosine > leastAngle*leastAngle
}

// estimate has the sum and the difference of the traits' shared parts.
func (p plane) estimate() estimate {
	e, agreement := estimate{traits: p.traits}, 1.0
	var parts [2]reading
	for side := range parts {
		parts[side] = p.standardize(p.part(side, p.cutoff))
		a, b := p.halves(parts[side])
		e.addRivals(side, p.read(parts[side]), a, b, p.read(p.part(side, 2*p.cutoff)), p.read(p.part(side, p.cutoff/2)))
		agreement = min(agreement, Correlation(a, b))
	}
	p.setMaps(&e, parts[0].plus(1, parts[1]), parts[0].plus(-1, parts[1]))
	e.judgeNetworks(agreement, true)
	return e
}

func columnVariances(x *mat.Dense) (variances []float64) {
	for _, column := range columnsOf(x) {
		variances = append(variances, stat.Variance(column, nil))
	}
	return variances
}
