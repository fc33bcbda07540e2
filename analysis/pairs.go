package analysis

import (
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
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
	// shares has each pair's part of the traits' correlation, which is their sum.
	shares []float64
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
	for k, sum := range p.sums {
		s := unit(sum)
		folded := fold(s)
		for t, y := range traits {
			p.linear[t] = append(p.linear[t], floats.Dot(s, y))
			p.curved[t] = append(p.curved[t], max(math.Abs(floats.Dot(folded, y)), math.Abs(floats.Dot(s, foldedTraits[t]))))
		}
		p.shares = append(p.shares, p.linear[0][k]*p.linear[1][k]*2*p.rho[k]/(1+p.rho[k]))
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

// carriesATrait reports whether a trait depends on pair k beyond chance among all pairs.
func (p pairs) carriesATrait(k int) bool {
	return max(p.strength(0, k), p.strength(1, k)) > p.chance(0.05, len(p.rho))
}

func (p pairs) isStraight(k int) bool { return !p.isCurved(0, k) && !p.isCurved(1, k) }

// lead is the pair that stands for Z: the first that carries a fair part of what
// the traits share. One trait must depend on it beyond chance among all pairs,
// and the other beyond chance among those.
//
// No pair is credited with more than the traits' whole correlation. Private
// factors that leak into both networks give pairs such as Z1 + Z2 and Z1 − Z2,
// which carry both traits strongly, but cancel.
func (p pairs) lead() (lead int, found bool) {
	var candidates []int
	for k := range p.rho {
		if p.carriesATrait(k) {
			candidates = append(candidates, k)
		}
	}
	noise := 1 / math.Sqrt(p.units)
	most := max(noise, math.Abs(floats.Sum(p.shares))-noise)
	scores, best := make([]float64, len(p.rho)), 0.0
	for _, k := range candidates {
		a, b := p.strength(0, k), p.strength(1, k)
		if min(a, b) <= p.chance(0.05, len(candidates)) {
			continue
		}
		if scores[k] = (a - noise) * (b - noise); p.isStraight(k) {
			scores[k] = min(scores[k], most)
		}
		scores[k] *= math.Pow(p.rho[k], 4)
		best = max(best, scores[k])
	}
	return slices.IndexFunc(scores, func(score float64) bool { return score >= best/2 }), best > 0
}

// unexplained is, for each pair, how much of the traits' correlation the pairs
// before it have left for it and the rest. It never rises after the lead.
func (p pairs) unexplained(lead int) []float64 {
	left, rest := make([]float64, len(p.rho)), floats.Sum(p.shares)
	for k, share := range p.shares {
		if left[k] = math.Abs(rest); k > lead+1 {
			left[k] = min(left[k], left[k-1])
		}
		rest -= share
	}
	return left
}

// weigh gives each pair's weight in ψ1 and in ψ2, which are equal if the two are
// proportional, and the pairs in which they differ.
func (p pairs) weigh(lead int) (weights [2][]float64, peers []int) {
	common := make([]float64, len(p.rho))
	if p.isStraight(lead) {
		for k, left := range p.unexplained(lead) {
			common[k] = p.trust(lead, k, left) * p.commonLoading(lead, k)
		}
	}
	common[lead] = 1
	if peers = p.peers(lead); !p.differ(peers) {
		floats.Scale(math.Copysign(1, p.linear[0][lead]), common)
		return [2][]float64{common, common}, nil
	}
	peers = p.withTies(peers)
	for t := range weights {
		weights[t] = floats.ScaleTo(make([]float64, len(common)), p.linear[t][lead], common)
		for _, k := range peers {
			weights[t][k] = p.linear[t][k]
		}
	}
	return weights, peers
}

// commonLoading estimates Z's loading on pair k, relative to the lead's. Each
// trait's loading is Z's plus that of its private factor. Where the two agree
// within chance they are averaged by their precisions. Where they do not, the
// smaller is the cleaner, and the weights are 1/a² and 1/b². Either way the result
// shrinks to 0 as its evidence falls to two standard errors.
func (p pairs) commonLoading(lead, k int) float64 {
	shrunk := func(loading, zSquared float64) float64 {
		if zSquared <= 4 {
			return 0
		}
		return loading * (1 - 4/zSquared)
	}
	leadA, leadB := p.linear[0][lead], p.linear[1][lead]
	a, b := p.linear[0][k]/leadA, p.linear[1][k]/leadB
	precisionA, precisionB := p.units*leadA*leadA, p.units*leadB*leadB
	if (a-b)*(a-b) <= 4*(1/precisionA+1/precisionB) {
		mean := (a*precisionA + b*precisionB) / (precisionA + precisionB)
		return shrunk(mean, mean*mean*(precisionA+precisionB))
	}
	return shrunk(a*b*(a+b)/(a*a+b*b), min(a*a*precisionA, b*b*precisionB))
}

// trust says how far pair k counts, relative to the lead: by ρ², the share of it
// that the networks agree on, and less if it claims more of the traits'
// correlation than is left to explain.
func (p pairs) trust(lead, k int, left float64) float64 {
	const slack = 0.05 // of the lead's share, for which there is always room
	trust := p.rho[k] / p.rho[lead]
	if room, claim := left+slack*math.Abs(p.shares[lead]), math.Abs(p.shares[k]); claim > room {
		trust *= room / claim
	}
	return trust * trust
}

// tied is the [pairs.noiseRatio] within which CCA mixes two factors freely.
const tied = 2.0

// noiseRatio is how many times more noise, 1 − ρ, one of two pairs has.
func (p pairs) noiseRatio(j, k int) float64 {
	const floor = 1e-4 // noises below this count as equal
	ratio := max(floor, 1-p.rho[j]) / max(floor, 1-p.rho[k])
	return max(ratio, 1/ratio)
}

// peers lists the pairs that may be other dimensions of Z, with the lead. A
// private factor that leaked into the other network looks like such a pair, but
// has more noise, and carries one trait only or is not needed to explain the
// traits' correlation. So the more one-sided a pair is, the closer to the lead's
// its noise must be. Tied pairs always count, since CCA returns them in an
// arbitrary rotation.
func (p pairs) peers(lead int) []int {
	const (
		closeness = 0.9  // the least ρ, relative to the lead's
		balanced  = 10.0 // how many times more than a tie an even-sided pair's noise may be
		explained = 0.15 // of the lead's share, under which nothing is left to explain
		bent      = 0.2  // a curved dependence that matters
	)
	unexplained, total := p.unexplained(lead), math.Abs(floats.Sum(p.shares))
	enough := max(p.chance(0.05, 1), explained*math.Abs(p.shares[lead]))
	// Correlation is no guide to what is needed if the traits have next to none.
	uncorrelated := !p.isStraight(lead) || total < math.Abs(p.shares[lead])/2
	var peers []int
	for k, left := range unexplained {
		if !p.carriesATrait(k) || p.rho[k] < closeness*p.rho[lead] {
			continue
		}
		a, b := math.Abs(p.linear[0][k]), math.Abs(p.linear[1][k])
		needed := left > max(enough, math.Abs(p.shares[k])/2)
		if uncorrelated {
			a, b = p.strength(0, k), p.strength(1, k)
			needed = needed || !p.isStraight(k) || min(p.curved[0][k], p.curved[1][k]) > max(bent, p.chance(0.001, len(p.rho)))
		}
		limit := tied
		if needed && min(a, b) > p.chance(0.01, 1) {
			a, b = a/p.strength(0, lead), b/p.strength(1, lead)
			limit *= math.Pow(balanced, min(a, b)/max(a, b))
		}
		if p.noiseRatio(lead, k) <= limit {
			peers = append(peers, k)
		}
	}
	return peers
}

// withTies adds the pairs that are tied with one of the peers, and so hold part of Z.
func (p pairs) withTies(peers []int) (all []int) {
	for k := range p.rho {
		if p.carriesATrait(k) && slices.ContainsFunc(peers, func(j int) bool { return p.noiseRatio(j, k) <= tied }) {
			all = append(all, k)
		}
	}
	return all
}

// differ reports whether the traits weigh the given pairs differently: by an
// angle that matters, and beyond chance.
func (p pairs) differ(among []int) bool {
	const sine = 0.35 // of 20°
	a, b := seq.Pick(p.linear[0], among), seq.Pick(p.linear[1], among)
	aa, ab, bb := floats.Dot(a, a), floats.Dot(a, b), floats.Dot(b, b)
	area := aa*bb - ab*ab
	if len(among) < 2 || area <= sine*sine*aa*bb {
		return false
	}
	// area/(aa+bb) is about the squared distance of the loadings from one line.
	return p.units*area/(aa+bb) > distuv.ChiSquared{K: float64(len(among) - 1)}.Quantile(0.99)
}

// fitError is the standard error of corr(ψ, other trait) that comes from the
// weights of trait t's ψ. They tilt it towards the other shared pairs, which
// matters as far as the other trait loads on those beyond ψ. One part of the tilt
// shrinks with the rows, since a loading is known to 1/√units. The other does
// not: CCA mixes two factors, and the more so the closer their noises are. A tilt
// towards the trait's own private factor can even decide ψ's sign.
func (p pairs) fitError(t, lead int, peers []int, weights []float64) float64 {
	const mixing, most = 0.2, 0.5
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
	return math.Sqrt(variance)
}
