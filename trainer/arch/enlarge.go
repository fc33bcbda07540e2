package arch

import (
	"math"
	"slices"

	"github.com/dcid/dcid/io/array"
)

// Enlarge upsamples a map of a layer's pixels to the pixels of an image. Each value
// lies at the centre of its pixel's receptive field, which plain resizing would
// miss by up to half the layer's stride.
func (spec Spec) Enlarge(layer Layer, values []float32) []float32 {
	dims := slices.Clone(layer.Dims[:len(layer.Dims)-1])
	for axis, coarse := range dims {
		fine, stride := spec.Input[axis], 1.0
		centre := func(stride float64, pixel int) float64 {
			return spec.architecture().Offset*(stride-1) + stride*float64(pixel)
		}
		// Every stride is 1 or 2, so a layer's is the largest power of 2 at which its pixels fit.
		for coarse > 1 && centre(2*stride, coarse-1) < float64(fine) {
			stride *= 2
		}
		values = interpolate(values, coarse, array.Len(dims[axis+1:]), fine, func(pixel int) float64 { return (float64(pixel) - centre(stride, 0)) / stride })
		dims[axis] = fine
	}
	return values
}

// interpolate resamples the middle axis of an array of (any, from, inner) linearly,
// to the given length. at gives an index's place along the old axis.
func interpolate(values []float32, from, inner, to int, at func(int) float64) (result []float32) {
	for block := range slices.Chunk(values, from*inner) {
		for i := range to {
			whole, share := math.Modf(min(max(at(i), 0), float64(from-1)))
			low, high := block[int(whole)*inner:][:inner], block[min(int(whole)+1, from-1)*inner:]
			for k, v := range low {
				result = append(result, v+float32(share)*(high[k]-v))
			}
		}
	}
	return result
}
