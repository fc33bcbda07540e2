package nulls

import (
	"math"

	"github.com/dcid/dcid/analysis"
)

// Unseen has the families whose traits share a cause that is in no image.
var Unseen = []Family{
	unseenFamily("an unseen cause", small, func(c *Cohort) { c.unseen(identity, 16) }),
	unseenFamily("an unseen cause of two diagnoses", large, func(c *Cohort) {
		c.unseen(func(_ int, y float64) float64 { return step(y - 1.8) }, 16)
	}),
	unseenFamily("an unseen cause of three diagnoses and a number", []int{200, 600, 2000}, func(c *Cohort) {
		c.unseen(identity, 16)
		c.diagnose(0)
	}),
	unseenFamily("an unseen cause of skewed traits", small, func(c *Cohort) {
		c.unseen(func(_ int, y float64) float64 { return math.Exp(y) }, 16)
	}),
	unseenFamily("an unseen cause, and 64 features that both networks have", []int{100, 300, 1000}, func(c *Cohort) {
		z := c.unseen(identity, 1)
		embedding := c.mixtures(64, 1, z[0], z[1])
		c.Features[0], c.Features[1] = embedding, embedding
	}),
	unseenFamily("an unseen cause, and images of pure noise", small, func(c *Cohort) {
		c.unseen(identity, 1)
		noise := c.mixtures(16, 1)
		c.Features[0], c.Features[1] = noise, noise
	}),
	{Name: "an unseen cause, and scan noise that moves both predictions", Rows: large, Dependent: true, FeaturesOnly: true, Draw: func(c *Cohort) {
		z, noise, sign := c.unseen(identity, 1), c.normal(), 2*c.coin(0.5)-1
		c.Features[0] = analysis.FromColumns(c.draw(func(i int) float64 { return z[0][i] + noise[i] }))
		c.Features[1] = analysis.FromColumns(c.draw(func(i int) float64 { return z[1][i] + sign*noise[i] }))
	}},
	unseenFamily("an unseen cause, and age × sex in the images", large, func(c *Cohort) {
		age, sex := c.age(), c.sex()
		both := c.draw(func(i int) float64 { return age[i] * sex[i] })
		c.unseen(func(i int, y float64) float64 { return y + age[i] + sex[i] + both[i] }, 16, age, sex, both)
	}),
	unseenFamily("an unseen cause in three visits", []int{150, 600, 2000}, func(c *Cohort) {
		alike := c.group(3, 3)
		cause := alike(1)
		for side := range c.Y {
			z := alike(0.9)
			c.Y[side], c.Features[side] = c.draw(func(i int) float64 { return z[i] + cause[i] + 0.3*c.noise() }), c.mixtures(16, 0.3, z, alike(1))
		}
	}),
	unseenFamily("an unseen cause, and its square", large, func(c *Cohort) {
		cause := c.normal()
		for side := range c.Y {
			z := c.normal()
			c.Y[side], c.Features[side] = c.draw(func(i int) float64 { return z[i] + math.Pow(cause[i], float64(side+1)) }), c.mixtures(16, 0.3, z)
		}
	}),
}

func unseenFamily(name string, rows []int, draw func(*Cohort)) Family {
	return Family{Name: name, Rows: rows, Dependent: true, Draw: draw}
}

func identity(_ int, y float64) float64 { return y }

// unseen gives each trait a private factor, which is returned, and a common cause.
// The features show the private factor, a nuisance and any other columns.
func (c *Cohort) unseen(measure func(row int, y float64) float64, width int, shown ...[]float64) (private [2][]float64) {
	cause, nuisance := c.normal(), c.normal()
	for side := range c.Y {
		z := c.normal()
		c.Y[side] = c.draw(func(i int) float64 { return measure(i, z[i]+0.9*cause[i]+0.4*c.noise()) })
		c.Features[side], private[side] = c.mixtures(width, 0.3, append([][]float64{z, nuisance}, shown...)...), z
	}
	return private
}
