package linear

import (
	"math"
	"slices"
)

// A Prior says how large each voxel's coefficient is expected to be. It is worked
// out from the images alone, without the trait.
//
// In registered scans most of the variance is at the scalp, the face and the neck, and
// most traits are in the tissue. With few rows, a model that looks there first predicts better.
type Prior int

const (
	// Flat treats all voxels alike, which is plain ridge regression.
	Flat Prior = iota
	// Bright weights a voxel by the fourth power of its mean above the background.
	Bright
	// Steady weights a voxel by the square of its mean above the background, over its standard deviation.
	Steady
)

// sdFloor is added to a voxel's standard deviation, as a share of its channel's mean one.
const sdFloor = 0.1

// weights gives each value's prior standard deviation, up to a factor. A channel's background is its lowest mean.
func (p Prior) weights(mean, variance []float64, channels int) []float64 {
	weights := slices.Repeat([]float64{1}, len(mean))
	if p == Flat {
		return weights
	}
	for c := range channels {
		low, high, meanSD := math.Inf(1), math.Inf(-1), 0.0
		for j := c; j < len(mean); j += channels {
			low, high, meanSD = min(low, mean[j]), max(high, mean[j]), meanSD+math.Sqrt(variance[j])*float64(channels)/float64(len(mean))
		}
		if high == low || meanSD == 0 {
			continue
		}
		for j := c; j < len(mean); j += channels {
			if p == Bright {
				weights[j] = math.Pow((mean[j]-low)/(high-low), 4)
			} else {
				weights[j] = math.Pow((mean[j]-low)/(high-low)/(math.Sqrt(variance[j])/meanSD+sdFloor), 2)
			}
		}
	}
	return weights
}
