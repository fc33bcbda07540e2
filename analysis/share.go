package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Share is the share of trials that succeeded, with Wilson's score interval.
func Share(successes, trials int) Interval {
	z, n := distuv.UnitNormal.Quantile(1-Level/2), float64(trials)
	p := float64(successes) / n
	middle, margin := (p+z*z/(2*n))/(1+z*z/n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))/(1+z*z/n)
	return Interval{p, max(0, middle-margin), min(1, middle+margin)}
}
