package volume

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
	"github.com/dcid/dcid/internal/testenv"
)

func cube(n int, mm float64, center ...float64) Lattice {
	var c [3]float64
	copy(c[:], center)
	return Upright([3]int{n, n, n}, [3]float64{mm, mm, mm}, c)
}

// turned rotates a lattice about the world's first axis.
func turned(l Lattice, degrees float64) Lattice {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	for c := range 4 {
		y, z := l.Affine[1][c], l.Affine[2][c]
		l.Affine[1][c], l.Affine[2][c] = cos*y-sin*z, sin*y+cos*z
	}
	return l
}

// paint samples a function of world position.
func paint(l Lattice, f func(x, y, z float64) float64) *Volume {
	v := &Volume{l, make([]float32, l.Len())}
	v.fill(l.Affine, func(x, y, z float64) float32 { return float32(f(x, y, z)) })
	return v
}

func ball(radius, cx, cy, cz float64) func(x, y, z float64) float64 {
	return func(x, y, z float64) float64 {
		return min(max(radius-math.Hypot(math.Hypot(x-cx, y-cy), z-cz)+0.5, 0), 1)
	}
}

func noise(l Lattice, seed uint64) *Volume {
	random := rand.New(rand.NewPCG(seed, 0))
	return paint(l, func(_, _, _ float64) float64 { return float64(random.IntN(50)) })
}

func wide(values []float32) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = float64(v)
	}
	return out
}

func mean(values []float32) float64 { return floats.Sum(wide(values)) / float64(len(values)) }

func gap(a, b []float32) float64 { return floats.Distance(wide(a), wide(b), math.Inf(1)) }

// prepare runs a cohort through one preprocessing.
func prepare(t *testing.T, o GridOptions, p Preprocessing, mask *Volume, scans ...*Volume) (Grid, [][]float32) {
	t.Helper()
	var lattices []Lattice
	for _, scan := range scans {
		lattices = append(lattices, scan.Lattice)
	}
	var err error
	if p.Grid, err = FitGrid(lattices, o); err != nil {
		t.Fatal(err)
	}
	var out [][]float32
	for _, scan := range scans {
		image, err := p.Apply(&Volume{scan.Lattice, slices.Clone(scan.Data)}, mask)
		if err != nil {
			t.Fatal(err)
		}
		out = append(out, image.Values)
	}
	return p.Grid, out
}

var raw = Preprocessing{Normalize: None}

func TestResampleKeepsConstantsAndTheMean(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var from, to [3]int
		for i := range from {
			from[i] = rapid.IntRange(1, 24).Draw(t, "from")
			to[i] = rapid.IntRange(1, from[i]).Draw(t, "to")
		}
		l := Upright(from, [3]float64{1, -2, 0.7}, [3]float64{5, 6, 7})
		src := noise(l, 1)
		if got, want := mean(Resample(src, l.Rescaled(to)).Data), mean(src.Data); math.Abs(got-want) > 1e-4 {
			t.Fatalf("mean %v, want %v", got, want)
		}
		if !slices.Equal(Resample(src, l).Data, src.Data) {
			t.Fatal("resampling onto the same lattice changed the values")
		}
		flat := Resample(paint(l, func(_, _, _ float64) float64 { return 3 }), l.Rescaled(to).Transposed())
		if slices.Max(flat.Data)-slices.Min(flat.Data) > 1e-5 {
			t.Fatalf("a constant became %v", flat.Data)
		}
	})
}

func TestSlabsJoinUp(t *testing.T) {
	ramp := func(_, _, z float64) float64 { return z }
	onto := Upright([3]int{2, 2, 12}, [3]float64{9, 9, 3}, [3]float64{})
	for _, mm := range []float64{1, -1} {
		src := paint(Upright([3]int{300, 300, 42}, [3]float64{1, 1, mm}, [3]float64{}), ramp)
		if d := gap(Resample(src, onto).Data, paint(onto, ramp).Data); d > 1e-4 {
			t.Errorf("a ramp over several slabs is off by %v", d)
		}
	}
}

func TestNoShiftAndNoAliasing(t *testing.T) {
	ramp := func(x, y, z float64) float64 { return x + 2*y - 3*z }
	for _, degrees := range []float64{0, 0.5, 17, 35} {
		for _, mm := range []float64{0.6, 1.9, 2, 2.27, 3, 4} {
			l, onto := turned(cube(60, 1, 1, 2, 3), degrees), cube(6, mm, 0.3, 0, 0)
			if d := gap(Resample(paint(l, ramp), onto).Data, paint(onto, ramp).Data); d > 0.3 {
				t.Errorf("%v°, %v mm: a ramp is off by %v, over a twentieth of a voxel", degrees, mm, d)
			}
			stripes := &Volume{l, make([]float32, l.Len())}
			for i := range stripes.Data {
				stripes.Data[i] = float32(i/60%2*2 - 1)
			}
			if left := floats.Norm(wide(Resample(stripes, onto).Data), math.Inf(1)); mm > 1 && left > 0.12 {
				t.Errorf("%v°, %v mm: stripes of one voxel leave %v", degrees, mm, left)
			}
		}
	}
}

func TestAgreesWithPillowAndSciPy(t *testing.T) {
	l := Upright([3]int{12, 18, 1}, [3]float64{1, 1, 1}, [3]float64{})
	picture, solid, oblique := noise(l, 2), noise(cube(12, 2), 3), turned(cube(5, 1, 1, 0, 0), 20)
	input, _ := json.Marshal([]any{picture.Data, solid.Data, solid.indexOf(oblique)})
	var want [2][]float32
	out := testenv.Answer(t, "resampled.json", 1e-5, `
import json, sys, numpy as np
from PIL import Image
from scipy import ndimage
picture, solid, index = (np.array(a, "f4") for a in json.loads(sys.argv[1]))
padded = np.pad(picture.reshape(18, 12), ((3, 3), (2, 2)), "symmetric")
small = np.array(Image.fromarray(padded).resize((8, 8), Image.BILINEAR))[1:-1, 1:-1]
turned = ndimage.affine_transform(solid.reshape(12, 12, 12).T, index, output_shape=(5, 5, 5), order=1).T
print(json.dumps([small.ravel().tolist(), turned.ravel().tolist()]))`, string(input))
	if err := json.Unmarshal(out, &want); err != nil {
		t.Fatal(err)
	}
	if d := gap(Resample(picture, l.Rescaled([3]int{6, 6, 1})).Data, want[0]); d > 1e-4 {
		t.Errorf("shrinking by whole factors differs from Pillow by %v", d)
	}
	if d := gap(Resample(solid, oblique).Data, want[1]); d > 1e-3 {
		t.Errorf("oblique interpolation differs from SciPy by %v", d)
	}
}

// reordered stores the same voxels in each of the 48 orders of the axes.
func reordered(v *Volume) (all []*Volume) {
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		for flips := range 8 {
			l := v.Lattice
			for i, from := range order {
				l.Shape[i] = v.Shape[from]
				for r := range l.Affine {
					l.Affine[r][i] = v.Affine[r][from]
					if flips>>i&1 == 1 {
						l.Affine[r][3] += l.Affine[r][i] * float64(l.Shape[i]-1)
						l.Affine[r][i] *= -1
					}
				}
			}
			all = append(all, Nearest(v, l))
		}
	}
	return all
}

func TestAllAxisOrdersGiveOneResult(t *testing.T) {
	for _, degrees := range []float64{0, 20} {
		scans := reordered(noise(turned(Upright([3]int{12, 16, 20}, [3]float64{2, 1.5, 1}, [3]float64{9, -4, 2}), degrees), 4))
		for _, space := range []string{"auto", "centered"} {
			for _, labels := range []bool{false, true} {
				o := GridOptions{Shape: []int{6, 8, 5}, Space: space}
				grid, out := prepare(t, o, Preprocessing{Labels: labels, Normalize: None}, nil, scans...)
				if (grid.Space != nil) != (space == "auto") {
					t.Errorf("space %s gave %+v", space, grid)
				}
				for i := range out {
					if d := gap(out[i], out[0]); d > 1e-3 {
						t.Fatalf("%v°, %s, labels %v: order %d differs by %v", degrees, space, labels, i, d)
					}
				}
				if labels && slices.ContainsFunc(out[0], func(v float32) bool { return v != float32(int(v)) }) {
					t.Error("new labels were made")
				}
			}
		}
	}
}

func TestImagesAreRowMajorRAS(t *testing.T) {
	scan := paint(Upright([3]int{2, 3, 4}, [3]float64{-1, 1, 1}, [3]float64{0.5, 1, 1.5}), func(x, y, z float64) float64 { return 100*x + 10*y + z })
	_, out := prepare(t, GridOptions{Voxel: []float64{1}}, raw, nil, scan)
	if got := out[0][(1*3+2)*4+3]; got != 123 || out[0][1] != 1 {
		t.Errorf("values = %v", out[0])
	}
}

func TestUnregisteredScansAreCenteredAtOneScale(t *testing.T) {
	grid, out := prepare(t, GridOptions{Shape: []int{20, 20, 20}}, raw, nil,
		paint(cube(60, 1), ball(15, 8, -5, 0)),
		paint(cube(40, 2, 100, 0, 0), ball(15, 90, 10, 12)),
		paint(turned(cube(50, 1.5), 25), ball(15, 0, 7, 7)),
		paint(cube(50, 1), ball(20, 0, 0, 0)))
	if grid.Space != nil || grid.Voxel != [3]float64{4, 4, 4} {
		t.Errorf("grid = %+v", grid)
	}
	for i, radius := range []float64{15, 15, 15, 20} {
		if got, want := mean(out[i])*80*80*80, 4*math.Pi*radius*radius*radius/3; math.Abs(got/want-1) > 0.02 {
			t.Errorf("ball %d has a volume of %v, want %v", i, got, want)
		}
		if d := gap(out[i], out[0]); radius == 15 && d > 0.12 {
			t.Errorf("ball %d differs from the first by %v", i, d)
		}
	}
}

func TestTheTopOfAHeadIsHeld(t *testing.T) {
	head := ball(6, 0, 0, 22)
	scan := paint(cube(60, 1), func(x, y, z float64) float64 {
		if z < -10 {
			return 1 // shoulders
		}
		return head(x, y, z)
	})
	_, out := prepare(t, GridOptions{Shape: []int{20, 20, 20}, Space: "centered"}, raw, nil, scan)
	var upper float64
	for i, v := range out[0] {
		if i%20 >= 12 {
			upper += 27 * float64(v)
		}
	}
	if want := 4 * math.Pi * 216 / 3; math.Abs(upper/want-1) > 0.03 {
		t.Errorf("the grid holds %v mm³ of a head of %v", upper, want)
	}
}

func TestWhichCohortsKeepTheirSpace(t *testing.T) {
	template := func(l Lattice) Lattice { l.Template = true; return l }
	same := slices.Repeat([]Lattice{cube(20, 2)}, 9)
	for name, c := range map[string]struct {
		scans  []Lattice
		space  string
		common bool
		voxel  float64
	}{
		"two resolutions":   {[]Lattice{cube(20, 2), cube(40, 1, 0.5)}, "", true, 4},
		"one stray in ten":  {append(same[:9:9], cube(99, 2, 50)), "", true, 4},
		"one stray in five": {append(same[:4:4], cube(99, 2, 50)), "", false, 4},
		"other origins":     {[]Lattice{cube(20, 2), cube(20, 2, 10)}, "", false, 4},
		"a template":        {[]Lattice{template(cube(20, 2)), template(cube(20, 2, 10))}, "", true, 5},
		"a false template":  {[]Lattice{template(cube(20, 2)), template(cube(20, 2, 90))}, "", false, 4},
		"on trust":          {[]Lattice{cube(20, 2), cube(20, 2, 10)}, "common", true, 5},
	} {
		grid, err := FitGrid(c.scans, GridOptions{Shape: []int{10, 10, 10}, Space: c.space})
		if err != nil || (grid.Space != nil) != c.common || grid.Voxel[0] != c.voxel {
			t.Errorf("%s: grid %+v, error %v", name, grid, err)
		}
	}
}

func TestNormalizationCopesWithBrightnessAndNaN(t *testing.T) {
	dim := noise(cube(12, 1), 5)
	dim.Data[7], dim.Data[900] = 0, 0
	bright := &Volume{dim.Lattice, make([]float32, dim.Len())}
	for i, v := range dim.Data {
		bright.Data[i] = 3 * v
	}
	bright.Data[7], bright.Data[900] = float32(math.NaN()), float32(math.Inf(-1))
	constant := paint(dim.Lattice, func(_, _, _ float64) float64 { return 0.7 })
	for _, n := range []Normalization{ZScore, MinMax} {
		_, out := prepare(t, GridOptions{Shape: []int{5, 5, 5}}, Preprocessing{Normalize: n}, nil, dim, bright, constant)
		got := []float64{mean(out[0]), floats.Norm(wide(out[0]), 2) / math.Sqrt(125)}
		if n == MinMax {
			got = []float64{float64(slices.Min(out[0])), float64(slices.Max(out[0]))}
		}
		if !floats.EqualApprox(got, []float64{0, 1}, 1e-6) || !(gap(out[0], out[1]) < 1e-5) || floats.Norm(wide(out[2]), 1) != 0 {
			t.Errorf("%s: statistics %v, gap %v, a constant became %v", n, got, gap(out[0], out[1]), out[2][:3])
		}
	}
}

func TestMaskHidesTheOutside(t *testing.T) {
	mask := paint(cube(15, 2), ball(9, 0, 0, 0))
	plain, marked := noise(cube(30, 1), 6), noise(cube(30, 1), 6)
	for i, v := range paint(plain.Lattice, ball(12, 0, 0, 0)).Data {
		marked.Data[i] += 1e4 * float32(1-math.Ceil(float64(v)))
	}
	o, p := GridOptions{Shape: []int{10, 10, 10}}, Preprocessing{Normalize: ZScore}
	grid, out := prepare(t, o, p, mask, plain, marked)
	if !slices.Equal(out[0], out[1]) || out[0][0] != 0 || slices.Max(out[0]) < 1 {
		t.Errorf("the outside changed the result by %v, and a corner is %v", gap(out[0], out[1]), out[0][0])
	}
	p.Grid, mask.Lattice = grid, cube(15, 2, 500)
	if _, err := p.Apply(plain, mask); err == nil {
		t.Error("a mask from another space was accepted")
	}
}

func TestSlices(t *testing.T) {
	code := func(x, y, z float64) float64 { return 100*x + 10*y + z }
	solid := paint(cube(5, 1, 2, 2, 2), code)
	for plane, want := range map[string]float32{"": 132, "axial": 132, "coronal": 123, "sagittal": 213} {
		grid, out := prepare(t, GridOptions{Shape: []int{5, 5}, Slice: plane}, raw, nil, solid)
		if !slices.Equal(grid.ImageShape(), []int{5, 5}) || out[0][1*5+3] != want {
			t.Errorf("%q slice = %v", plane, out[0])
		}
	}

	// Single slices are kept whole, however thick, tilted or far apart.
	flat := paint(Upright([3]int{4, 6, 1}, [3]float64{1, 1, 5}, [3]float64{1.5, 2.5, 0}), code)
	moved := &Volume{turned(Upright(flat.Shape, flat.Spacing(), [3]float64{40, 9, 70}), 10), flat.Data}
	for _, scan := range []*Volume{flat, moved} {
		if _, out := prepare(t, GridOptions{Shape: []int{4, 6}}, raw, nil, scan); math.Abs(float64(out[0][3*6+5])-350) > 0.05 {
			t.Errorf("2D image = %v", out[0])
		}
	}
	for want, scans := range map[string][]Lattice{"mix": {flat.Lattice, solid.Lattice}, "two numbers": {flat.Lattice}} {
		if _, err := FitGrid(scans, GridOptions{Shape: []int{4, 4, 4}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func ExamplePreprocessing() {
	// Two scans of one ball, at different resolutions and places.
	scans := []*Volume{paint(cube(40, 1), ball(10, 5, 0, 0)), paint(cube(20, 2, 90, 0, 0), ball(10, 85, 0, 0))}
	grid, err := FitGrid([]Lattice{scans[0].Lattice, scans[1].Lattice}, GridOptions{Shape: []int{10, 10, 10}})
	fmt.Println(grid.Voxel, err)

	p := Preprocessing{Grid: grid, Normalize: MinMax}
	for _, scan := range scans {
		image, err := p.Apply(scan, nil)
		fmt.Printf("%.1f %v\n", image.Values[555], err)
	}
	// Output:
	// [4 4 4] <nil>
	// 1.0 <nil>
	// 1.0 <nil>
}

func BenchmarkApply(b *testing.B) {
	for _, degrees := range []float64{0, 10} {
		scan := noise(turned(Upright([3]int{182, 218, 182}, [3]float64{-1, 1, 1}, [3]float64{}), degrees), 1)
		for _, space := range []string{"common", "centered"} {
			grid, _ := FitGrid([]Lattice{scan.Lattice}, GridOptions{Shape: []int{96, 96, 96}, Space: space})
			b.Run(fmt.Sprint(degrees, "°/", space), func(b *testing.B) {
				for b.Loop() {
					if _, err := (&Preprocessing{Grid: grid, Normalize: ZScore}).Apply(scan, nil); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestVectorAndPortableMixesAgree(t *testing.T) {
	for n := 1; n < 80; n++ {
		weights := []float32{0.1, 0.7, 0.2, 0.3}[:n%5]
		rows, got, want := noise(cube(8, 1), uint64(n)).Data, make([]float32, n+1), make([]float32, n+1)
		tap{1, weights}.mix(got[:n], rows)
		if mixPortable(want[:n], rows[n:], weights); !slices.Equal(got, want) {
			t.Fatalf("%d columns: %v, want %v", n, got, want)
		}
	}
}
