package analysis

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// pairs describes the canonical pairs on the fitted rows, for [FitShared].
// docs/methods.md derives the rules.
type pairs struct {
	rho []float64
	// sums has each pair's two variates added.
	sums [][]float64
	// linear is each sum's correlation with either trait: the loadings a and b.
	// curved is its larger correlation when one side is folded about its mean,
	// which is how Z² depends on Z.
	linear, curved [2][]float64
	// units is the number of independent rows.
	units float64
}

func newPairs(cca CCA, fit Sample) pairs {
	_, units := numberGroups(fit.Groups, len(fit.Y1))
	p := pairs{rho: cca.Correlations, units: float64(units)}
	if len(p.rho) == 0 {
		return p
	}
	sums := cca.A.Apply(fit.A)
	sums.Add(sums, cca.B.Apply(fit.B))
	p.sums = columnsOf(sums)
	traits := [2][]float64{unit(fit.Y1), unit(fit.Y2)}
	foldedTraits := [2][]float64{fold(traits[0]), fold(traits[1])}
	for _, sum := range p.sums {
		s := unit(sum)
		folded := fold(s)
		for t, y := range traits {
			p.linear[t] = append(p.linear[t], floats.Dot(s, y))
			p.curved[t] = append(p.curved[t], max(math.Abs(floats.Dot(folded, y)), math.Abs(floats.Dot(s, foldedTraits[t]))))
		}
	}
	return p
}

// fold is the magnitudes of a centred x, as a [unit] vector.
func fold(x []float64) []float64 {
	magnitudes := make([]float64, len(x))
	for i, v := range x {
		magnitudes[i] = math.Abs(v)
	}
	return unit(magnitudes)
}

// chance is the size of correlation that the largest of so many null ones
// exceeds with the given probability.
func (p pairs) chance(probability float64, tries int) float64 {
	z := distuv.UnitNormal.Quantile(1 - probability/2/float64(max(1, tries)))
	return math.Tanh(z / math.Sqrt(max(1, p.units-3)))
}

// isCurved reports whether trait t depends on pair k, but hardly in a line.
func (p pairs) isCurved(t, k int) bool {
	return p.curved[t][k] > max(2*math.Abs(p.linear[t][k]), p.chance(0.001, 2*len(p.rho)))
}

// strength is how much trait t depends on pair k, in whatever way.
func (p pairs) strength(t, k int) float64 {
	if p.isCurved(t, k) {
		return p.curved[t][k]
	}
	return math.Abs(p.linear[t][k])
}

// lead is the pair that best carries both traits. One trait must depend on it
// beyond chance among all pairs, and the other beyond chance among those.
func (p pairs) lead() (lead int, found bool) {
	var candidates []int
	for k := range p.rho {
		if max(p.strength(0, k), p.strength(1, k)) > p.chance(0.05, len(p.rho)) {
			candidates = append(candidates, k)
		}
	}
	best, noise := 0.0, p.chance(0.05, 1)
	for _, k := range candidates {
		a, b := p.strength(0, k), p.strength(1, k)
		score := (a - noise) * (b - noise) * math.Pow(p.rho[k], 4)
		if min(a, b) > p.chance(0.05, len(candidates)) && score > best {
			lead, best = k, score
		}
	}
	return lead, best > 0
}

// weigh gives each pair's weight in ψ1 and in ψ2, which are equal if the two are
// proportional, and each surrogate's [Surrogate.FitError].
func (p pairs) weigh(lead int) (weights1, weights2 []float64, doubt [2]float64) {
	common, gates := make([]float64, len(p.rho)), make([]float64, len(p.rho))
	straight := !p.isCurved(0, lead) && !p.isCurved(1, lead)
	if straight {
		gates = p.gates(lead)
		for k, gate := range gates {
			common[k] = gate * p.commonLoading(lead, k)
		}
	}
	weights := [2][]float64{common, common}
	if peers := p.peers(lead); p.differ(peers) {
		for t := range weights {
			weights[t] = floats.ScaleTo(make([]float64, len(common)), p.linear[t][lead]/p.rho[lead]/p.rho[lead], common)
			for _, k := range peers {
				weights[t][k], gates[k] = p.linear[t][k], 1
			}
		}
	} else if !straight {
		common[lead] = math.Copysign(1, p.linear[0][lead])
	} else {
		floats.Scale(math.Copysign(1, p.linear[0][lead]), common)
	}
	for t := range doubt {
		doubt[t] = p.fitError(weights[t], gates, p.linear[t], p.linear[1-t])
	}
	return weights[0], weights[1], doubt
}

// commonLoading estimates Z's loading on pair k, relative to the lead's. Each
// trait's loading is Z's plus that of its private factor, so the smaller of the
// two is the cleaner, and they are averaged with weights 1/a² and 1/b². The
// result shrinks to 0 where the smaller could be noise.
func (p pairs) commonLoading(lead, k int) float64 {
	if k == lead {
		return 1
	}
	weaker := min(math.Abs(p.linear[0][k]), math.Abs(p.linear[1][k]))
	signal := 1 - 4/(p.units*weaker*weaker)
	if signal <= 0 {
		return 0
	}
	a, b := p.linear[0][k]/p.linear[0][lead], p.linear[1][k]/p.linear[1][lead]
	return signal * a * b * (a + b) / (a*a + b*b)
}

// gates says how far each pair is trusted: by ρ², the share of it that the two
// networks agree on, and less once the pairs before it account for the traits'
// whole covariance, which is all that Z can give them.
func (p pairs) gates(lead int) []float64 {
	const (
		tail  = 0.03 // the share of the covariance over which trust falls
		spent = 0.3  // the trust that is left after that
	)
	shares := make([]float64, len(p.rho))
	for k, rho := range p.rho {
		shares[k] = p.linear[0][k] * p.linear[1][k] * 2 * rho / (1 + rho)
	}
	gates, total, left := make([]float64, len(p.rho)), floats.Sum(shares), 1.0
	before := 0.0
	for k, rho := range p.rho {
		if k > lead && total != 0 {
			left = max(0, min(left, (1-before/total)/tail))
		}
		gates[k] = rho * rho * (spent + (1-spent)*left)
		before += shares[k]
	}
	return gates
}

// peers lists the pairs that may be other dimensions of Z, with the lead. A
// private factor that leaked into the other network looks like such a pair, but
// has more noise, 1 − ρ, and carries one trait only. So the more one-sided a
// pair is, the closer to the lead's its noise must be. Pairs of equal noise
// always count, since CCA returns them in an arbitrary rotation.
func (p pairs) peers(lead int) []int {
	const (
		closeness = 0.9  // the least ρ, relative to the lead's
		tied      = 1.7  // the ratio of noises within which a one-sided pair counts
		balanced  = 12.0 // how many times more is allowed to an even-sided one
		floor     = 1e-4 // noises below this count as equal
	)
	var peers []int
	for k, rho := range p.rho {
		a, b := p.strength(0, k), p.strength(1, k)
		if max(a, b) <= p.chance(0.05, len(p.rho)) || rho < closeness*p.rho[lead] {
			continue
		}
		a, b = a/p.strength(0, lead), b/p.strength(1, lead)
		balance := min(a, b) / max(a, b)
		if min(p.strength(0, k), p.strength(1, k)) <= p.chance(0.01, 1) {
			balance = 0
		}
		ratio := max(floor, 1-rho) / max(floor, 1-p.rho[lead])
		if k == lead || max(ratio, 1/ratio) <= tied*math.Pow(balanced, balance) {
			peers = append(peers, k)
		}
	}
	return peers
}

// differ reports whether the traits weigh the given pairs differently: by an
// angle that matters, and beyond chance.
func (p pairs) differ(among []int) bool {
	const sine = 0.35 // of 20°
	a, b := Take(p.linear[0], among), Take(p.linear[1], among)
	aa, ab, bb := floats.Dot(a, a), floats.Dot(a, b), floats.Dot(b, b)
	area := aa*bb - ab*ab
	if len(among) < 2 || area <= sine*sine*aa*bb {
		return false
	}
	// area/(aa+bb) is about the squared distance of the loadings from one line.
	return p.units*area/(aa+bb) > distuv.ChiSquared{K: float64(len(among) - 1)}.Quantile(0.99)
}

// fitError is the standard error of corr(ψ, other trait) that comes from ψ's
// weights. A loading is known to 1/√units, which tilts ψ towards any trusted
// pair, and that matters as far as the other trait loads on it beyond ψ.
func (p pairs) fitError(weights, gates, own, other []float64) float64 {
	norm := floats.Norm(weights, 2)
	size, along := floats.Dot(weights, own)/norm, floats.Dot(weights, other)/norm
	variance := 0.0
	for k, gate := range gates {
		beyond := gate * (other[k] - along*weights[k]/norm)
		variance += max(0, beyond*beyond-gate*gate/p.units)
	}
	return math.Sqrt(variance / max(variance, p.units*size*size, math.SmallestNonzeroFloat64))
}
