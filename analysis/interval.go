package analysis

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// An Interval is an estimate with its confidence interval, of coverage 1 − [Level].
type Interval struct{ Estimate, Low, High float64 }

// squared is the interval of the square.
func (i Interval) squared() Interval {
	nearest := max(0, i.Low, -i.High)
	return Interval{i.Estimate * i.Estimate, nearest * nearest, max(i.Low*i.Low, i.High*i.High)}
}

// times is the interval of the product with a number.
func (i Interval) times(factor float64) Interval {
	low, high := factor*i.Low, factor*i.High
	return Interval{factor * i.Estimate, min(low, high), max(low, high)}
}

// A pool averages a statistic over repeats of a study, whose rows may overlap.
// Its error has two parts: that of the subjects, from each group's influence on
// the average, and that of retraining, from the spread of the repeats.
type pool struct {
	values []float64
	// influence is by group, and summed over the repeats.
	influence []float64
}

// add takes one repeat's value, with each row's influence on it and its group.
func (p *pool) add(value float64, influence []float64, groups []int) {
	p.values = append(p.values, value)
	for i, group := range groups {
		p.influence[group] += influence[i]
	}
}

func (p *pool) addCorrelation(x, y []float64, groups []int) {
	r, influence := correlationInfluence(x, y)
	p.add(r, influence, groups)
}

// correlationInfluence gives a correlation, and each row's influence on it.
func correlationInfluence(x, y []float64) (r float64, influence []float64) {
	u, v := unit(x), unit(y)
	r = max(-1, min(1, floats.Dot(u, v)))
	for i := range u {
		u[i] = u[i]*v[i] - r/2*(u[i]*u[i]+v[i]*v[i])
	}
	return r, u
}

// covarianceInfluence gives a covariance, and each row's influence on it.
func covarianceInfluence(x, y []float64) (covariance float64, influence []float64) {
	meanX, meanY, products := stat.Mean(x, nil), stat.Mean(y, nil), make([]float64, len(x))
	for i := range products {
		products[i] = (x[i] - meanX) * (y[i] - meanY) / float64(len(x)-1)
	}
	covariance = floats.Sum(products)
	floats.AddConst(-covariance/float64(len(x)), products)
	return covariance, products
}

// spread is the standard deviation over the repeats, or NaN if there is one.
func (p *pool) spread() float64 { return stat.StdDev(p.values, nil) }

// interval is a t interval with Satterthwaite's degrees of freedom. extra is a
// further standard error that the rows cannot show.
func (p *pool) interval(extra float64) Interval {
	repeats, free := float64(len(p.values)), max(1, float64(len(p.influence))-4)
	subjects := floats.Dot(p.influence, p.influence) / (repeats * repeats) * float64(len(p.influence)) / free
	variance, uncertainty := subjects+extra*extra, subjects*subjects/free
	if repeats > 1 {
		retraining := stat.Variance(p.values, nil) / repeats
		variance += retraining
		uncertainty += retraining * retraining / (repeats - 1)
	}
	mean, margin := stat.Mean(p.values, nil), 0.0
	if variance > 0 {
		t := distuv.StudentsT{Sigma: 1, Nu: min(1e6, variance*variance/uncertainty)}
		margin = t.Quantile(1-Level/2) * math.Sqrt(variance)
	}
	return Interval{mean, mean - margin, mean + margin}
}

// correlationInterval is [pool.interval] on Fisher's scale, which keeps it within ±1.
func (p *pool) correlationInterval(extra float64) Interval {
	plain := p.interval(extra)
	r := plain.Estimate
	if math.Abs(r) == 1 {
		return Interval{r, r, r}
	}
	margin := (plain.High - r) / (1 - r*r)
	return Interval{r, math.Tanh(math.Atanh(r) - margin), math.Tanh(math.Atanh(r) + margin)}
}
