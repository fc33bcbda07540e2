package covariates_test

import (
	"fmt"

	"github.com/dcid/dcid/analysis/covariates"
)

// On the first five rows a volume is 1000 − 2·age. The last is held out, and 10 above that line.
func Example() {
	age := []float64{20, 30, 40, 50, 60, 45}
	volume := []float64{960, 940, 920, 900, 880, 920}
	training := []int{0, 1, 2, 3, 4}
	design := covariates.NewDesign(covariates.Curve("age", age, training), training)
	fmt.Printf("%.0f\n", design.Adjust(volume))
	// Output: [920 920 920 920 920 930]
}
