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

func TestDefaultEpochs(t *testing.T) {
	for _, test := range []struct {
		shape        []int
		rows, epochs int
	}{
		{[]int{64, 64, 3}, 32_000, 2}, {[]int{224, 224, 3}, 32_000, 2}, {[]int{32, 32, 1}, 32_000, 8}, {[]int{8, 8, 1}, 32_000, 8},
		{[]int{32, 32, 32, 1}, 100, 60}, {[]int{32, 32, 32, 1}, 4200, 16}, {[]int{96, 96, 96, 1}, 35_000, 6},
	} {
		if got := (Options{}).defaultEpochs(test.shape, test.rows); got != test.epochs {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
