package atlas

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/testenv"
)

func filled(l volume.Lattice, value func(at int) float32) *volume.Volume {
	v := &volume.Volume{Lattice: l, Data: make([]float32, l.Len())}
	for at := range v.Data {
		v.Data[at] = value(at)
	}
	return v
}

func TestSumsMatchSciPy(t *testing.T) {
	var want [][2]float64
	err := json.Unmarshal(testenv.Answer(t, "sums.json", 1e-9, `
import json, numpy as np
from scipy import ndimage
values, labels = (np.arange(60) % 7 - 2.0).reshape(3, 4, 5), (np.arange(480) ** 2 // 11 % 4).reshape(6, 8, 10)
fine = np.kron(values, np.ones((2, 2, 2)))
print(json.dumps([[ndimage.sum_labels(fine, labels, k) / 8, (labels == k).sum() / 8] for k in (1, 2, 3)]))`), &want)
	if err != nil {
		t.Fatal(err)
	}
	got, err := Sum(filled(UnitCube([]int{3, 4, 5}), func(at int) float32 { return float32(at%7 - 2) }),
		filled(UnitCube([]int{6, 8, 10}), func(at int) float32 { return float32(at * at / 11 % 4) }))
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %v, error %v", got, err)
	}
	for i, w := range want {
		if g := got[i+1]; math.Abs(g.Sum-w[0])+math.Abs(g.Voxels-w[1]) > 1e-9 {
			t.Errorf("label %d has %v, want %v", i+1, g, w)
		}
	}
}

func TestRegionsThatCoverAMapShareAllOfIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		var want, got Total
		values := filled(UnitCube([]int{1 + random.IntN(9), 1 + random.IntN(9)}), func(int) float32 {
			want = Total{want.Sum + want.Voxels, want.Voxels + 1}
			return float32(want.Voxels - 1)
		})
		totals, err := Sum(values, filled(UnitCube([]int{1 + random.IntN(30), 1 + random.IntN(30)}), func(int) float32 { return float32(1 + random.IntN(5)) }))
		for _, total := range totals {
			got = Total{got.Sum + total.Sum, got.Voxels + total.Voxels}
		}
		if err != nil || math.Abs(got.Sum-want.Sum)+math.Abs(got.Voxels-want.Voxels) > 1e-6 {
			t.Errorf("the regions have %v of %v, error %v", got, want, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	one := func(int) float32 { return 1 }
	far := volume.Upright([3]int{2, 2, 2}, [3]float64{1, 1, 1}, [3]float64{50})
	if _, err := Sum(filled(UnitCube([]int{2, 2, 2}), one), filled(far, one)); !errors.Is(err, ErrOutside) {
		t.Errorf("an atlas elsewhere gave %v", err)
	}
	testenv.WantError(t, CheckLabels([]float32{0, 1, 1.5}), "1.5", "whole numbers")
	labels := []float32{float32(math.NaN()), 2.9999}
	if err := CheckLabels(labels); err != nil || labels[0] != 0 || labels[1] != 3 {
		t.Errorf("got %v, error %v", labels, err)
	}
}
