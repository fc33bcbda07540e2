package picture

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"io"

	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"

	"github.com/dcid/dcid/io/jpeg"
)

// TIFF and WebP are read by golang.org/x/image, whose images are split into planes here.

func tiffHeader(data []byte) (Header, []byte, error) {
	h, err := headerOf(tiff.DecodeConfig(bytes.NewReader(data)))
	if err == nil && tiffTag(data, planarTag) == 2 && h.Channels > 1 {
		err = tiff.UnsupportedError("colours in separate planes")
	}
	return h, data, err
}

func webpHeader(data []byte) (Header, []byte, error) {
	h, err := headerOf(webp.DecodeConfig(bytes.NewReader(data)))
	if err != nil {
		return h, nil, err
	}
	return h, webpExif(data), nil
}

func headerOf(config image.Config, err error) (Header, error) {
	format := Format{Channels: 3}
	if config.ColorModel == color.GrayModel || config.ColorModel == color.Gray16Model {
		format = Format{1, config.ColorModel == color.Gray16Model}
	}
	return Header{config.Width, config.Height, format}, err
}

func (d *Decoder) decodeTIFF(data []byte) (planes [][]uint8, low []uint8, err error) {
	if planes, low, err = d.split(tiff.Decode, data); err == nil && isInvertedFax(data) {
		for i := range planes[0] {
			planes[0][i] ^= 0xff
		}
	}
	return planes, low, err
}

// isInvertedFax reports whether a TIFF file has fax coding with 0 for black, which Go's decoder takes for white.
func isInvertedFax(data []byte) bool {
	const group3, group4, blackIsZero = 3, 4, 1
	coding := tiffTag(data, compressionTag)
	return (coding == group3 || coding == group4) && tiffTag(data, photometricTag) == blackIsZero
}

func (d *Decoder) decodeWebP(data []byte) (planes [][]uint8, low []uint8, err error) {
	return d.split(webp.Decode, data)
}

// split gives an image's grey, or its red, green and blue, as they are stored under any alpha.
// Values of 16 bits give their upper bytes, and the first channel's lower ones.
func (d *Decoder) split(decode func(io.Reader) (image.Image, error), data []byte) (planes [][]uint8, low []uint8, err error) {
	decoded, err := decode(bytes.NewReader(data))
	if err != nil {
		return nil, nil, err
	}
	size := decoded.Bounds().Size()
	// at takes some bytes of each pixel.
	at := func(pix []uint8, stride, step int, offsets ...int) [][]uint8 {
		planes := d.planes(len(offsets), size)
		for y := range size.Y {
			for c, offset := range offsets {
				pick(planes[c][y*size.X:][:size.X], 1, pix[y*stride+offset:], step)
			}
		}
		return planes
	}
	switch m := decoded.(type) {
	case *image.Gray:
		return at(m.Pix, m.Stride, 1, 0), nil, nil
	case *image.Gray16:
		return at(m.Pix, m.Stride, 2, 0), at(m.Pix, m.Stride, 2, 1)[0], nil
	case *image.NRGBA:
		return at(m.Pix, m.Stride, 4, 0, 1, 2), nil, nil
	case *image.NRGBA64:
		return at(m.Pix, m.Stride, 8, 0, 2, 4), at(m.Pix, m.Stride, 8, 1)[0], nil
	case *image.RGBA:
		if m.Opaque() {
			return at(m.Pix, m.Stride, 4, 0, 1, 2), nil, nil
		}
	case *image.YCbCr:
		return d.fromVideo(m)
	case *image.NYCbCrA:
		return d.fromVideo(&m.YCbCr)
	}
	planes = d.planes(3, size)
	for i := range planes[0] {
		c := color.NRGBAModel.Convert(decoded.At(i%size.X, i/size.X)).(color.NRGBA)
		planes[0][i], planes[1][i], planes[2][i] = c.R, c.G, c.B
	}
	return planes, nil, nil
}

// fromVideo converts lossy WebP, whose luma and chroma have the range of video.
func (d *Decoder) fromVideo(m *image.YCbCr) (planes [][]uint8, low []uint8, err error) {
	if m.SubsampleRatio != image.YCbCrSubsampleRatio420 {
		return nil, nil, errors.New("invalid subsampling")
	}
	chroma := func(pix []uint8) jpeg.Plane { return jpeg.Plane{Pix: pix, Stride: m.CStride, Every: image.Pt(2, 2)} }
	components := []jpeg.Plane{{Pix: m.Y, Stride: m.YStride, Every: image.Pt(1, 1)}, chroma(m.Cb), chroma(m.Cr)}
	return d.fullSize(components, m.Rect.Size(), videoRange), nil, nil
}

// pick fills every step-th byte of dst from bytes of src that are a stride apart.
func pick(dst []uint8, step int, src []uint8, stride int) {
	if step == 1 && stride == 1 {
		copy(dst, src)
		return
	}
	for x, at := 0, 0; x < len(dst); x, at = x+step, at+stride {
		dst[x] = src[at]
	}
}
