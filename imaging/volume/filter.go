package volume

import (
	"math"
	"slices"
)

// A tap says how one output sample is made: weights for the input samples from first on.
type tap struct {
	first   int
	weights []float32
}

// filter makes the taps for count outputs at start, start+step, … among n inputs.
//
// The kernel is a box of the given width, in inputs, convolved with a box of a
// whole number of inputs. The first shares every input fully among outputs that
// are a width apart, which keeps the mean; the second makes each output's weights
// sum to one. At a width of one it is linear interpolation. The input is mirrored
// at its ends, and an output partly outside it is scaled by the share inside.
func filter(n, count int, start, step, width float64) []tap {
	wide := max(width, 1)
	whole := math.Ceil(wide - 0.43) // an offset that common ratios avoid, so that rounding errors cannot change the width
	taps := make([]tap, count)
	weights, all := make([]float64, n), make([]float32, 0, count*min(n, int(wide+whole)+2))
	for o := range taps {
		at := start + float64(o)*step
		covered := overlap(at, math.Abs(step), float64(n-1)/2, float64(n)) / math.Abs(step)
		if covered < 1e-4 {
			continue
		}
		if covered > 1-1e-4 {
			covered = 1
		}
		first, last, sum := n, -1, 0.0
		reach := min((wide+whole)/2, float64(2*n))
		at = min(max(at, -0.5), float64(n)-0.5)
		for i := int(math.Floor(at - reach)); float64(i) <= at+reach; i++ {
			if w := overlap(at, wide, float64(i), whole); w > 1e-4 {
				m := mirror(i, n)
				weights[m] += w
				first, last, sum = min(first, m), max(last, m), sum+w
			}
		}
		for i := first; i <= last; i++ {
			all, weights[i] = append(all, float32(weights[i]/sum*covered)), 0
		}
		taps[o], all = tap{first, slices.Clip(all)}, all[len(all):]
	}
	return taps
}

// overlap is the length that two intervals share, each given by its middle and width.
func overlap(a, aWidth, b, bWidth float64) float64 {
	return max(0, min(a+aWidth/2, b+bWidth/2)-max(a-aWidth/2, b-bWidth/2))
}

func mirror(i, n int) int {
	i = (i%(2*n) + 2*n) % (2 * n)
	return min(i, 2*n-1-i)
}

// mix sets dst to the weighted sum of the rows of src, which are as long as dst.
func (t tap) mix(dst, src []float32) {
	rows := src[t.first*len(dst):][:len(t.weights)*len(dst)]
	if !mixWide(dst, rows, t.weights) {
		mixPortable(dst, rows, t.weights)
	}
}

func mixPortable(dst, rows, weights []float32) {
	clear(dst)
	for r, w := range weights {
		for i, v := range rows[r*len(dst):][:len(dst)] {
			dst[i] += float32(w * v) // Not fused, so that every processor gives the same bytes.
		}
	}
}
