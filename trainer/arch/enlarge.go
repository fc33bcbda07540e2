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
		fine := spec.Input[axis]
		first, stride := spec.placement(layer, axis)
		values = interpolate(values, coarse, array.Len(dims[axis+1:]), fine, func(pixel int) float64 { return (float64(pixel) - first) / stride })
		dims[axis] = fine
	}
	return values
}

// placement is where a layer's first pixel lies along an axis of the image, and the distance to the next.
func (spec Spec) placement(layer Layer, axis int) (first, stride float64) {
	if spec.Imported != nil {
		first, stride = spec.Imported.Program.Placement(spec.Imported.layer(layer.Name).Op, axis)
		// Slicing or upsampling on the way puts the pixels off centre. Then they are spread evenly.
		fine, coarse := float64(spec.Input[axis]), float64(layer.Dims[axis])
		if math.Abs(first+stride*(coarse-1)/2-(fine-1)/2) > max(stride, fine/8) {
			return (fine/coarse - 1) / 2, fine / coarse
		}
		return first, stride
	}
	offset, coarse := spec.architecture().Offset, layer.Dims[axis]
	// Every stride is 1 or 2, so a layer's is the largest power of 2 at which its pixels fit.
	for stride = 1; coarse > 1 && offset*(2*stride-1)+2*stride*float64(coarse-1) < float64(spec.Input[axis]); {
		stride *= 2
	}
	return offset * (stride - 1), stride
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
