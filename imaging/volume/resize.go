package volume

import "slices"

// Resizing is [Preprocessing] for pictures and arrays, which have no place in
// space: each is stretched whole onto the new shape. It is stored as JSON.
type Resizing struct {
	// From and To are two or three spatial axes, then the same number of channels.
	From []int `json:"from"`
	To   []int `json:"to"`
	// Labels takes the nearest value in place of a weighted mean.
	Labels bool `json:"labels,omitempty"`
	// Normalize treats all channels of an image together.
	Normalize Normalization `json:"normalize"`
}

// Resizer returns a function that resizes one row-major image after another. A
// value that is NaN or infinite counts as 0. It is not safe for concurrent use.
func (r Resizing) Resizer() func(dst, src []float32) {
	axes, channels := len(r.From)-1, r.From[len(r.From)-1]
	from, to := Lattice{Shape: [3]int{1, 1, 1}}, Lattice{Shape: [3]int{1, 1, 1}}
	copy(from.Shape[:], r.From[:axes])
	copy(to.Shape[:], r.To[:axes])
	slices.Reverse(from.Shape[:axes])
	slices.Reverse(to.Shape[:axes])

	var taps [3][]tap
	stride := to.strides()
	for i, n := range from.Shape {
		step := float64(n) / float64(to.Shape[i])
		taps[i] = filter(n, to.Shape[i], (step-1)/2, step, step)
		if r.Labels {
			for o := range taps[i] {
				taps[i][o] = tap{(2*o + 1) * n / (2 * to.Shape[i]), []float32{1}}
			}
		}
		stride[i] *= channels
	}
	channel := &Volume{from, make([]float32, from.Len())}
	return func(dst, src []float32) {
		for c := range channels {
			for i := range channel.Data {
				channel.Data[i] = src[i*channels+c]
			}
			ZeroNonFinite(channel.Data)
			separable(dst[c:], stride, from.Shape, channel.planes, taps)
		}
		r.Normalize.apply(dst, nil)
	}
}
