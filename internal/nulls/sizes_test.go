package nulls

import (
	"flag"
	"math"
	"testing"
)

var sizeStudies = flag.Int("sizes", 0, "the studies behind each cohort size")

// rowsForPower is the size at which the verdict finds a signal in 80% of studies. It is
// the Robbins–Monro iteration on its logarithm, averaged over the last three quarters.
func rowsForPower(t *testing.T, draw func(*Cohort), crossFit bool, guess float64) float64 {
	t.Helper()
	const power = 0.8
	rows, mean, skipped := math.Log(guess), 0.0, *sizeStudies/4
	for i := range *sizeStudies {
		c := NewCohort(int(math.Exp(rows)), *firstSeed+uint64(i))
		draw(c)
		v, err := c.Judge(crossFit)
		must(t, err)
		if rows += (power - step(0.05-v.P)) / math.Pow(float64(i+10), 0.6); i >= skipped {
			mean += rows / float64(*sizeStudies-skipped)
		}
	}
	return math.Exp(mean)
}

func TestCohortSizes(t *testing.T) {
	if *sizeStudies == 0 {
		t.Skip("takes minutes; give -sizes 600")
	}
	for design, crossFit := range map[string]bool{"five folds": true, "a third held out": false} {
		t.Run(design, func(t *testing.T) {
			for _, test := range [][2]float64{
				{0.2, 0.2}, {0.2, 0.1}, {0.2, 0.05}, {0.2, 0.03}, {0.6, 0.5}, {0.6, 0.3}, {0.6, 0.2}, {0.6, 0.1}, {0.6, 0.05}, {0.6, 0.03},
			} {
				r2, r := test[0], test[1]
				alone := math.Pow(3.26/math.Atanh(r), 2) // what the test of dependence needs
				rows := rowsForPower(t, Signal(r, r2), crossFit, alone/math.Sqrt(r2))
				if t.Logf("R² %v, r %v: %.0f rows", r2, r, rows); rows < 0.8*alone || rows > 4*alone {
					t.Errorf("the traits' dependence alone needs %.0f", alone)
				}
			}
		})
	}
}
