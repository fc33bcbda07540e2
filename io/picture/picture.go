// Package picture reads PNG, JPEG, TIFF and WebP files as Pillow does: turned as
// their EXIF says, with alpha dropped, and with chroma interpolated.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"os"

	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"

	"github.com/dcid/dcid/internal/stub"
)

// Limits on what is read.
const (
	// MaxPixels is where Pillow too refuses a picture.
	MaxPixels = 178_956_970
	// MaxBytes limits a file.
	MaxBytes = 2 << 30
)

// A Format is how a picture's values are held.
type Format struct {
	// Channels is 1 for grey, or 3 for red, green and blue.
	Channels int `json:"channels"`
	// Deep is true for grey of 16 bits. Colour of 16 bits keeps its upper 8.
	Deep bool `json:"deep,omitempty"`
}

// With is the format that two pictures can share.
func (f Format) With(other Format) Format {
	return Format{max(f.Channels, other.Channels), f.Deep && other.Deep}
}

// A Header says what a file holds, once it is turned upright.
type Header struct {
	Width, Height int
	Format
}

// A File is a picture whose header has been read.
type File struct {
	Header
	path        string
	data        []byte
	codec       *codec
	orientation int
}

// A codec is one of the formats.
type codec struct {
	name   string
	starts func(data []byte) bool
	config func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error)
	// exif finds the EXIF block, which is laid out as a TIFF file.
	exif func(data []byte) []byte
}

var (
	pngCodec  = &codec{"PNG", startsWith("\x89PNG"), png.DecodeConfig, png.Decode, pngExif}
	jpegCodec = &codec{"JPEG", startsWith("\xff\xd8\xff"), jpeg.DecodeConfig, jpeg.Decode, jpegExif}
	tiffCodec = &codec{"TIFF", startsWith("II*\x00", "MM\x00*"), tiff.DecodeConfig, tiff.Decode, func(data []byte) []byte { return data }}
	webpCodec = &codec{"WebP", startsWith("RIFF"), webp.DecodeConfig, webp.Decode, webpExif}
)

func startsWith(magics ...string) func([]byte) bool {
	return func(data []byte) bool {
		for _, magic := range magics {
			if bytes.HasPrefix(data, []byte(magic)) {
				return true
			}
		}
		return false
	}
}

// Open reads a file by what it holds, whatever its name. It decodes no pixel. Its errors name the path.
func Open(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) open() (err error) {
	if info, err := os.Stat(f.path); err == nil && info.Size() > MaxBytes {
		return errors.New("it is over the limit of 2 GiB")
	}
	f.data, err = os.ReadFile(f.path)
	for _, c := range []*codec{pngCodec, jpegCodec, tiffCodec, webpCodec} {
		if c.starts(f.data) {
			f.codec = c
			return f.readHeader()
		}
	}
	if isStub := stub.Check(f.path); isStub != nil {
		return isStub
	} else if err != nil {
		return errors.Unwrap(err) // without the path
	}
	return errors.New("it is not a PNG, JPEG, TIFF or WebP picture; convert it to one")
}

func (f *File) readHeader() error {
	config, err := f.codec.config(bytes.NewReader(f.data))
	if err != nil {
		return f.unreadable(err)
	}
	if config.Width < 1 || config.Height < 1 || float64(config.Width)*float64(config.Height) > MaxPixels {
		return fmt.Errorf("its header claims %d × %d pixels, and the limit is 179 million; if that is right, scale it down or cut it into tiles", config.Width, config.Height)
	}
	exif := f.codec.exif(f.data)
	if f.codec == tiffCodec && tiffTag(exif, planarTag) == 2 && config.ColorModel != color.GrayModel && config.ColorModel != color.Gray16Model {
		return f.unreadable(tiff.UnsupportedError("colours in separate planes"))
	}
	f.Header = Header{config.Width, config.Height, f.format(config.ColorModel)}
	if f.orientation = tiffTag(exif, orientationTag); transposes(f.orientation) {
		f.Width, f.Height = f.Height, f.Width
	}
	return nil
}

func (f *File) format(model color.Model) Format {
	// A PNG file's header has its colour type here. Go gives grey with alpha the model of colour.
	const pngColorType, greyWithAlpha = 25, 4
	if model == color.GrayModel || model == color.Gray16Model || f.codec == pngCodec && f.data[pngColorType] == greyWithAlpha {
		return Format{1, model == color.Gray16Model}
	}
	return Format{Channels: 3}
}

func (f *File) unreadable(err error) error {
	switch err.(type) { //nolint:errorlint // The decoders wrap nothing.
	case jpeg.UnsupportedError, png.UnsupportedError, tiff.UnsupportedError:
		return fmt.Errorf("it is a kind of %s that cannot be read (%w); save it as PNG", f.codec.name, err)
	}
	return fmt.Errorf("it is cut short, corrupt or no still %s picture (%w); copy it again", f.codec.name, err)
}

// A Picture is decoded pixels, row after row from the top.
type Picture struct {
	Header
	// Planes has the bytes of each channel, and for a deep picture the upper ones.
	Planes [][]uint8
	// Low has the lower bytes of a deep picture.
	Low []uint8
}

// Decode reads the pixels in a format. Colour becomes grey as Pillow's mode L has it, and 8 bits become 16 by a factor of 257.
func (f *File) Decode(format Format) (*Picture, error) {
	decoded, err := f.codec.decode(bytes.NewReader(f.data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, f.unreadable(err))
	}
	size := decoded.Bounds().Size()
	if size.X*size.Y != f.Width*f.Height {
		return nil, fmt.Errorf("%s: %w", f.path, f.unreadable(errors.New("it has another size than its header says")))
	}
	planes, low := split(decoded, f.codec == webpCodec)
	if planes = planes[:f.Channels]; f.codec == tiffCodec && isInvertedFax(f.data) {
		for i := range planes[0] {
			planes[0][i] ^= 0xff
		}
	}
	if len(planes) > format.Channels {
		planes = [][]uint8{luma(planes)}
	}
	p := &Picture{Header: Header{f.Width, f.Height, format}}
	for _, plane := range planes {
		p.Planes = append(p.Planes, orient(plane, size, f.orientation))
	}
	for len(p.Planes) < format.Channels {
		p.Planes = append(p.Planes, p.Planes[0])
	}
	if format.Deep {
		if p.Low = p.Planes[0]; f.Deep {
			p.Low = orient(low, size, f.orientation)
		}
	}
	return p, nil
}

// isInvertedFax reports whether a TIFF file has fax coding with 0 for black, which Go's decoder takes for white.
func isInvertedFax(data []byte) bool {
	const group3, group4, blackIsZero = 3, 4, 1
	coding := tiffTag(data, compressionTag)
	return (coding == group3 || coding == group4) && tiffTag(data, photometricTag) == blackIsZero
}

// Floats fills dst with one channel's values.
func (p *Picture) Floats(channel int, dst []float32) {
	plane := p.Planes[channel][:len(dst)]
	for i, v := range plane {
		dst[i] = float32(v)
	}
	for i, low := range p.Low {
		dst[i] = 256*dst[i] + float32(low)
	}
}

// Interleave fills dst with the bytes of one pixel after another.
func (p *Picture) Interleave(dst []uint8) {
	for c, plane := range p.Planes {
		for i, v := range plane {
			dst[i*len(p.Planes)+c] = v
		}
	}
}
