package nulls

import "math"

// Signal draws normal traits with the correlation r, all of it in the images,
// which explain the share r2 of each. r is at most r2.
func Signal(r, r2 float64) func(*Cohort) {
	return func(c *Cohort) {
		z, nuisance := c.normal(), c.normal()
		for side := range c.Y {
			imaged := c.draw(func(i int) float64 { return math.Sqrt(r)*z[i] + math.Sqrt(r2-r)*c.noise() })
			c.Y[side] = c.draw(func(i int) float64 { return imaged[i] + math.Sqrt(1-r2)*c.noise() })
			c.Features[side] = c.mixtures(8, 0.02, imaged, z, nuisance)
		}
	}
}

// Signals has families in which the images do carry what the traits share.
var Signals = []Family{
	signalFamily("a linear signal", 300, func(c *Cohort) { c.shared(identity, identity) }),
	signalFamily("uncorrelated traits: Z and Z²", 1000, func(c *Cohort) { c.curved(func(z float64) float64 { return z * z }) }),
	signalFamily("uncorrelated traits: Z and cos 3Z", 3000, func(c *Cohort) { c.curved(func(z float64) float64 { return 2 * math.Cos(3*z) }) }),
	signalFamily("two diagnoses, adjusted for age", 2500, func(c *Cohort) {
		age := c.age()
		diagnosis := func(i int, y float64) float64 { return step(y + 0.5*age[i] - 2) }
		c.shared(diagnosis, diagnosis)
	}),
	signalFamily("three diagnoses on both sides, adjusted for age", 800, func(c *Cohort) {
		age := c.age()
		trait := func(i int, y float64) float64 { return y + 0.5*age[i] }
		c.shared(trait, trait)
		c.diagnose(0)
		c.diagnose(1)
	}),
	signalFamily("a count and a trait with many zeros, adjusted for age", 1500, func(c *Cohort) {
		age := c.age()
		c.shared(func(i int, y float64) float64 { return c.poisson(math.Exp(0.5 * (y + age[i]))) }, func(i int, y float64) float64 { return max(0, y+age[i]-1) })
	}),
	signalFamily("slopes that differ over 60 sites", 1500, func(c *Cohort) {
		age, slope := c.age(), c.sites(60, true)()
		trait := func(i int, y float64) float64 { return y + 0.5*slope[i]*age[i] }
		c.shared(trait, trait)
	}),
	signalFamily("about 40 large groups", 2000, func(c *Cohort) {
		c.group(10, 90)
		c.shared(identity, identity)
	}),
}

func signalFamily(name string, rows int, draw func(*Cohort)) Family {
	return Family{Name: name, Rows: []int{rows}, Dependent: true, Draw: draw}
}

func (c *Cohort) shared(first, second func(row int, y float64) float64) {
	z := c.normal()
	for side, measure := range []func(int, float64) float64{first, second} {
		private := c.normal()
		c.Y[side] = c.draw(func(i int) float64 { return measure(i, z[i]+0.7*private[i]+0.7*c.noise()) })
		c.Features[side] = c.mixtures(8, 0.3, z, private)
	}
}

func (c *Cohort) curved(curve func(z float64) float64) {
	z := c.normal()
	for side, psi := range [][]float64{z, c.draw(func(i int) float64 { return curve(z[i]) })} {
		private := c.normal()
		c.Y[side] = c.draw(func(i int) float64 { return psi[i] + 0.5*private[i] + 0.3*c.noise() })
		c.Features[side] = c.mixtures(8, 0.3, psi, private)
	}
}
