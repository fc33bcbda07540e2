package attribution

import (
	"math"
	"slices"
	"testing"

	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
)

// The tolerance allows for sampling: along a path, this network's slope reaches fifty times its mean.
func TestIntegratedMapsSumToWhatTheyExplain(t *testing.T) {
	d, set := traintest.Open(t, "cpu", 2), scenes.Set(scenes.Sample(200, 1))
	spec, training := traintest.Regression("encoder2d", 0.25, set, 20)
	result, err := d.Train(t.Context(), training)
	traintest.Check(t, err)
	network := &arch.Network{Spec: spec, Weights: result.Weights}
	z := &Signal{
		Device: d, Images: set, Weights: [][]float32{traintest.Dependent(1, 16, 1), {3}},
		Readouts: []Readout{{network, arch.Tap{Layer: arch.FeaturesLayer}}, {network, arch.Tap{Layer: arch.OutputLayer}}},
	}
	sum := func(pixels []float32, err error) float64 {
		traintest.Check(t, err)
		return dot(pixels, slices.Repeat([]float32{1}, 64*64))
	}
	values, err := z.values(t.Context(), []int{10, 100, 150})
	traintest.Check(t, err)
	want := values[10] - (values[100]+values[150])/2
	if got := sum(z.Attribute(t.Context(), 10, []int{100, 150}, 50)); !(math.Abs(got-want) < 0.1*math.Abs(want)) {
		t.Errorf("a row's map sums to %v, want %v", got, want)
	}
	var got float64
	traintest.Check(t, z.VarianceShares(t.Context(), training.Rows, 200, func(_ int, part []float32) error {
		got += sum(part, nil)
		return nil
	}))
	if !(math.Abs(got-1) < 0.1) {
		t.Errorf("the shares of variance sum to %v", got)
	}
}
