package nulls

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/covariates"
)

// diagnose cuts a trait into three unbalanced classes, whose names are out of order.
func (c *Cohort) diagnose(side int) {
	y := c.Y[side]
	c.Classes[side] = []string{"AD", "CN", "MCI"}
	c.Y[side] = c.draw(func(row int) float64 { return math.Mod(1+step(y[row]-0.5)+step(y[row]-2), 3) })
}

// adjusted sets the fold's traits as the stages do. Classes get their scores from the training rows.
func (c *Cohort) adjusted(fold *analysis.Fold, design *covariates.Design, training []int) error {
	var all, fitted [2]*mat.Dense
	for side, y := range c.Y {
		fold.Y[side] = design.Adjust(y)
		columns := [][]float64{fold.Y[side]}
		for class := range c.Classes[side] {
			columns = append(columns[:class], design.Adjust(c.draw(func(row int) float64 { return 1 - step(math.Abs(y[row]-float64(class))) })))
		}
		all[side] = analysis.FromColumns(columns...)
		fitted[side] = analysis.TakeRows(all[side], training)
	}
	scores, err := analysis.ScoreClasses(fitted)
	for side, classes := range c.Classes {
		if classes == nil || err != nil {
			continue
		}
		fold.Y[side], fold.Scores[side] = analysis.Map{Center: make([]float64, len(classes)), Weights: [][]float64{scores[side]}}.Vector(all[side]), map[string]float64{}
		for k, class := range classes {
			fold.Scores[side][class] = scores[side][k]
		}
	}
	return err
}
