package nulls

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
)

// Side is the width and the height of a cohort's images.
const Side = 16

// Images has a row of pixels for each row of the cohort. Each feature of either
// trait sets the brightness of a blob, and the blobs overlap.
func (c *Cohort) Images() *mat.Dense {
	features := analysis.SideBySide(c.Features[:]...)
	blobs := mat.NewDense(features.RawMatrix().Cols, Side*Side, nil)
	for j := range features.RawMatrix().Cols {
		x, y := Side*c.random.Float64(), Side*c.random.Float64()
		for pixel := range Side * Side {
			blobs.Set(j, pixel, math.Exp(-math.Pow(math.Hypot(float64(pixel%Side)-x, float64(pixel/Side)-y), 2)/6))
		}
	}
	var images mat.Dense
	images.Mul(features, blobs)
	images.Apply(func(_, _ int, value float64) float64 { return value + 0.1*c.noise() }, &images)
	return &images
}

// Table has the columns y1, y2 and family, and then the covariates, whose names it also gives.
func (c *Cohort) Table() (t *table.Table, covariates []string) {
	words := func(name string, values []float64, word func(int) string) table.Column {
		texts := make([]string, len(values))
		for row, value := range values {
			texts[row] = word(int(value))
		}
		return table.Text(name, texts)
	}
	t = table.New()
	for side, classes := range c.Classes {
		if t = t.With(table.Float64(c.Names[side], c.Y[side])); classes != nil {
			t = t.With(words(c.Names[side], c.Y[side], func(class int) string { return classes[class] }))
		}
	}
	t = t.With(table.Int("family", c.groups()))
	for i, covariate := range c.Covariates {
		name := "covariate" + strconv.Itoa(i+1)
		if t, covariates = t.With(table.Float64(name, covariate.Values)), append(covariates, name); covariate.Classes {
			t = t.With(words(name, covariate.Values, func(class int) string { return "class" + strconv.Itoa(class) }))
		}
	}
	return t, covariates
}
