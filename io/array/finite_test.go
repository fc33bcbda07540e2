package array

import (
	"math"
	"slices"
	"testing"
)

func TestAllFiniteLooksAtEveryPlace(t *testing.T) {
	for n := range 70 {
		values := slices.Repeat([]float32{-math.MaxFloat32}, n)
		if !AllFinite(AsBytes(values)) {
			t.Fatalf("%d finite values are refused", n)
		}
		for i := range n {
			for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
				if values[i] = float32(bad); AllFinite(AsBytes(values)) {
					t.Fatalf("%v is missed at %d of %d", bad, i, n)
				}
			}
			values[i] = 0
		}
	}
}
