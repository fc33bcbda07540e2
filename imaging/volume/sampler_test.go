package volume

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSamplerFollowsARampOnEveryProcessor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	ramp := func(p [3]float64) float64 { return 1 + p[0] - 2*p[1] + 3*p[2] }
	for range 200 {
		shape := [3]int{1 + random.IntN(6), 1 + random.IntN(6), 1 + random.IntN(6)}
		v, onto := &Volume{Shape: shape, Affine: Identity()}, Lattice{Shape: [3]int{BlockSide, BlockSide, BlockSide}}
		indexOf := func(at int, shape [3]int) [3]float64 {
			return [3]float64{float64(at % shape[0]), float64(at / shape[0] % shape[1]), float64(at / shape[0] / shape[1])}
		}
		for at := range v.Len() {
			v.Data = append(v.Data, float32(ramp(indexOf(at, shape))))
		}
		for i := range 12 {
			onto.Affine[i/4][i%4] = 2*random.Float64() - 0.5
		}
		var got, portable [BlockVoxels]float32
		s := NewSampler(v, onto)
		outside := s.Block(&got, [3]float64{})
		if s.portable(&portable, [3]float32{float32(s.index[0][3]), float32(s.index[1][3]), float32(s.index[2][3])}) != outside || got != portable {
			t.Fatalf("in %v, got %v, and %v in portable code", shape, got, portable)
		}
		for at, value := range got {
			p, beyond := onto.Affine.Apply(indexOf(at, onto.Shape)), uint64(0)
			if !v.holds(p[0], p[1], p[2]) {
				beyond = 1
			}
			for i, n := range shape {
				p[i] = min(max(p[i], 0), float64(n-1))
			}
			if math.Abs(float64(value)-ramp(p)) > 1e-4 || outside>>at&1 != beyond {
				t.Fatalf("in %v at %v, got %v and the bit %d; want %v and %d", shape, p, value, outside>>at&1, ramp(p), beyond)
			}
		}
		if outside := s.Block(&got, [3]float64{math.NaN()}); outside != math.MaxUint64 || got[0] != v.Data[0] {
			t.Fatalf("at NaN, got %v and the bits %b", got[0], outside)
		}
	}
}
