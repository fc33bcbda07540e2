package volume

import (
	"math"
	"slices"
	"sync"
)

// smoothed keeps the memory of [smoothFor]'s results.
var smoothed = sync.Pool{New: func() any { return new([]float32) }}

// Resample gives a volume's values on another lattice, anti-aliased where that
// is coarser and interpolated linearly where it is finer. Outside the volume they are 0.
func Resample(src *Volume, onto Lattice) *Volume {
	return resamplePlanes(src.Lattice, src.planes, onto)
}

// resamplePlanes takes one pass over the source.
func resamplePlanes(from Lattice, planes planeReader, onto Lattice) *Volume {
	dst, index := &Volume{onto, make([]float32, onto.Len())}, from.indexOf(onto)
	along, parallel := parallelAxes(index, onto.Shape)
	if !parallel {
		buffer := smoothed.Get().(*[]float32)
		defer smoothed.Put(buffer)
		NewSampler(smoothFor(from, planes, index, buffer), onto).fill(dst)
		return dst
	}
	var stride [3]int
	var taps [3][]tap
	for i, o := range along {
		stride[i] = onto.strides()[o]
		taps[i] = filter(from.Shape[i], onto.Shape[o], index[i][3], index[i][o], math.Abs(index[i][o]))
	}
	separable(dst.Data, stride, from.Shape, planes, taps)
	return dst
}

// Nearest gives the value of the nearest voxel at each point of another lattice,
// so it makes no new labels. Outside the volume the values are 0.
func Nearest(src *Volume, onto Lattice) *Volume {
	dst := &Volume{onto, make([]float32, onto.Len())}
	// Ties go towards R, A and S, so that the order of the file's axes does not matter.
	mm := src.Spacing()
	nudge := 1e-3 * min(mm[0], mm[1], mm[2])
	for r := range onto.Affine {
		onto.Affine[r][3] += nudge
	}
	dst.fill(src.indexOf(onto), src.nearest)
	return dst
}

func (l Lattice) strides() [3]int { return [3]int{1, l.Shape[0], l.Shape[0] * l.Shape[1]} }

// parallelAxes finds, for each source index, the output index that runs along it
// to within a hundredth of a voxel over the whole output.
func parallelAxes(index Affine, shape [3]int) (along [3]int, ok bool) {
	for i, row := range index {
		for o := range shape {
			if math.Abs(row[o]) > math.Abs(row[along[i]]) {
				along[i] = o
			}
		}
		for o, n := range shape {
			if o != along[i] && math.Abs(row[o])*float64(n) > 0.01 {
				return along, false
			}
		}
	}
	return along, along[0] != along[1] && along[0] != along[2] && along[1] != along[2]
}

// smoothFor low-pass filters a source for an oblique output, and
// keeps three samples for every two output voxels to interpolate between. The
// result lies in the buffer, with its rows as nearly along the output's as they can.
func smoothFor(src Lattice, planes planeReader, index Affine, buffer *[]float32) *Volume {
	var shape [3]int
	var along int
	var taps [3][]tap
	for i, n := range src.Shape {
		width := math.Hypot(math.Hypot(index[i][0], index[i][1]), index[i][2])
		shape[i] = min(n, int(1.5*float64(n)/width+1.01))
		step := float64(n) / float64(shape[i])
		taps[i] = filter(n, shape[i], (step-1)/2, step, width)
		if math.Abs(index[i][0]) > math.Abs(index[along][0]) {
			along = i
		}
	}
	lattice := src.Rescaled(shape).swapped(0, along)
	stride := lattice.strides()
	stride[0], stride[along] = stride[along], stride[0]
	*buffer = slices.Grow((*buffer)[:0], lattice.Len())[:lattice.Len()]
	separable(*buffer, stride, src.Shape, planes, taps)
	return &Volume{lattice, *buffer}
}

// fill sets each voxel to the sample at the position that its index maps to.
func (v *Volume) fill(index Affine, sample func(x, y, z float64) float32) {
	// The middle loop takes the index that runs more nearly along the source's rows, which then stay in the cache.
	outer, middle := 2, 1
	if math.Abs(index[0][2]) > math.Abs(index[0][1]) {
		outer, middle = 1, 2
	}
	stride := v.strides()
	for o := range v.Shape[outer] {
		for m := range v.Shape[middle] {
			var first [3]float64
			first[outer], first[middle] = float64(o), float64(m)
			p, row := index.Apply(first), v.Data[o*stride[outer]+m*stride[middle]:][:v.Shape[0]]
			for i := range row {
				t := float64(i)
				row[i] = sample(p[0]+t*index[0][0], p[1]+t*index[1][0], p[2]+t*index[2][0])
			}
		}
	}
}

func (v *Volume) holds(x, y, z float64) bool {
	return x >= -0.5 && y >= -0.5 && z >= -0.5 &&
		x+0.5 < float64(v.Shape[0]) && y+0.5 < float64(v.Shape[1]) && z+0.5 < float64(v.Shape[2])
}

func (v *Volume) nearest(x, y, z float64) float32 {
	if !v.holds(x, y, z) {
		return 0
	}
	return v.Data[(int(z+0.5)*v.Shape[1]+int(y+0.5))*v.Shape[0]+int(x+0.5)]
}
