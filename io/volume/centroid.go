package volume

import "slices"

// centroid is the world position of the middle of the foreground. Every voxel
// that is well above the background counts alike, so that neither bright fat nor
// a coil's bias pulls it aside. A blank scan gives the middle of its field of view.
func centroid(v *Volume) [3]float64 {
	lattice := v.Canonical()
	coarse := resampleFinite(v, lattice.rescaled([3]int{min(lattice.Shape[0], 48), min(lattice.Shape[1], 48), min(lattice.Shape[2], 48)}), Resample)

	background := float64(slices.Min(coarse.Data))
	tissue := meanAbove(coarse.Data, meanAbove(coarse.Data, background-1))
	if !(tissue > background) {
		return v.center()
	}
	var sum [3]float64
	var total float64
	for at, value := range coarse.Data {
		// The weight rises from 0 to 1 between a fifth and two fifths of the tissue's brightness.
		weight := min(max(5*(float64(value)-background)/(tissue-background)-1, 0), 1)
		total += weight
		for i, n := range coarse.Shape {
			sum[i] += weight * float64(at%n)
			at /= n
		}
	}
	return coarse.Affine.Apply([3]float64{sum[0] / total, sum[1] / total, sum[2] / total})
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
