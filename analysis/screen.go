package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/analysis/covariates"
)

// Screened is one pair of traits in a screen.
type Screened struct {
	Raw    PartialCorrelation
	Imaged Interval
	// R2 is the share of each trait's variance, less the covariates', that its prediction explains.
	R2 [2]float64
	// P is the larger of the two correlations' p-values. It is NaN if there is nothing to test.
	P float64
}

// Screen is [Traits.Imaged] with the test of the whole correlation as a further condition.
// The predictions may be of the traits less any function of the covariates.
func (t Traits) Screen(predicted [2][]float64) Screened {
	if none := noCorrelation(); len(t.Y[0]) < FewestHeldOut {
		return Screened{none, none.Interval, [2]float64{none.P, none.P}, none.P}
	}
	c := t.condition(predicted[:]...)
	imaged := c.imaged(predicted, 0)
	s := Screened{Raw: c.correlate(t.Y[0], t.Y[1]), Imaged: imaged.Interval}
	s.P = max(s.Raw.P, imaged.P)
	for side, y := range t.Y {
		r := c.model.Residuals(y, predicted[side])
		if s.R2[side] = math.NaN(); !isNegligible(r[0], y) {
			s.R2[side] = Explained(r[1], r[0])
		}
	}
	return s
}

// FillGaps turns a column with NaN in its gaps into a target for a linear model of many
// outputs. It takes the covariates out, puts 0 in the gaps, and divides by the share of rows
// that have a value, so that the model's predictions keep the column's units.
func FillGaps(column []float64, model *covariates.Model) []float64 {
	const iterations = 8 // of EM, for the covariates' effects
	var gaps []int
	filled := slices.Clone(column)
	for row, value := range column {
		if math.IsNaN(value) {
			gaps, filled[row] = append(gaps, row), 0
		}
	}
	known := float64(len(column) - len(gaps))
	if known == 0 {
		return filled
	}
	fitted := slices.Repeat([]float64{floats.Sum(filled) / known}, len(column))
	for range min(iterations, 1+len(gaps)) {
		for _, row := range gaps {
			filled[row] = fitted[row]
		}
		fitted = model.Fitted(filled)[0]
	}
	floats.Sub(filled, fitted)
	for _, row := range gaps {
		filled[row] = 0
	}
	floats.Scale(float64(len(column))/known, filled)
	return filled
}
