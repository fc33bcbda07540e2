package plant

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A foreground is where a cohort's images differ from their background.
type foreground struct {
	// size has 1 on the axis that a picture lacks.
	size           [3]int
	axes, channels int
	// background is each channel's median at the edges of the mean image.
	background []float32
	// middle and halfWidth are those of the solid ellipsoid with the foreground's first two moments.
	middle, halfWidth [3]float64
}

func findForeground(mean []float32, shape []int) foreground {
	f := foreground{size: [3]int{1, 1, 1}, axes: len(shape) - 1, channels: shape[len(shape)-1]}
	copy(f.size[:], shape[:f.axes])
	weights := make([]float64, len(mean)/f.channels)
	for c := range f.channels {
		var edge []float32
		for i, voxel := range f.voxels() {
			if f.atEdge(voxel) {
				edge = append(edge, mean[i*f.channels+c])
			}
		}
		slices.Sort(edge)
		f.background = append(f.background, edge[len(edge)/2])
		for i := range weights {
			weights[i] += math.Abs(float64(mean[i*f.channels+c] - f.background[c]))
		}
	}
	if floats.Sum(weights) == 0 {
		weights = nil // A flat image is all foreground.
	}
	for axis := range f.axes {
		var along []float64
		for _, voxel := range f.voxels() {
			along = append(along, voxel[axis])
		}
		middle, variance := stat.PopMeanVariance(along, weights)
		f.middle[axis] = middle
		f.halfWidth[axis] = max(1, min(float64(f.size[axis])/2, math.Sqrt(variance*float64(f.axes+2))))
	}
	return f
}

// voxels gives each voxel's number and position, in row-major order.
func (f *foreground) voxels() iter.Seq2[int, [3]float64] {
	return func(yield func(int, [3]float64) bool) {
		for x := range f.size[0] {
			for y := range f.size[1] {
				for z := range f.size[2] {
					if !yield((x*f.size[1]+y)*f.size[2]+z, [3]float64{float64(x), float64(y), float64(z)}) {
						return
					}
				}
			}
		}
	}
}

func (f *foreground) atEdge(voxel [3]float64) bool {
	for axis := range f.axes {
		if voxel[axis] == 0 || int(voxel[axis]) == f.size[axis]-1 {
			return true
		}
	}
	return false
}

// sample interpolates every channel linearly. Beyond an edge it takes the edge's values.
func (f *foreground) sample(dst, src []float32, at [3]float64) {
	var step [3]int
	var share [3]float32
	first, stride := 0, f.channels
	for axis, size := range slices.Backward(f.size[:]) {
		x := max(0, min(float64(size-1), at[axis]))
		low := int(x)
		first, share[axis] = first+low*stride, float32(x-float64(low))
		if low < size-1 {
			step[axis] = stride
		}
		stride *= size
	}
	mix := func(a, b float32, axis int) float32 { return a + (b-a)*share[axis] }
	line := func(at int) float32 { return mix(src[at], src[at+step[2]], 2) }
	plane := func(at int) float32 { return mix(line(at), line(at+step[1]), 1) }
	for c := range dst {
		dst[c] = mix(plane(first+c), plane(first+c+step[0]), 0)
	}
}
