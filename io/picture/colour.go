package picture

import (
	"image"

	"github.com/dcid/dcid/io/jpeg"
)

// half rounds a number that has 16 bits after the point.
const half = 1 << 15

// luma weighs red, green and blue as ITU-R BT.601 does.
func luma(grey []uint8, rgb [][]uint8) []uint8 {
	r, g, b := rgb[0][:len(grey)], rgb[1][:len(grey)], rgb[2][:len(grey)]
	for i := range grey {
		grey[i] = uint8((19595*int32(r[i]) + 38470*int32(g[i]) + 7471*int32(b[i]) + half) >> 16)
	}
	return grey
}

// A conversion is BT.601's matrix from luma and chroma, with 16 bits after the point.
type conversion struct{ black, luma, redCr, greenCb, greenCr, blueCb int32 }

var (
	fullRange  = &conversion{0, 1 << 16, 91881, -22554, -46802, 116130}
	videoRange = &conversion{16, 76309, 104597, -25675, -53279, 132201}
)

func (k *conversion) row(r, g, b, lumas, cbs, crs []uint8) {
	g, b, lumas, cbs, crs = g[:len(r)], b[:len(r)], lumas[:len(r)], cbs[:len(r)], crs[:len(r)]
	if hasVectors && len(r) >= 8 {
		convertAVX2(r, g, b, lumas, cbs, crs, k)
		return
	}
	for x, v := range lumas {
		l, cb, cr := k.luma*(int32(v)-k.black)+half, int32(cbs[x])-128, int32(crs[x])-128
		r[x], g[x], b[x] = clamp(l+k.redCr*cr), clamp(l+k.greenCb*cb+k.greenCr*cr), clamp(l+k.blueCb*cb)
	}
}

func clamp(v int32) uint8 { return uint8(min(max(v>>16, 0), 255)) }

// fullSize brings components to the picture's size. With a conversion, the first three become red, green and blue.
func (d *Decoder) fullSize(components []jpeg.Plane, size image.Point, k *conversion) [][]uint8 {
	planes, rows, spare := d.planes(len(components), size), make([][]uint8, len(components)), d.planes(len(components), image.Pt(size.X+1, 1))
	for y := range size.Y {
		out := func(c int) []uint8 { return planes[c][y*size.X:][:size.X] }
		for c, component := range components {
			if rows[c] = upsample(spare[c], component, size, y); k == nil || c > 2 {
				copy(out(c), rows[c])
			}
		}
		if k != nil {
			k.row(out(0), out(1), out(2), rows[0], rows[1], rows[2])
		}
	}
	return planes
}

// upsample gives a row of a component at full size, in spare if need be. Like libjpeg, it interpolates linearly
// where a sample stands for two pixels, or for two by two, with roundings that alternate. Otherwise it repeats samples.
func upsample(spare []uint8, p jpeg.Plane, size image.Point, y int) []uint8 {
	count, at := (size.X+p.Every.X-1)/p.Every.X, y/p.Every.Y
	row := func(at int) []uint8 { return p.Pix[at*p.Stride:][:count] }
	near, far := row(at), row(min(max(at+2*(y%2)-1, 0), (size.Y-1)/p.Every.Y))
	switch {
	case p.Every.X == 1 && p.Every.Y == 2:
		for x, v := range near {
			spare[x] = uint8((3*int(v) + int(far[x]) + 1 + y%2) >> 2)
		}
	case p.Every.X == 1:
		return near
	case p.Every == image.Pt(2, 1) && count > 2:
		double(spare, near, near, [2]int16{4, 8})
	case p.Every == image.Pt(2, 2) && count > 2:
		double(spare, near, far, [2]int16{8, 7})
	default:
		for x := range size.X {
			spare[x] = near[x/p.Every.X]
		}
	}
	return spare
}

// double makes two pixels of each sample. In both directions the nearer sample weighs three times as much as the other.
func double(dst, near, far []uint8, rounding [2]int16) {
	last, step := len(near)-1, 1
	if hasVectors && last > 16 {
		doubleAVX2(dst[2:2*last], near, far[:len(near)], &rounding)
		step = last
	}
	mixed := func(x int) int16 { return 3*int16(near[x]) + int16(far[x]) }
	for x := 0; x <= last; x += step {
		middle := 3 * mixed(x)
		dst[2*x], dst[2*x+1] = uint8((middle+mixed(max(x-1, 0))+rounding[0])>>4), uint8((middle+mixed(min(x+1, last))+rounding[1])>>4)
	}
}
