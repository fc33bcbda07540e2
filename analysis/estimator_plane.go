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
	// leastAngle is the sine of the angle between the traits' shared parts from which Z has two dimensions.
	leastAngle = 0.47
	// mostHeld is the share of a trait's predicted variance beyond which the clean pairs, or the other
	// network, may hold its private factor.
	mostHeld = 0.72
	// A second dimension is taken for a leak unless each network explains between these shares of the other's trait.
	leastCrossed, mostCrossed = 0.3, 0.78
)

// suggestTwoDimensions reports whether the traits weigh the pairs with about the given noise or less
// differently, beyond chance, while each keeps a private part outside them.
func (p canonicalPairs) suggestTwoDimensions(cutoff float64) bool {
	const chiSquare = 10
	uu, uv, vv := p.loadingProducts(2 * cutoff)
	first, _, second := p.loadingProducts(cutoff)
	return float64(p.traits.effectiveN)*(uu*vv-uv*uv) > chiSquare*(uu+vv) && max(first/p.traits.explained(0), second/p.traits.explained(1)) < mostHeld
}

// loadingProducts sums over the pairs with at most the given noise.
func (p canonicalPairs) loadingProducts(cutoff float64) (uu, uv, vv float64) {
	for k, h := range p.shrinkage {
		if u, v := p.loadings[0][k], p.loadings[1][k]; p.noise[k] <= cutoff {
			uu, uv, vv = uu+h*u*u, uv+h*u*v, vv+h*v*v
		}
	}
	return uu, uv, vv
}

// A plane estimates ψ1 and ψ2 apart. Each is the part of its trait that its own network holds
// prominently, and that the other network reproduces.
type plane struct {
	canonicalPairs
	sides  [2]dampedPairs
	cutoff float64
	// crossed is how much of each trait the other network explains, as a share of what its own does.
	crossed [2]float64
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
	pl := plane{canonicalPairs: p, cutoff: cutoff}
	for side, y := range p.traits.y {
		other := p.features[1-side]
		readout, err := FitReadout(other, y)
		if err != nil {
			return pl, err
		}
		pl.crossed[side] = floats.Dot(readout.Vector(other), y) / p.traits.explained(side)
		if pl.sides[side], err = p.damp(side); err != nil {
			return pl, err
		}
	}
	return pl, nil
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

// hasTwoDimensions reports whether the traits' shared parts differ by an angle that matters, and no leak explains
// that. Traits that are not linked have no Ẑ of one column to fall back on.
func (p plane) hasTwoDimensions(linked bool) bool {
	if floats.Max(p.crossed[:]) >= mostCrossed || linked && floats.Min(p.crossed[:]) <= leastCrossed {
		return false
	}
	cosine := Correlation(p.read(p.part(0, p.cutoff)), p.read(p.part(1, p.cutoff)))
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
	e.judgeNetworks(agreement, floats.Max(p.crossed[:]) < mostHeld)
	return e
}

func columnVariances(x *mat.Dense) (variances []float64) {
	for _, column := range columnsOf(x) {
		variances = append(variances, stat.Variance(column, nil))
	}
	return variances
}
