package analysis

import "math"

// A Dependence is the test of two traits being independent, given their covariates.
type Dependence struct {
	// P is NaN if there are too few groups to test.
	P float64
	// Degrees are those of the two scores that depend on each other most: 1 and 1
	// for a monotone relation, or 1 and 2 if the second trait is U-shaped in the first.
	Degrees [2]int
	// strongest is the z statistic of those scores, and linear that of degrees 1 and 1.
	// Classes take either sign, so with them linear is the largest size.
	strongest, linear float64
	// classes are those of the strongest scores, for the traits that have classes.
	classes [2]int
	// tooFew is as in [clusters.tooFew].
	tooFew string
}

// Dependence correlates polynomials of one trait's ranks with those of the
// other's, so it finds traits that are dependent though uncorrelated. P is the
// weighted Bonferroni bound over all pairs, with weights in proportion to 1/(jk)²
// for degrees j and k. A trait of classes has each class against the rest in place
// of the polynomials, with equal weights.
//
// The covariates and their interactions are regressed out of every polynomial,
// so one that changes the spread of both traits does not pass for dependence.
// Each pair's test is then Shah and Peters' generalised covariance measure.
func (t Traits) Dependence() Dependence {
	c := t.condition()
	d := Dependence{P: math.NaN(), Degrees: [2]int{1, 1}, tooFew: c.tooFew("")}
	if d.tooFew != "" {
		return d
	}
	scores := c.scores()
	var second []column
	for _, v := range scores[1] {
		second = append(second, c.column(v.values))
	}
	least, total := math.Inf(1), 0.0
	for _, u := range scores[0] {
		first := c.column(u.values)
		for k, v := range scores[1] {
			z, weight := c.z(product{1, first, second[k]}), u.weight*v.weight
			if p := twoSided(z) / weight; p < least {
				least, d.Degrees, d.classes, d.strongest = p, [2]int{u.degree, v.degree}, [2]int{u.class, v.class}, z
			}
			if u.degree*v.degree == 1 && math.Abs(z) > math.Abs(d.linear) {
				d.linear = z
			}
			total += weight
		}
	}
	if t.Classes[0] != nil || t.Classes[1] != nil {
		d.linear = math.Abs(d.linear)
	}
	if d.P = 1; total > 0 {
		d.P = min(1, least*total)
	}
	return d
}

// twoSided is the p-value of a standard normal statistic. It never underflows to 0.
func twoSided(z float64) float64 { return max(1e-300, math.Erfc(math.Abs(z)/math.Sqrt2)) }
