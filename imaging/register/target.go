package register

import (
	"math"
	"math/bits"
	"sync"

	"github.com/dcid/dcid/imaging/volume"
)

// flat is the standard deviation, as a share of an image's contrast, below which
// a block shows little but noise. Its square is added to each block's variance.
const flat = 0.03

// A Target is an image that scans are registered to. It is safe for concurrent use.
type Target struct {
	*Scan
	// whole tiles each level. inner covers only the inside of the object.
	whole, inner [len(levelSteps)]func() *tiling
	patches      func() []patch
	// closer is the target at half the step, or nil, and sparse covers a part of its inside.
	closer *Target
	sparse func() *tiling
}

// A tiling is the blocks of one level of the target.
type tiling struct {
	level int
	// inner leaves out the blocks that hold background in either image. The outline
	// misleads where one image is skull-stripped, or shows the scalp in another contrast.
	inner bool
	// detrended ignores each block's linear trend. That narrows the range from which
	// a pose is found, and removes what shading and any two edges have in common.
	detrended bool
	blocks    []block
}

// A block is a small cube of the target that shows some structure.
type block struct {
	first [3]float64 // the index of its first voxel
	// place is its middle, from the core's centre and in the core's widths, then 1.
	place  [4]float64
	weight float64
	// voxels has each voxel's value, centred and scaled to a sum of squares of 1, then the
	// gradient of that in world coordinates, less its projection on the values and on a constant.
	voxels [blockVoxels][4]float32
	// tensor is the sum of the gradients' outer products.
	tensor [3][3]float64
}

// NewTarget prepares a scan for others to be registered to.
func NewTarget(s *Scan) *Target {
	t := &Target{Scan: s}
	for level := range levelSteps {
		t.whole[level] = sync.OnceValue(func() *tiling { return t.cut(tiling{level: level, detrended: level == fine}, side) })
		stride := side
		if level < fine {
			stride /= 2 // or there would be too few
		}
		t.inner[level] = sync.OnceValue(func() *tiling { return t.cut(tiling{level: level, inner: true, detrended: level == fine}, stride) })
	}
	t.patches = sync.OnceValue(t.cutPatches)
	if s.detail != nil {
		t.closer = NewTarget(s.detail)
		t.sparse = sync.OnceValue(func() *tiling { return t.closer.cut(tiling{level: fine, inner: true, detrended: true}, side*3/2) })
	}
	return t
}

// Anchor is the middle of the target's core.
func (t *Target) Anchor() [3]float64 { return t.core().center }

// cut fills a tiling with the blocks, a stride apart, that are not flat.
func (t *Target) cut(tiles tiling, stride int) *tiling {
	v, c := t.level(tiles.level), t.core()
	toIndex := v.Affine.Inverse()
	for _, first := range blockStarts(v.Shape, stride) {
		middle := middleOf(v, first)
		b := block{first: first, weight: c.share(middle), place: [4]float64{3: 1}}
		if b.weight == 0 {
			continue
		}
		var columns [4][blockVoxels]float32
		for i := range blockVoxels {
			value, slope := valueAndSlope(v, voxelOf(first, i))
			columns[0][i] = value
			for axis := range 3 {
				columns[1+axis][i] = float32(slope[0]*toIndex[0][axis] + slope[1]*toIndex[1][axis] + slope[2]*toIndex[2][axis])
			}
		}
		if tiles.inner {
			b.weight *= t.innerWeight(&columns[0])
		}
		for axis := range 3 {
			b.place[axis] = (middle[axis] - c.center[axis]) / c.width
		}
		if b.weight > 0 && b.fill(&columns, tiles.detrended, t.floor(tiles.detrended)) {
			tiles.blocks = append(tiles.blocks, b)
		}
	}
	return &tiles
}

// fill takes the values and their three gradients. It reports false if they are flat.
func (b *block) fill(columns *[4][blockVoxels]float32, detrended bool, floor float64) bool {
	values := &columns[0]
	squares := removeTrend(values, detrended)
	if squares <= floor {
		return false
	}
	b.weight *= squares / (squares + floor)
	for axis := range 3 {
		gradient := &columns[1+axis]
		removeTrend(gradient, detrended)
		share := float32(dot(gradient, values) / squares)
		for i, x := range values {
			gradient[i] -= share * x
		}
	}
	for k := range columns {
		for i, x := range columns[k] {
			b.voxels[i][k] = x / float32(math.Sqrt(squares))
		}
	}
	for k := range 9 {
		b.tensor[k/3][k%3] = dot(&columns[1+k/3], &columns[1+k%3]) / squares
	}
	return true
}

// innerWeight is 1 for a block that is all object, and falls to 0 where an eighth of it is background.
func (s *Scan) innerWeight(values *[blockVoxels]float32) float64 {
	return max(0, 1-8*float64(bits.OnesCount64(s.within(values, foreground)))/blockVoxels)
}

// within has a bit for each value that is no further from the background than a share of the contrast.
func (s *Scan) within(values *[blockVoxels]float32, share float64) (near uint64) {
	low, high := float32(s.Background-share*s.Contrast), float32(s.Background+share*s.Contrast)
	for i, x := range values {
		if x >= low && x <= high {
			near |= 1 << i
		}
	}
	return near
}

// floor is the sum of squares of a block that is just flat.
func (s *Scan) floor(detrended bool) float64 {
	sd := flat * s.Contrast
	if detrended {
		sd /= 2
	}
	return blockVoxels * sd * sd
}

func middleOf(v *volume.Volume, first [3]float64) [3]float64 {
	const half = (side - 1) / 2.0
	return v.Affine.Apply([3]float64{first[0] + half, first[1] + half, first[2] + half})
}

// valueAndSlope gives a voxel and its central differences along each index. The volume's outer voxels repeat beyond it.
func valueAndSlope(v *volume.Volume, index [3]int) (value float32, slope [3]float64) {
	stride, at := [3]int{1, v.Shape[0], v.Shape[0] * v.Shape[1]}, 0
	for axis, n := range v.Shape {
		index[axis] = min(index[axis], n-1)
		at += index[axis] * stride[axis]
	}
	for axis, n := range v.Shape {
		back, ahead := min(index[axis], 1), min(n-1-index[axis], 1)
		slope[axis] = float64(v.Data[at+ahead*stride[axis]]-v.Data[at-back*stride[axis]]) / float64(max(back+ahead, 1))
	}
	return v.Data[at], slope
}

// trends are the orthonormal constant and linear functions on a block.
var trends = func() (trends [blockVoxels][4]float32) {
	norm := math.Sqrt(blockVoxels * (side*side - 1) / 12.0)
	for i := range trends {
		trends[i][0] = float32(1 / math.Sqrt(blockVoxels))
		for axis, index := range voxelOf([3]float64{}, i) {
			trends[i][1+axis] = float32((float64(index) - (side-1)/2.0) / norm)
		}
	}
	return trends
}()

// removeTrend takes the mean out of the values, and the linear trend if asked.
// It returns the sum of squares that is left.
func removeTrend(values *[blockVoxels]float32, linear bool) float64 {
	p, _ := products(values, &trends)
	if !linear {
		clear(p[1:])
	}
	origin := values[0]
	for i := range values {
		t := &trends[i]
		values[i] = values[i] - origin - (p[0]*t[0] + p[1]*t[1] + p[2]*t[2] + p[3]*t[3])
	}
	return dot(values, values)
}

// products gives the inner products of the values with four columns, and with
// themselves. The first value is taken from all, which avoids cancellation.
func products(values *[blockVoxels]float32, columns *[blockVoxels][4]float32) (products [4]float32, squares float32) {
	var a, b, c, d float32
	origin := values[0]
	for i, x := range values {
		x -= origin
		v := &columns[i]
		a, b, c, d, squares = a+x*v[0], b+x*v[1], c+x*v[2], d+x*v[3], squares+x*x
	}
	return [4]float32{a, b, c, d}, squares
}

func dot(a, b *[blockVoxels]float32) float64 {
	var sum float32
	for i, x := range a {
		sum += x * b[i]
	}
	return float64(sum)
}
