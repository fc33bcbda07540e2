package nulls

import (
	"flag"
	"math"
	"testing"
)

var sizeStudies = flag.Int("sizes", 0, "the studies behind each cohort size")

// TestCohortSizes measures the rows at which a cross-fitted verdict has 80% power, by the
// Robbins–Monro iteration on their logarithm, averaged over its last three quarters.
func TestCohortSizes(t *testing.T) {
	if *sizeStudies == 0 {
		t.Skip("takes minutes; give -sizes 600")
	}
	const power = 0.8
	for _, r2 := range []float64{0.2, 0.6} {
		for _, r := range []float64{0.5, 0.3, 0.2, 0.1, 0.05, 0.03} {
			if r > r2 {
				continue
			}
			alone := math.Pow(3.26/math.Atanh(r), 2) // what the test of dependence needs
			rows, mean, skipped := math.Log(alone/math.Sqrt(r2)), 0.0, *sizeStudies/4
			for i := range *sizeStudies {
				c := NewCohort(int(math.Exp(rows)), *firstSeed+uint64(i))
				Signal(r, r2)(c)
				v, err := c.Judge(true)
				must(t, err)
				if rows += (power - step(0.05-v.P)) / math.Pow(float64(i+10), 0.6); i >= skipped {
					mean += rows / float64(*sizeStudies-skipped)
				}
			}
			t.Logf("R² %v, r %v: %.0f rows", r2, r, math.Exp(mean))
			if ratio := math.Exp(mean) / alone; ratio < 0.8 || ratio > 5 {
				t.Errorf("that is %.1f times what the traits' dependence alone needs", ratio)
			}
		}
	}
}
