package scenes

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/dcid/dcid/imaging/images"
)

// Side is the width and height of a picture, in pixels.
const Side = 64

// A Set is a list of scenes, each in [0, Total). It is an [images.Set] that
// draws a picture when asked, with the same bytes on every platform.
type Set []int

// Len is the number of pictures.
func (s Set) Len() int { return len(s) }

// Shape is rows, columns, and the red, green and blue channels.
func (Set) Shape() []int { return []int{Side, Side, 3} }

// Type is [images.Uint8].
func (Set) Type() images.Type { return images.Uint8 }

// Read draws scene s[row].
func (s Set) Read(row int, dst []byte) error {
	if row < 0 || row >= len(s) || s[row] < 0 || s[row] >= Total {
		return fmt.Errorf("row %d of a set of %d is not one of the %d scenes", row, len(s), Total)
	}
	draw(s[row], (*[Side * Side * 3]byte)(dst))
	return nil
}

// traced holds each geometry from its first use on: 7.5 MiB for all.
var traced [geometries]struct {
	once    sync.Once
	picture *[Side * Side]mix
}

func draw(scene int, dst *[Side * Side * 3]byte) {
	geometry := &traced[scene%geometries]
	geometry.once.Do(func() { geometry.picture = newView(scene % geometries).render() })

	floorHue, wallHue, objectHue := hueLevels(scene)
	floors, walls, objects := &hueShades[floorHue], &hueShades[wallHue], &hueShades[objectHue]
	// A mix sums to at most 255 and shades are rounded down, so no channel carries into the next.
	colour := func(m *mix) uint64 {
		return uint64(floors[m[floor]] + walls[m[wall]] + objects[m[object]] + skyShades[m[sky]])
	}
	for i := range Side * Side / 4 {
		in, out := (*[4]mix)(geometry.picture[4*i:]), (*[12]byte)(dst[12*i:])
		third := colour(&in[2])
		binary.LittleEndian.PutUint64(out[:], colour(&in[0])|colour(&in[1])<<24|third<<48)
		binary.LittleEndian.PutUint32(out[8:], uint32(third>>16|colour(&in[3])<<8))
	}
}

// shades is one colour at every brightness, as red | green<<8 | blue<<16.
type shades [256]uint32

var (
	skyShades = newShades(153, 217, 250)
	hueShades = newHueShades()
)

func newShades(red, green, blue uint32) (s shades) {
	for i := range uint32(len(s)) {
		s[i] = red*i/255 | green*i/255<<8 | blue*i/255<<16
	}
	return s
}

// newHueShades converts each hue, at full saturation and value, from HSV.
func newHueShades() (all [hues]shades) {
	for hue := range all {
		channel := func(sextant int) uint32 {
			k := (sextant*hues + 6*hue) % (6 * hues)
			return uint32(255 - 255*max(0, min(k, 4*hues-k, hues))/hues)
		}
		all[hue] = newShades(channel(5), channel(3), channel(1))
	}
	return all
}
