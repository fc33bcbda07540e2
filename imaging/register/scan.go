// Package register aligns scans rigidly or affinely, and averages them into a template.
//
// Similarity is the squared correlation within small blocks, as in block matching.
// It asks only that the two images be linearly related
// locally, so it holds under shading, between contrasts, and where one image lacks
// a part. It is maximised from coarse to fine by inverse compositional Gauss–Newton
// steps, which need only the target's gradients.
//
// A pose maps the target's world coordinates to the scan's.
package register

import (
	"math"
	"slices"
	"sync"

	"github.com/dcid/dcid/imaging/volume"
)

// The levels of the image pyramid.
const (
	coarse = iota
	medium
	fine
)

// levelSteps is each level's voxel size, in units of the finest.
var levelSteps = [...]float64{coarse: 3, medium: 1.8, fine: 1}

// Step is the finest voxel size, in mm, at which to register scans of that field of
// view: 4 mm for a human head.
func Step(fieldOfView [3]float64) float64 {
	// It goes in half octaves, so that similar cohorts get the same.
	return math.Exp2(math.Round(2*math.Log2(slices.Max(fieldOfView[:])/58)) / 2)
}

// A Scan is a small copy of a volume, ready to be registered. It is safe for concurrent use.
type Scan struct {
	*volume.Volume
	// Background is the value around the object, and Contrast the object's typical distance from it.
	Background, Contrast float64

	step    float64
	pyramid func() [len(levelSteps)]*volume.Volume
	core    func() core
	// detail is the scan at half the step, or nil.
	detail *Scan
}

// NewScan takes the result of [volume.Shrink] with that step. Its values must be finite.
func NewScan(shrunk *volume.Volume, step float64) *Scan {
	s := &Scan{Volume: shrunk, step: step, Background: edgeMedian(shrunk)}
	s.Contrast = s.meanDistance(s.meanDistance(0))
	s.core = sync.OnceValue(s.findCore)
	s.pyramid = sync.OnceValue(func() [len(levelSteps)]*volume.Volume {
		return [...]*volume.Volume{coarse: shrunk.Shrunk(step * levelSteps[coarse]), medium: shrunk.Shrunk(step * levelSteps[medium]), fine: shrunk}
	})
	return s
}

// NewDetailedScan takes the result of [volume.Shrink] with half that step. Two such scans
// are registered more exactly, which tells where they are of one head in two contrasts.
func NewDetailedScan(shrunk *volume.Volume, step float64) *Scan {
	s := NewScan(shrunk.Shrunk(step), step)
	if shrunk.Len() > 2*s.Len() {
		s.detail = NewScan(shrunk, step/2)
		s.detail.core = s.core
	}
	return s
}

// Moved is the same scan with its world positions mapped by a.
func (s *Scan) Moved(a volume.Affine) *Scan {
	moved := &volume.Volume{Lattice: s.Lattice.Moved(a), Data: s.Data}
	return NewScan(moved.Shrunk(s.step), s.step)
}

// Blank reports whether the scan has one value all over, but for rounding.
func (s *Scan) Blank() bool { return !(s.Contrast > 1e-5*math.Abs(s.Background)) }

func (s *Scan) level(level int) *volume.Volume {
	if level == fine {
		return s.Volume
	}
	return s.pyramid()[level]
}

// edgeMedian is the median along the twelve edges of the field of view.
func edgeMedian(v *volume.Volume) float64 {
	var values []float32
	stride := [3]int{1, v.Shape[0], v.Shape[0] * v.Shape[1]}
	for axis, n := range v.Shape {
		a, b := (axis+1)%3, (axis+2)%3
		for edge := range 4 {
			first := edge%2*(v.Shape[a]-1)*stride[a] + edge/2*(v.Shape[b]-1)*stride[b]
			for i := range n {
				values = append(values, v.Data[first+i*stride[axis]])
			}
		}
	}
	slices.Sort(values)
	return float64(values[len(values)/2])
}

// meanDistance is the mean of the distances from the background that reach a level.
func (s *Scan) meanDistance(level float64) float64 {
	var sum, n float64
	// A sample is enough for a large scan. Its stride is a prime, to keep out of step with the rows.
	stride := 1
	if len(s.Data) > 1<<16 && level > 0 {
		stride = 7
	}
	for i := 0; i < len(s.Data); i += stride {
		if d := math.Abs(float64(s.Data[i]) - s.Background); d >= level {
			sum, n = sum+d, n+1
		}
	}
	if n == 0 {
		return level
	}
	return sum / n
}

// foreground is how far from the background a value must be to count as the object, as a share of the contrast.
const foreground = 0.25

func (s *Scan) isForeground(value float32) bool {
	return math.Abs(float64(value)-s.Background) > foreground*s.Contrast
}

// A core is the object from its top down to a depth of about its own width. Of a
// head that is the cranium, without the jaw and the neck, which move by
// themselves and are often out of view. A brain is nearly all core.
type core struct {
	center     [3]float64
	top, width float64
}

// share is 1 for a point well within the core's depth, and falls to 0 below it.
func (c core) share(p [3]float64) float64 {
	const full, none = 0.8, 1.05 // in widths
	return min(max((none-(c.top-p[2])/c.width)/(none-full), 0), 1)
}

// isFace reports whether a point is low in the front of the core, where a head may have been defaced.
func (c core) isFace(p [3]float64) bool {
	const depth, ahead = 0.55, 0.2 // in widths
	return c.top-p[2] > depth*c.width && p[1]-c.center[1] > ahead*c.width
}

func (s *Scan) findCore() core {
	v := s.level(medium)
	var points [][3]float64
	for at, value := range v.Data {
		if s.isForeground(value) {
			points = append(points, v.Affine.Apply([3]float64{float64(at % v.Shape[0]), float64(at / v.Shape[0] % v.Shape[1]), float64(at / v.Shape[0] / v.Shape[1])}))
		}
	}
	if len(points) == 0 {
		return core{v.Center(), v.Center()[2], v.FieldOfView()[0]}
	}
	heights := sortedAlong(points, 2, math.Inf(-1))
	// The width is that of the upper half, which has no shoulders.
	across := sortedAlong(points, 0, heights[len(heights)/2])
	c := core{top: heights[len(heights)*499/500], width: across[len(across)*199/200] - across[len(across)/200] + v.Spacing()[0]}
	var total float64
	for _, p := range points {
		share := c.share(p)
		for i, x := range p {
			c.center[i] += share * x
		}
		total += share
	}
	for i := range c.center {
		c.center[i] /= total
	}
	return c
}

// sortedAlong is one coordinate of the points that reach a height, in rising order.
func sortedAlong(points [][3]float64, axis int, height float64) []float64 {
	values := make([]float64, 0, len(points))
	for _, p := range points {
		if p[2] >= height {
			values = append(values, p[axis])
		}
	}
	slices.Sort(values)
	return values
}
