package picture

import (
	"image"
	"image/color"
)

// split gives a decoded image's grey, or its red, green and blue, as they are
// stored under any alpha. Values of 16 bits give their upper bytes, and the
// first channel's lower ones. WebP's luma and chroma have the range of video.
func split(decoded image.Image, video bool) (planes [][]uint8, low []uint8) {
	size := decoded.Bounds().Size()
	// pick takes one byte of each pixel.
	pick := func(pix []uint8, stride, step, offset int) []uint8 {
		plane := make([]uint8, size.X*size.Y)
		for y := range size.Y {
			row, from := plane[y*size.X:][:size.X], pix[y*stride+offset:]
			for x := range row {
				row[x] = from[x*step]
			}
		}
		return plane
	}
	colours := func(pix []uint8, stride, bytes int) [][]uint8 {
		return [][]uint8{pick(pix, stride, 4*bytes, 0), pick(pix, stride, 4*bytes, bytes), pick(pix, stride, 4*bytes, 2*bytes)}
	}
	switch m := decoded.(type) {
	case *image.Gray:
		return [][]uint8{pick(m.Pix, m.Stride, 1, 0)}, nil
	case *image.Gray16:
		return [][]uint8{pick(m.Pix, m.Stride, 2, 0)}, pick(m.Pix, m.Stride, 2, 1)
	case *image.NRGBA:
		return colours(m.Pix, m.Stride, 1), nil
	case *image.NRGBA64:
		return colours(m.Pix, m.Stride, 2), pick(m.Pix, m.Stride, 8, 1)
	case *image.RGBA:
		if m.Opaque() {
			return colours(m.Pix, m.Stride, 1), nil
		}
	case *image.YCbCr:
		return fromYCbCr(m, video), nil
	case *image.NYCbCrA:
		return fromYCbCr(&m.YCbCr, video), nil
	}
	planes = newPlanes(size)
	for i := range planes[0] {
		c := color.NRGBAModel.Convert(decoded.At(i%size.X, i/size.X)).(color.NRGBA)
		planes[0][i], planes[1][i], planes[2][i] = c.R, c.G, c.B
	}
	return planes, nil
}

func newPlanes(size image.Point) [][]uint8 {
	return [][]uint8{make([]uint8, size.X*size.Y), make([]uint8, size.X*size.Y), make([]uint8, size.X*size.Y)}
}

// luma weighs red, green and blue as ITU-R BT.601 does.
func luma(rgb [][]uint8) []uint8 {
	grey := make([]uint8, len(rgb[0]))
	for i := range grey {
		grey[i] = uint8((19595*int32(rgb[0][i]) + 38470*int32(rgb[1][i]) + 7471*int32(rgb[2][i]) + half) >> 16)
	}
	return grey
}

// half rounds a number that has 16 bits after the point.
const half = 1 << 15

// A conversion is BT.601's matrix from luma and chroma, with 16 bits after the point.
type conversion struct{ black, luma, redCr, greenCb, greenCr, blueCb int32 }

var (
	fullRange  = conversion{0, 1 << 16, 91881, 22554, 46802, 116130}
	videoRange = conversion{16, 76309, 104597, 25675, 53279, 132201}
)

func fromYCbCr(m *image.YCbCr, video bool) [][]uint8 {
	k, size := fullRange, m.Rect.Size()
	if video {
		k = videoRange
	}
	planes, blues, reds := newPlanes(size), newChroma(m, m.Cb), newChroma(m, m.Cr)
	for y := range size.Y {
		lumas := m.Y[y*m.YStride:][:size.X]
		r, g, b := planes[0][y*size.X:][:len(lumas)], planes[1][y*size.X:][:len(lumas)], planes[2][y*size.X:][:len(lumas)]
		cbs, crs := blues.row(y)[:len(lumas)], reds.row(y)[:len(lumas)]
		for x, v := range lumas {
			l, cb, cr := k.luma*(int32(v)-k.black)+half, cbs[x]-128, crs[x]-128
			r[x], g[x], b[x] = clamp(l+k.redCr*cr), clamp(l-k.greenCb*cb-k.greenCr*cr), clamp(l+k.blueCb*cb)
		}
	}
	return planes
}

func clamp(v int32) uint8 { return uint8(min(max(v>>16, 0), 255)) }

// A chroma brings a subsampled plane to full size. Like libjpeg and libwebp, it interpolates
// linearly where a sample stands for two pixels, and repeats one that stands for four.
type chroma struct {
	pix          []uint8
	stride       int
	every, count image.Point // the pixels that a sample stands for, and the samples
	mixed, full  []int32
}

var subsampling = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio440: {1, 2}, image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

func newChroma(m *image.YCbCr, pix []uint8) *chroma {
	every, size := subsampling[m.SubsampleRatio], m.Rect.Size()
	count := image.Pt((size.X+every.X-1)/every.X, (size.Y+every.Y-1)/every.Y)
	return &chroma{pix, m.CStride, every, count, make([]int32, count.X), make([]int32, count.X*every.X)}
}

// row is valid until the next call.
func (c *chroma) row(y int) []int32 {
	near, far := y/c.every.Y, y/c.every.Y
	if c.every.Y == 2 && c.every.X <= 2 {
		far = min(max(near+2*(y%2)-1, 0), c.count.Y-1)
	}
	mixed := c.mixed
	nears, fars := c.pix[near*c.stride:][:len(mixed)], c.pix[far*c.stride:][:len(mixed)]
	for x := range mixed {
		mixed[x] = 3*int32(nears[x]) + int32(fars[x])
	}
	if c.every.X != 2 {
		for x := range c.full {
			c.full[x] = (mixed[x/c.every.X] + 2) >> 2
		}
		return c.full
	}
	left := mixed[0]
	for x, v := range mixed {
		right, pair := mixed[min(x+1, len(mixed)-1)], c.full[2*x:][:2]
		pair[0], pair[1], left = (3*v+left+8)>>4, (3*v+right+7)>>4, v
	}
	return c.full
}
