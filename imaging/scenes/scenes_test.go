package scenes

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/testenv"
)

func picture(t testing.TB, scene int) []byte {
	t.Helper()
	dst := make([]byte, images.Bytes(Set{}))
	if err := (Set{scene}).Read(0, dst); err != nil {
		t.Fatal(err)
	}
	return dst
}

func TestFactorsAndHuesMatchPython(t *testing.T) {
	var want struct {
		Factors [][6]float64
		Hues    [hues][3]float64
	}
	out := testenv.Answer(t, "factors.json", 1e-12, `
import colorsys, itertools, json, numpy as np
hue = np.linspace(0, .9, 10)
grid = list(itertools.product(hue, hue, hue, np.linspace(.75, 1.25, 8), range(4), np.linspace(-30, 30, 15)))
print(json.dumps({"factors": grid[::997], "hues": [colorsys.hsv_to_rgb(h, 1, 255) for h in hue]}))`)
	if err := json.Unmarshal(out, &want); err != nil {
		t.Fatal(err)
	}
	for i, factors := range want.Factors {
		for k, got := range Factors(997 * i) {
			if math.Abs(got-factors[k]) > 1e-12 {
				t.Fatalf("scene %d: %s = %v, want %v", 997*i, FactorNames[k], got, factors[k])
			}
		}
	}
	for hue, rgb := range want.Hues {
		for c, level := range rgb {
			if got := uint8(hueShades[hue][255] >> (8 * c)); math.Abs(float64(got)-level) > 0.5 {
				t.Errorf("hue %d, channel %d = %d, want %v", hue, c, got, level)
			}
		}
	}
}

// The digest pins the pictures on every platform. Stored networks were trained
// on them, so a change here needs a new version of the render_shapes stage.
func TestGeometriesAreDistinctAndPinned(t *testing.T) {
	all, seen := sha256.New(), map[string]int{}
	for geometry := range geometries {
		p := picture(t, 147*geometries+geometry)
		if other, ok := seen[string(p)]; ok {
			t.Errorf("geometries %d and %d look the same", other, geometry)
		}
		seen[string(p)] = geometry
		all.Write(p)
		for _, m := range traced[geometry].picture {
			if sum := int(m[floor]) + int(m[wall]) + int(m[object]) + int(m[sky]); sum > 255 || sum < 100 {
				t.Fatalf("geometry %d has a pixel of brightness %d", geometry, sum)
			}
		}
	}
	const want = "1233f33dfad710b7"
	if got := fmt.Sprintf("%x", all.Sum(nil)[:8]); got != want {
		t.Errorf("digest = %s, want %s", got, want)
	}
}

func TestEachHueColoursItsOwnPart(t *testing.T) {
	probes := []struct{ step, row, column int }{
		{100 * geometries, 62, 60}, // floor
		{10 * geometries, 20, 2},   // wall
		{geometries, 38, 32},       // object
	}
	for geometry := 0; geometry < geometries; geometry += 7 {
		before := picture(t, geometry)
		for i, factor := range probes {
			after := picture(t, geometry+5*factor.step)
			for j, probe := range probes {
				at := 3 * (probe.row*Side + probe.column)
				if changed := !slices.Equal(before[at:at+3], after[at:at+3]); changed != (i == j) {
					t.Fatalf("geometry %d: %s changed the pixel of %s: %v", geometry, FactorNames[i], FactorNames[j], changed)
				}
			}
		}
	}
}

func TestSampleIsNestedAndSeeded(t *testing.T) {
	small, large := Sample(100, 1), Sample(5000, 1)
	if len(slices.Compact(slices.Clone(large))) != 5000 || !slices.IsSorted(large) {
		t.Error("the sample is not 5000 rising scenes")
	}
	for _, scene := range small {
		if !slices.Contains(large, scene) {
			t.Fatalf("scene %d is only in the smaller sample", scene)
		}
	}
	if slices.Equal(small, Sample(100, 2)) {
		t.Error("two seeds gave one sample")
	}
}

func BenchmarkRead(b *testing.B) {
	set, dst := Set(Sample(Total, 0)), make([]byte, Side*Side*3)
	for row := 0; b.Loop(); row = (row + 7919) % Total {
		if err := set.Read(row, dst); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkTraceAll(b *testing.B) {
	for b.Loop() {
		for geometry := range geometries {
			newView(geometry).render()
		}
	}
}
