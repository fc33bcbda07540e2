package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// fitError is the standard error of corr(ψ, other trait) that comes from the
// weights of trait t's ψ. They tilt it towards the other shared pairs, which
// matters as far as the other trait loads on those beyond ψ. One part of the tilt
// shrinks with the rows, since a loading is known to 1/√units. The other does
// not: CCA mixes two factors, and the more so the closer their noises are. A tilt
// towards the trait's own private factor can even decide ψ's sign.
func (p pairs) fitError(t, lead int, peers []int, weights []float64) float64 {
	const mixing, most = 0.2, 0.5
	const doubted = 2.0 / 3 // so that an interval reaches a little past the other reading
	own, other, norm := p.linear[t], p.linear[1-t], floats.Norm(weights, 2)
	size, along := floats.Dot(weights, own)/norm, floats.Dot(weights, other)/norm
	exposure := func(loadings []float64, total float64, k int) float64 {
		beyond := loadings[k] - total*weights[k]/norm
		return math.Pow(p.rho[k], 4) * max(0, beyond*beyond-4/p.units)
	}
	variance, sizeVariance := 0.0, 0.0
	for k := range p.rho {
		mixed := 0.0
		if ratio := p.noiseRatio(lead, k); k != lead && !slices.Contains(peers, k) {
			mixed = min(most, mixing*math.Sqrt(ratio)/(ratio-1))
		}
		tilt := min(most, math.Hypot(mixed, 1/(size*math.Sqrt(p.units))))
		variance += tilt * tilt * exposure(other, along, k)
		sizeVariance += mixed * mixed * exposure(own, size, k)
	}
	if sizeVariance > 0 {
		variance += 4 * along * along * distuv.UnitNormal.Survival(math.Abs(size)/math.Sqrt(sizeVariance))
	}
	return math.Hypot(math.Sqrt(variance), doubted*p.doubt(t, lead, peers, weights))
}

// doubt is how far corr(ψ, other trait) would move if ψ took in the pairs that
// help to explain the traits' correlation but were too noisy to be peers. A
// dimension of Z that one network hardly needs cannot be told from a leak.
func (p pairs) doubt(t, lead int, peers []int, weights []float64) float64 {
	const explained = 0.1 // of the lead's share
	wider, found := make([]float64, len(weights)), false
	for k, left := range p.unexplained(lead) {
		sure := k == lead || slices.Contains(peers, k)
		doubtful := !sure && p.isNeeded(k, left, explained*math.Abs(p.shares[lead])) && p.noiseRatio(lead, k) <= oneSided*evenSided &&
			min(math.Abs(p.linear[0][k]), math.Abs(p.linear[1][k])) > p.chance(0.01, 1)
		if sure || doubtful {
			wider[k], found = p.linear[t][k], found || doubtful
		}
	}
	if !found {
		return 0
	}
	// The sign makes each rise with its own trait.
	correlation := func(w []float64) float64 {
		return math.Copysign(1, floats.Dot(w, p.linear[t])) * floats.Dot(w, p.linear[1-t]) / floats.Norm(w, 2)
	}
	return math.Abs(correlation(wider) - correlation(weights))
}
