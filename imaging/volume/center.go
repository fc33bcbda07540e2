package volume

import (
	"math"
	"slices"
)

// coarseSide is how many voxels along each axis are enough to find a head.
const coarseSide = 48

// CenterOn is where in a scan to put the middle of the grid: at the
// centroid of the scan's foreground, or as much higher as holds the top of a
// head that a long neck has pulled down. Every voxel that is well above the
// background counts alike, so that neither bright fat nor a coil's bias pulls
// the centroid aside. A blank scan gives the middle of its field of view.
func (g *Grid) CenterOn(v *Volume) [3]float64 {
	lattice, height := v.Canonical(), float64(g.Shape[2])*g.Voxel[2]
	shape := [3]int{min(lattice.Shape[0], coarseSide), min(lattice.Shape[1], coarseSide), min(lattice.Shape[2], coarseSide)}
	coarse := resampleFinite(v, lattice.Rescaled(shape), Resample)

	background := float64(slices.Min(coarse.Data))
	tissue := meanAbove(coarse.Data, meanAbove(coarse.Data, math.Inf(-1)))
	if !(tissue > background) {
		return v.Center()
	}
	var sum [3]float64
	total, bottom, top := 0.0, math.Inf(1), math.Inf(-1)
	for at, value := range coarse.Data {
		// The weight rises from 0 to 1 between a fifth and two fifths of the tissue's brightness.
		weight := min(5*(float64(value)-background)/(tissue-background)-1, 1)
		if weight <= 0 {
			continue
		}
		p := coarse.Affine.Apply([3]float64{float64(at % shape[0]), float64(at / shape[0] % shape[1]), float64(at / shape[0] / shape[1])})
		for i := range sum {
			sum[i] += weight * p[i]
		}
		total, bottom, top = total+weight, min(bottom, p[2]), max(top, p[2])
	}
	center := [3]float64{sum[0] / total, sum[1] / total, sum[2] / total}
	if top-bottom < height {
		center[2] = max(center[2], top+(coarse.Spacing()[2]-height)/2)
	}
	return center
}

// meanAbove is the mean of the values above a level, or NaN if there are none.
func meanAbove(values []float32, level float64) float64 {
	var sum, n float64
	for _, v := range values {
		if float64(v) > level {
			sum += float64(v)
			n++
		}
	}
	return sum / n
}
