package analysis

import (
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Limits on a peer's [pairs.noiseRatio] to the lead.
const (
	// tied is that within which CCA mixes two factors freely.
	tied = 2.0
	// oneSided is that of a pair which the traits' correlation needs, and evenSided
	// is how many times more it may be if the pair carries both traits alike.
	oneSided, evenSided = 5.0, 3.0
)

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
		closeness = 0.8  // the least ρ, relative to the lead's
		explained = 0.15 // of the lead's share, under which nothing is left to explain
		bent      = 0.2  // a curved dependence that matters
	)
	unexplained, total := p.unexplained(lead), math.Abs(floats.Sum(p.shares))
	// Correlation is no guide to what is needed if the traits have next to none.
	uncorrelated := !p.isStraight(lead) || total < math.Abs(p.shares[lead])/2
	var peers []int
	for k, left := range unexplained {
		if !p.carriesATrait(k) || p.rho[k] < closeness*p.rho[lead] {
			continue
		}
		a, b := math.Abs(p.linear[0][k]), math.Abs(p.linear[1][k])
		needed := p.isNeeded(k, left, explained*math.Abs(p.shares[lead]))
		if uncorrelated {
			a, b = p.strength(0, k), p.strength(1, k)
			needed = needed || !p.isStraight(k) || min(p.curved[0][k], p.curved[1][k]) > max(bent, p.chance(0.001, len(p.rho)))
		}
		limit := tied
		if needed && min(a, b) > p.chance(0.01, 1) {
			a, b = a/p.strength(0, lead), b/p.strength(1, lead)
			limit = oneSided * math.Pow(evenSided, min(a, b)/max(a, b))
		}
		if p.noiseRatio(lead, k) <= limit {
			peers = append(peers, k)
		}
	}
	return peers
}

// isNeeded reports whether more than enough of the traits' correlation is left for pair k, and half its share.
func (p pairs) isNeeded(k int, left, enough float64) bool {
	return left > max(p.chance(0.05, 1), enough, math.Abs(p.shares[k])/2)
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
