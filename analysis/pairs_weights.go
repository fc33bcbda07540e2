package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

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

// axes turns the weights of ψ1 and ψ2 into those of Ẑ's columns. The first rises
// with Y1.
func (p pairs) axes(weights1, weights2 []float64) [][]float64 {
	u, v := p.standardize(weights1), p.standardize(weights2)
	if slices.Equal(weights1, weights2) {
		return [][]float64{u}
	}
	sign := math.Copysign(1, stat.Covariance(p.combine(u), p.combine(v), nil))
	return [][]float64{
		p.standardize(floats.AddScaledTo(make([]float64, len(u)), u, sign, v)),
		p.standardize(floats.AddScaledTo(make([]float64, len(u)), u, -sign, v)),
	}
}

func (p pairs) standardize(weights []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(weights)), 1/stat.StdDev(p.combine(weights), nil), weights)
}

func (p pairs) combine(weights []float64) []float64 {
	sum := make([]float64, len(p.sums[0]))
	for k, weight := range weights {
		floats.AddScaled(sum, weight, p.sums[k])
	}
	return sum
}
