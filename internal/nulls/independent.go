package nulls

import "math"

var small, large = []int{60, 300, 2000}, []int{600, 2000, 6000}

// Independent has the families whose traits are independent, given their covariates and groups.
var Independent = []Family{
	{Name: "normal", Rows: []int{30, 300, 2000}, Draw: func(c *Cohort) { c.both(func(int) float64 { return c.noise() }) }},
	{Name: "heavy tails", Rows: small, Draw: func(c *Cohort) { c.both(func(int) float64 { return math.Exp(2 * c.noise()) }) }},
	{Name: "events of 3%", Rows: large, Draw: func(c *Cohort) { c.both(func(int) float64 { return c.coin(0.03) }) }},
	{Name: "families of 1 to 8", Rows: []int{150, 600, 2000}, Draw: func(c *Cohort) {
		alike := c.group(1, 8)
		c.observe(alike(0.9), alike(0.9))
	}},
	{Name: "about 20 large groups", Rows: []int{1000}, Draw: func(c *Cohort) {
		alike := c.group(10, 90)
		c.observe(alike(0.3), alike(0.3))
	}},
	{Name: "diagnoses of 7% in three visits, adjusted", Rows: large, Draw: func(c *Cohort) {
		alike, age := c.group(3, 3), c.age()
		first, second := alike(1), alike(1)
		diagnosis := func(risk []float64) []float64 {
			return c.draw(func(row int) float64 { return step(risk[row] + 0.2*age[row] - 1.5) })
		}
		c.observe(diagnosis(first), diagnosis(second))
	}},
	{Name: "diagnoses of 10%, adjusted for an unrelated age", Rows: large, Draw: func(c *Cohort) {
		c.age()
		c.both(func(int) float64 { return c.coin(0.1) })
	}},
	{Name: "rare diagnoses of the old", Rows: large, Draw: func(c *Cohort) {
		age, sex := c.age(), c.sex()
		c.both(func(i int) float64 { return c.coin(1 / (1 + math.Exp(5.5-2*age[i]-sex[i]))) })
	}},
	{Name: "common diagnoses, set by age, sex and size", Rows: large, Draw: func(c *Cohort) {
		age, sex, size := c.age(), c.sex(), c.adjustFor(c.normal(), false)
		c.both(func(i int) float64 { return step(2*age[i] + 2*sex[i] + size[i] - 1 + c.noise()) })
	}},
	{Name: "three diagnoses against a number, set by age and sex", Rows: []int{200, 600, 2000}, Draw: func(c *Cohort) {
		age, sex := c.age(), c.sex()
		c.both(func(i int) float64 { return age[i] + sex[i] - 0.5 + c.noise() })
		c.diagnose(0)
	}},
	{Name: "three diagnoses on both sides, set by age", Rows: []int{200, 600, 2000}, Draw: func(c *Cohort) {
		age := c.age()
		c.both(func(i int) float64 { return age[i] + c.noise() })
		c.diagnose(0)
		c.diagnose(1)
	}},
	{Name: "counts, set by age and sex", Rows: large, Draw: func(c *Cohort) {
		age, sex := c.age(), c.sex()
		c.both(func(i int) float64 { return c.poisson(math.Exp(0.8*age[i] + sex[i] - 1)) })
	}},
	{Name: "80% zeros, set by age and sex", Rows: large, Draw: func(c *Cohort) {
		age, sex := c.age(), c.sex()
		c.both(func(i int) float64 { return step(0.6*age[i]+0.5*sex[i]-1.3+c.noise()) * math.Exp(0.5*age[i]+c.noise()) })
	}},
	{Name: "a five-point scale with a ceiling, set by age", Rows: large, Draw: func(c *Cohort) {
		age := c.age()
		c.both(func(i int) float64 { return max(0, min(4, math.Round(3.5-age[i]+0.8*c.noise()))) })
	}},
	{Name: "1% stray values, and a strong age", Rows: small, Draw: func(c *Cohort) {
		age, sex := c.age(), c.sex()
		c.both(func(i int) float64 { return 3*age[i] + sex[i] + c.noise() + 9999*c.coin(0.01) })
	}},
	{Name: "a skewed covariate explains 99%", Rows: small, Draw: func(c *Cohort) {
		size := c.adjustFor(c.draw(func(int) float64 { return math.Exp(c.noise()) }), false)
		c.both(func(i int) float64 { return size[i] + 0.2*c.noise() })
	}},
	{Name: "age and sex set the means and the spreads", Rows: small, Draw: func(c *Cohort) {
		age, sex := c.age(), c.sex()
		c.both(func(i int) float64 { return age[i]*age[i] + age[i] + sex[i] + (1+0.3*age[i]+sex[i])*c.noise() })
	}},
	{Name: "age, sex and size multiply", Rows: large, Draw: func(c *Cohort) {
		age, sex, size := c.age(), c.sex(), c.adjustFor(c.normal(), false)
		c.both(func(i int) float64 { return math.Exp(0.5*age[i] + 0.7*sex[i] + 0.4*size[i] + 0.5*c.noise()) })
	}},
	{Name: "a step at one age, in one sex", Rows: large, Draw: func(c *Cohort) {
		age, sex := c.age(), c.sex()
		c.both(func(i int) float64 { return 2*sex[i]*step(age[i]-0.3) + c.noise() })
	}},
	{Name: "age × sex, at 5 sites", Rows: []int{200, 600, 2000}, Draw: func(c *Cohort) { Interacting(c, 5) }},
	{Name: "age × sex, at 60 sites", Rows: large, Draw: func(c *Cohort) { Interacting(c, 60) }},
	{Name: "age × sex, among 12 covariates", Rows: []int{600, 2000}, Draw: func(c *Cohort) {
		for range 9 {
			c.adjustFor(c.normal(), false)
		}
		Interacting(c, 5)
	}},
	{Name: "slopes and spreads that differ over 60 sites", Rows: large, Draw: func(c *Cohort) {
		age, sex, effect := c.age(), c.sex(), c.sites(60, true)
		mean, slope, gap, spread := effect(), effect(), effect(), effect()
		c.both(func(i int) float64 {
			return mean[i] + 0.5*slope[i]*age[i] + 0.5*gap[i]*sex[i] + math.Exp(0.3*spread[i])*c.noise()
		})
	}},
	{Name: "age × sex × site, at 20 sites", Rows: large, Draw: func(c *Cohort) {
		age, sex, slope := c.age(), c.sex(), c.sites(20, true)()
		c.both(func(i int) float64 { return slope[i]*age[i]*sex[i] + c.noise() })
	}},
	{Name: "diagnoses, age × sex, and a site for every 10 rows", Rows: []int{3000}, Draw: func(c *Cohort) {
		age, sex, site := c.age(), c.sex(), c.sites(c.rows/10, true)()
		c.both(func(i int) float64 { return c.coin(1 / (1 + math.Exp(2-1.5*site[i]-age[i]-age[i]*sex[i]))) })
	}},
	{Name: "a product of three, and of no two", Rows: []int{300, 1000}, Draw: func(c *Cohort) {
		age, sex, hand := c.age(), c.sex(), c.sex()
		c.both(func(i int) float64 { return 2*age[i]*(sex[i]-0.5)*(hand[i]-0.5) + c.noise() })
	}},
	{Name: "a ratio of skewed covariates explains 90%", Rows: []int{300, 2000}, Draw: func(c *Cohort) {
		skewed := func(int) float64 { return math.Exp(0.5 * c.noise()) }
		weight, height := c.adjustFor(c.draw(skewed), false), c.adjustFor(c.draw(skewed), false)
		c.both(func(i int) float64 { return weight[i]/height[i]/height[i] + c.noise() })
	}},
	{Name: "20 sites, given as numbers", Rows: large, Draw: func(c *Cohort) {
		age, effect := c.age(), c.sites(20, false)
		mean, slope := effect(), effect()
		c.both(func(i int) float64 { return mean[i] + 0.5*slope[i]*age[i] + c.noise() })
	}},
}

// Interacting draws traits that follow age, sex, their product and the site.
func Interacting(c *Cohort, sites int) {
	age, sex, site := c.age(), c.sex(), c.sites(sites, true)()
	c.both(func(i int) float64 { return 0.5*age[i] + 0.5*sex[i] + 0.6*age[i]*sex[i] + 0.5*site[i] + c.noise() })
}
