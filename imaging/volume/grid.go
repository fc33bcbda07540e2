package volume

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// MaxGridVoxels limits a grid: 512³.
const MaxGridVoxels = 1 << 27

// Planes names the slice across each world axis.
var Planes = [3]string{"sagittal", "coronal", "axial"}

// A Grid is the voxels that every scan of a cohort is resampled onto, along R, A and S.
type Grid struct {
	Shape [3]int     `json:"shape"`
	Voxel [3]float64 `json:"voxel"` // mm
	// Slice is one of [Planes] when the images are 2D. Shape is then 1 across it.
	Slice string `json:"slice,omitempty"`
	// Space is the lattice that the cohort's scans share. It is nil when they share none.
	Space *Lattice `json:"space,omitempty"`
	// Center is the world position of the grid's middle.
	Center [3]float64 `json:"center"`
	// Trusted places every scan by its world coordinates, whatever its lattice.
	Trusted bool `json:"trusted,omitempty"`
}

// GridOptions are the user's settings for a grid. All may be left zero.
type GridOptions struct {
	// Shape has three axes, or two for a slice. By default it covers the field of
	// view in voxels of the given size, or else is 64 along each axis.
	Shape []int
	// Voxel is one size in mm, or one for each of R, A and S. By default it is
	// such that the grid covers the field of view.
	Voxel []float64
	// Slice is one of [Planes]. By default a 2D image of a volume is axial.
	Slice string
	// Space is "common" or "centered". Otherwise the scans' headers decide.
	Space string
}

// FitGrid chooses the grid for a cohort from its lattices alone, never from voxel values.
func FitGrid(scans []Lattice, o GridOptions) (g Grid, err error) {
	if g.Slice, err = slicePlane(scans, o); err != nil {
		return g, err
	}
	canonical := make([]Lattice, len(scans))
	for i, scan := range scans {
		canonical[i] = scan.Flattened().Canonical()
	}
	if o.Space != "centered" {
		g.Space, g.Trusted = commonest(canonical), o.Space == "common"
		canonical = g.keepSpace(canonical)
	}
	var extent [3]float64
	if g.Space != nil {
		g.Center, extent = g.commonBox(canonical)
	} else {
		extent = FieldOfView(canonical)
	}
	g.size(extent, o)
	if scans[0].thinAxis() >= 0 && g.Slice != "" {
		g.Voxel[g.thinAxis()] = 1
	}
	if voxels := float64(g.Shape[0]) * float64(g.Shape[1]) * float64(g.Shape[2]); voxels > MaxGridVoxels {
		return g, fmt.Errorf("a grid of %d×%d×%d is over the limit of 512³ voxels; give a smaller shape or a larger voxel", g.Shape[0], g.Shape[1], g.Shape[2])
	}
	return g, nil
}

func slicePlane(scans []Lattice, o GridOptions) (string, error) {
	thin := scans[0].thinAxis()
	for _, scan := range scans {
		if scan.thinAxis() != thin {
			return "", errors.New("the scans mix volumes with single slices, or slices in different planes; keep one kind")
		}
	}
	switch {
	case thin >= 0 && o.Slice != "" && o.Slice != Planes[thin]:
		return "", fmt.Errorf("the scans are %s slices, so they have no %s one; leave slice out", Planes[thin], o.Slice)
	case thin >= 0 && len(o.Shape) == 3 && o.Slice == "" && o.Shape[thin] != 1:
		return "", fmt.Errorf("the scans are 2D %s slices; give a shape of two numbers", Planes[thin])
	case thin >= 0 && len(o.Shape) != 3:
		return Planes[thin], nil
	case o.Slice == "" && len(o.Shape) == 2:
		return Planes[2], nil
	}
	return o.Slice, nil
}

func (g *Grid) thinAxis() int { return slices.Index(Planes[:], g.Slice) }

// Lattice is that of a row-major image on the grid.
func (g *Grid) Lattice() Lattice { return Upright(g.Shape, g.Voxel, g.Center).Transposed() }

// ImageShape is the spatial shape of an image on the grid: Shape, less the axis across a slice.
func (g *Grid) ImageShape() []int {
	shape := slices.Clone(g.Shape[:])
	if thin := g.thinAxis(); thin >= 0 {
		return slices.Delete(shape, thin, thin+1)
	}
	return shape
}

// commonest is the lattice that most scans have, to six digits, whatever their order.
func commonest(scans []Lattice) *Lattice {
	counts := map[Lattice]int{}
	for _, l := range scans {
		for r := range l.Affine {
			for c := range l.Affine[r] {
				l.Affine[r][c] = tidy(l.Affine[r][c])
			}
		}
		counts[l]++
	}
	var best Lattice
	for l, n := range counts {
		if n > counts[best] || n == counts[best] && fmt.Sprint(l) < fmt.Sprint(best) {
			best = l
		}
	}
	return &best
}

// tidy rounds away the noise of a header's single precision, and the sign of a zero.
func tidy(mm float64) float64 {
	if math.Abs(mm) < 1e-6 {
		return 0
	}
	unit := math.Pow(10, 5-math.Floor(math.Log10(math.Abs(mm))))
	return math.Round(mm*unit) / unit
}

// keepSpace returns the scans in the common space if they are nine in ten. Otherwise it gives that space up.
func (g *Grid) keepSpace(scans []Lattice) []Lattice {
	inside := slices.DeleteFunc(slices.Clone(scans), func(l Lattice) bool { return !g.Shares(l) })
	if 10*len(inside) >= 9*len(scans) {
		return inside
	}
	g.Space = nil
	return scans
}

// Shares reports whether a scan is in the cohort's common space: it covers the
// same box, or both name a template and cover about the same place.
func (g *Grid) Shares(scan Lattice) bool {
	if g.Space == nil {
		return false
	}
	scan = scan.Flattened().Canonical()
	a, b := scan.Center(), g.Space.Center()
	return g.Trusted || sameBox(scan, *g.Space) || scan.Template && g.Space.Template && floats.Distance(a[:], b[:], 2) < 30
}

// SameBox reports whether two lattices cover the same box, to half a voxel.
func SameBox(a, b Lattice) bool { return sameBox(a.Canonical(), b.Canonical()) }

// sameBox is [SameBox] for canonical lattices.
func sameBox(a, b Lattice) bool {
	mmA, mmB, cornersB := a.Spacing(), b.Spacing(), b.corners()
	for c, corner := range a.corners() {
		for i := range corner {
			if math.Abs(corner[i]-cornersB[c][i]) > 0.51*max(mmA[i], mmB[i]) {
				return false
			}
		}
	}
	return true
}

// commonBox is the upright box around the scans of the common space. It leaves out
// those whose field of view is among the largest, as one with a wrong voxel size is.
func (g *Grid) commonBox(scans []Lattice) (center, extent [3]float64) {
	corners, usual := g.Space.corners(), FieldOfView(scans)
	points := corners[:]
	for _, scan := range scans {
		const rounding = 1.01
		if mm := scan.extent(); !sameBox(scan, *g.Space) && max(mm[0]/usual[0], mm[1]/usual[1], mm[2]/usual[2]) < rounding {
			corners := scan.corners()
			points = append(points, corners[:]...)
		}
	}
	for i := range center {
		low, high := math.Inf(1), math.Inf(-1)
		for _, p := range points {
			low, high = min(low, p[i]), max(high, p[i])
		}
		center[i], extent[i] = (low+high)/2, high-low
	}
	return center, extent
}

// FieldOfView is a cohort's field of view along R, A and S, in mm: the largest that is
// left without the top tenth of five or more scans, and without any over 1.5 times
// the median. So a few odd scans do not coarsen the cohort.
func FieldOfView(scans []Lattice) (extent [3]float64) {
	var lengths [3][]float64
	for _, scan := range scans {
		for i, mm := range scan.FieldOfView() {
			lengths[i] = append(lengths[i], mm)
		}
	}
	for i, lengths := range lengths {
		slices.Sort(lengths)
		end, _ := slices.BinarySearch(lengths, 1.501*lengths[len(lengths)/2])
		if n := len(lengths); n >= 5 {
			end = min(end, n-max(n/10, 1))
		}
		// Three digits, so that one more scan of the same protocol leaves the grid as it is.
		unit := math.Pow(10, 2-math.Floor(math.Log10(lengths[end-1])))
		extent[i] = math.Round(lengths[end-1]*unit) / unit
	}
	return extent
}

// size sets the shape and the voxel, from whichever of them the options give.
func (g *Grid) size(extent [3]float64, o GridOptions) {
	thin := g.thinAxis()
	shape := o.Shape
	switch {
	case len(shape) == 2:
		shape = slices.Insert(slices.Clone(shape), thin, 1)
	case shape == nil && o.Voxel == nil:
		shape = []int{64, 64, 64}
	}
	var coarsest float64
	for i := range g.Shape {
		if o.Voxel != nil {
			g.Voxel[i] = o.Voxel[i%len(o.Voxel)]
		} else {
			g.Voxel[i] = extent[i] / float64(shape[i])
		}
		if shape != nil {
			g.Shape[i] = shape[i]
		} else {
			g.Shape[i] = int(min(max(math.Ceil(extent[i]/g.Voxel[i]-1e-3), 1), MaxGridVoxels+1))
		}
		if i != thin {
			coarsest = max(coarsest, g.Voxel[i])
		}
	}
	for i := range g.Shape {
		// Centred heads get cubic voxels, which leaves them room along the shorter axes.
		if o.Voxel == nil && (g.Space == nil || i == thin) {
			g.Voxel[i] = coarsest
		}
	}
	if thin >= 0 {
		g.Shape[thin] = 1
	}
}

// Check refuses a grid that no cohort gives, as an edited file may hold.
func (g Grid) Check() error {
	sound := g.Space == nil || slices.Min(g.Space.Shape[:]) > 0 && g.Space.Check() == nil
	for i, mm := range g.Voxel {
		sound = sound && g.Shape[i] > 0 && mm > 1e-6 && mm < 1e6 && math.Abs(g.Center[i]) < 1e9
	}
	if !sound || g.Slice != "" && !slices.Contains(Planes[:], g.Slice) {
		return errors.New("its grid has no valid shape, voxel size or place")
	}
	return nil
}
