package volume

import (
	"math"
	"slices"
)

// A Normalization sets one image's brightness from that image alone.
type Normalization string

// The normalisations. Both of the first two turn a constant image into zeros.
const (
	ZScore Normalization = "zscore" // mean 0, standard deviation 1
	MinMax Normalization = "minmax" // from 0 to 1
	None   Normalization = "none"
)

// apply normalises values in place. With a mask, share is how much of each
// voxel lies inside: the statistics come from the inside, and the outside stays 0.
func (n Normalization) apply(values, share []float32) {
	if n == None {
		return
	}
	inside := values
	if share != nil {
		inside = nil
		most := slices.Max(share)
		for i, s := range share {
			if s > most/2 {
				inside = append(inside, values[i]/s)
			}
		}
	}
	if len(inside) == 0 {
		return
	}
	offset, spread := n.statistics(inside)
	// A spread this small is the rounding of a constant.
	if spread <= 1e-6*math.Abs(offset) {
		clear(values)
		return
	}
	scale := 1 / spread
	if share == nil {
		for i, v := range values {
			values[i] = float32((float64(v) - offset) * scale)
		}
		return
	}
	for i, v := range values {
		values[i] = float32((float64(v) - offset*float64(share[i])) * scale)
		if n == MinMax {
			values[i] = min(max(values[i], 0), 1)
		}
	}
}

func (n Normalization) statistics(values []float32) (offset, spread float64) {
	if n == MinMax {
		low := float64(slices.Min(values))
		return low, float64(slices.Max(values)) - low
	}
	// Shifting the data by one of its values avoids catastrophic cancellation under a large offset.
	origin := float64(values[len(values)/2])
	var sum, squares, otherSum, otherSquares float64 // Two chains of additions take half the time of one.
	half := len(values) / 2
	for i, v := range values[:half] {
		a, b := float64(v)-origin, float64(values[len(values)-1-i])-origin
		sum, squares = sum+a, squares+a*a
		otherSum, otherSquares = otherSum+b, otherSquares+b*b
	}
	sum, squares = sum+otherSum, squares+otherSquares
	mean := sum / float64(len(values))
	return origin + mean, math.Sqrt(max(squares/float64(len(values))-mean*mean, 0))
}
