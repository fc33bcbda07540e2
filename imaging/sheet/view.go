package sheet

import (
	"image"
	"image/color"
	"slices"

	"github.com/dcid/dcid/internal/seq"
)

// A View says how to show row-major images of one shape.
type View struct {
	// Shape is two or three spatial axes, then the channels. Three channels are
	// red, green and blue; any other number is shown as its mean.
	Shape []int
	// Low is black and High is white.
	Low, High float32
	// Across is the axis that a volume is cut across, Offset slices past its middle. The first
	// of the other two runs to the right, and the second upward.
	Across, Offset int
}

// Picture shows an image.
func (v View) Picture(values []float32) image.Image {
	return v.paint(func(pixel int) [3]float32 { return v.colour(values, pixel) })
}

// Contrast gives the ends of a scale that is not set by a few stray pixels. Of an even sample, low is
// the least value, and high is what the top half per cent reach, or the highest of all if that is not above 0.
func Contrast(values []float32) (low, high float32) {
	const mostSampled = 1 << 12
	sample := seq.Thin(values, mostSampled)
	top := slices.Sorted(slices.Values(sample[len(sample)*199/200:]))
	for _, v := range sample[:len(sample)-len(top)] {
		if v > top[0] {
			at, _ := slices.BinarySearch(top, v)
			copy(top, top[1:at])
			top[at-1] = v
		}
	}
	if high = top[0]; high <= 0 {
		high = slices.Max(values)
	}
	return slices.Min(sample), high
}

// Peak is the high end of [Contrast].
func Peak(values []float32) float32 {
	_, high := Contrast(values)
	return high
}

// Blur weighs each value of a map with its neighbours as 1, 2, 1 along each axis. That keeps the
// sum, and takes out the chequered pattern that convolutions of stride 2 leave in a gradient.
func Blur(values []float32, shape []int) []float32 {
	stride := len(values)
	for _, size := range shape {
		stride /= size
		blurred := slices.Clone(values)
		for i := range values {
			if i/stride%size > 0 {
				flow := (values[i] - values[i-stride]) / 4
				blurred[i], blurred[i-stride] = blurred[i]-flow, blurred[i-stride]+flow
			}
		}
		values = blurred
	}
	return values
}

// Overlay shows a heat map, with a value for each pixel, over a dim grey copy of
// an image. The heat runs from clear at 0, through red, to yellow at the peak.
func (v View) Overlay(values, heat []float32, peak float32) image.Image {
	return v.paint(func(pixel int) [3]float32 {
		c := v.colour(values, pixel)
		grey, h := 0.6*(0.3*c[0]+0.59*c[1]+0.11*c[2]), unit(heat[pixel]/peak)
		cover := unit(1.5 * h)
		under := grey * (1 - cover)
		return [3]float32{under + cover, under + cover*unit(2*h-1), under}
	})
}

func (v View) colour(values []float32, pixel int) (c [3]float32) {
	channels := v.Shape[len(v.Shape)-1]
	own := values[pixel*channels:][:channels]
	if channels != len(c) {
		var mean float32
		for _, value := range own {
			mean += value / float32(channels)
		}
		own = []float32{mean, mean, mean}
	}
	for i, value := range own {
		c[i] = unit((value - v.Low) / (v.High - v.Low))
	}
	return c
}

// unit clips to [0, 1], and makes NaN 0.
func unit(x float32) float32 {
	if x > 0 {
		return min(x, 1)
	}
	return 0
}

// paint draws the plane that is shown, from the colours of the image's pixels.
func (v View) paint(colour func(pixel int) [3]float32) image.Image {
	width, height, first, right, down := v.Shape[1], v.Shape[0], 0, 1, v.Shape[1]
	if len(v.Shape) == 4 {
		strides, shown := []int{v.Shape[1] * v.Shape[2], v.Shape[2], 1}, slices.Delete([]int{0, 1, 2}, v.Across, v.Across+1)
		width, height, right, down = v.Shape[shown[0]], v.Shape[shown[1]], strides[shown[0]], -strides[shown[1]]
		first = (v.Shape[v.Across]/2+v.Offset)*strides[v.Across] - (height-1)*down
	}
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	level := func(x float32) uint8 { return uint8(255*x + 0.5) }
	for y := range height {
		for x := range width {
			c := colour(first + x*right + y*down)
			picture.SetRGBA(x, y, color.RGBA{level(c[0]), level(c[1]), level(c[2]), 255})
		}
	}
	return picture
}
