package trainer

import (
	"math"
	"testing"

	"github.com/dcid/dcid/imaging/images"
)

func TestDefaultRateAndDecayFollowTheTrainingsLength(t *testing.T) {
	for _, test := range []struct {
		rows, batch int
		constant    bool
		rate, decay float64
	}{
		{64_000, 32, false, 0.0032, 0.46875},
		{640_000, 32, false, 0.0032, 0.046875},
		{640_000, 128, false, 0.01, 0.06},
		{32_000, 32, true, 0.0064, 0.234375},
		{640, 32, false, 0.01, 1},
		{64_000, 0, false, 0.0032, 0.46875},
		{640_000, 0, false, 0.01, 0.06},
	} {
		o := Options{Epochs: 1, Batch: test.batch, ConstantRate: test.constant}
		got := o.Training(Data{Images: &images.Floats{Dims: []int{64, 64, 3}}}, make([]int, test.rows), nil)
		if math.Abs(got.Rate-test.rate) > 1e-12 || math.Abs(got.Decay-test.decay) > 1e-12 {
			t.Errorf("%+v: the rate is %v and the decay %v", test, got.Rate, got.Decay)
		}
	}
}
