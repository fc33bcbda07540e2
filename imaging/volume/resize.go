package volume

import (
	"math"
	"slices"
	"sync"
)

// The ways to treat an image of another aspect ratio than the new shape's.
const (
	Stretch = "stretch"
	Crop    = "crop" // keep the ratio, and the middle part that fills the shape
	Pad     = "pad"  // keep the ratio and the whole image, with 0 around it
)

// Resizing is [Preprocessing] for pictures and arrays, which have no place in
// space. It is stored as JSON.
type Resizing struct {
	// From and To are two or three spatial axes, then the same number of channels.
	From []int `json:"from"`
	To   []int `json:"to"`
	// Aspect is [Crop] or [Pad]. Otherwise an image is stretched whole onto the new shape.
	Aspect string `json:"aspect,omitempty"`
	// Labels takes the nearest value in place of a weighted mean.
	Labels bool `json:"labels,omitempty"`
	// Normalize treats all channels of an image together.
	Normalize Normalization `json:"normalize"`
}

// Resizer returns a function that resizes one row-major image after another. A
// value that is NaN or infinite counts as 0.
func (r Resizing) Resizer() func(dst, src []float32) {
	resize, channels := r.ChannelResizer(), r.From[len(r.From)-1]
	return func(dst, src []float32) {
		resize(dst, func(channel int, values []float32) {
			for i := range values {
				values[i] = src[i*channels+channel]
			}
			ZeroNonFinite(values)
		})
	}
}

// A ChannelReader fills values with one channel of an image, in row-major order.
type ChannelReader func(channel int, values []float32)

// channelMemory keeps the large buffers of [Resizing.ChannelResizer].
var channelMemory = sync.Pool{New: func() any { return new([]float32) }}

// ChannelResizer is [Resizing.Resizer] for images that are read a channel at a time, and are finite.
func (r Resizing) ChannelResizer() func(dst []float32, read ChannelReader) {
	axes, channels := len(r.From)-1, r.From[len(r.From)-1]
	from, to := Lattice{Shape: [3]int{1, 1, 1}}, Lattice{Shape: [3]int{1, 1, 1}}
	taps := [3][]tap{2: {{0, []float32{1}}}}
	for axis, step := range r.steps() {
		i := axes - 1 - axis
		from.Shape[i], to.Shape[i] = r.From[axis], r.To[axis]
		taps[i] = r.taps(r.From[axis], r.To[axis], step)
	}
	stride := to.strides()
	for i := range stride {
		stride[i] *= channels
	}
	return func(dst []float32, read ChannelReader) {
		buffer := channelMemory.Get().(*[]float32)
		defer channelMemory.Put(buffer)
		*buffer = slices.Grow((*buffer)[:0], from.Len())[:from.Len()]
		for c := range channels {
			read(c, *buffer)
			separable(dst[c:], stride, from.Shape, (&Volume{from, *buffer}).planes, taps)
		}
		r.Normalize.apply(dst, nil)
	}
}

// steps is how many old pixels a new one spans, along each spatial axis.
func (r Resizing) steps() []float64 {
	steps := make([]float64, len(r.From)-1)
	for axis := range steps {
		steps[axis] = float64(r.From[axis]) / float64(r.To[axis])
	}
	switch r.Aspect {
	case Crop:
		return slices.Repeat([]float64{slices.Min(steps)}, len(steps))
	case Pad:
		return slices.Repeat([]float64{slices.Max(steps)}, len(steps))
	}
	return steps
}

// taps lays the middle of count new pixels on that of n old ones.
func (r Resizing) taps(n, count int, step float64) []tap {
	var margin float64
	if r.Aspect == Crop || r.Aspect == Pad {
		margin = (float64(n) - float64(count)*step) / 2
	}
	if !r.Labels {
		return filter(n, count, margin+(step-1)/2, step, step)
	}
	taps := make([]tap, count)
	for o := range taps {
		// Rounding must not move a new pixel's middle off an old one's edge.
		if nearest := int(math.Floor(margin + (float64(o)+0.5)*step + 1e-9)); nearest >= 0 && nearest < n {
			taps[o] = tap{nearest, []float32{1}}
		}
	}
	return taps
}
