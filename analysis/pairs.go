package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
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
		// The sum's variance is 2 + 2ρ, with the ρ that no ridge has shrunk.
		rho := max(0, stat.Variance(sum, nil)/2-1)
		p.shares = append(p.shares, p.linear[0][k]*p.linear[1][k]*2*rho/(1+rho))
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
