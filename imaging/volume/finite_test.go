package volume

import (
	"math"
	"slices"
	"testing"
)

func TestZeroNonFiniteLooksEverywhere(t *testing.T) {
	finite := slices.Repeat([]float32{-math.MaxFloat32, math.MaxFloat32, -1}, 7)
	if values := slices.Clone(finite); ZeroNonFinite(values) > 0 || !slices.Equal(values, finite) {
		t.Errorf("finite values became %v", values)
	}
	for at := range finite {
		for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			values, want := slices.Clone(finite), slices.Clone(finite)
			values[at], want[at] = float32(bad), 0
			if ZeroNonFinite(values) != 1 || !slices.Equal(values, want) {
				t.Errorf("%v at %d became %v", bad, at, values)
			}
		}
	}
}
