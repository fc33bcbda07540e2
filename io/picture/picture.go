// Package picture reads PNG, JPEG, TIFF and WebP files as Pillow does: turned as
// their EXIF says, with alpha dropped, and with chroma interpolated.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"os"
	"slices"

	"golang.org/x/image/tiff"

	"github.com/dcid/dcid/internal/stub"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/jpeg"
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
	stored      image.Point // the size before it is turned
	orientation int
}

// A codec is one of the formats.
type codec struct {
	name   string
	starts func(data []byte) bool
	// header is that of the picture as it is stored. The EXIF block is laid out as a TIFF file.
	header func(data []byte) (h Header, exif []byte, err error)
	// decode gives what a [Picture] has, as it is stored.
	decode func(d *Decoder, data []byte) (planes [][]uint8, low []uint8, err error)
}

var codecs = []*codec{
	{"PNG", startsWith("\x89PNG"), pngHeader, (*Decoder).decodePNG},
	{"JPEG", startsWith("\xff\xd8\xff"), jpegHeader, (*Decoder).decodeJPEG},
	{"TIFF", startsWith("II*\x00", "MM\x00*"), tiffHeader, (*Decoder).decodeTIFF},
	{"WebP", startsWith("RIFF"), webpHeader, (*Decoder).decodeWebP},
}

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
	for _, c := range codecs {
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
	h, exif, err := f.codec.header(f.data)
	if err != nil {
		return f.unreadable(err)
	}
	if h.Width < 1 || h.Height < 1 || float64(h.Width)*float64(h.Height) > MaxPixels {
		return fmt.Errorf("its header claims %d × %d pixels, and the limit is 179 million; if that is right, scale it down or cut it into tiles", h.Width, h.Height)
	}
	f.Header, f.stored = h, image.Pt(h.Width, h.Height)
	if f.orientation = tiffTag(exif, orientationTag); transposes(f.orientation) {
		f.Width, f.Height = f.Height, f.Width
	}
	return nil
}

func (f *File) unreadable(err error) error {
	switch err.(type) { //nolint:errorlint // The decoders wrap nothing.
	case jpeg.UnsupportedError, tiff.UnsupportedError:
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

// A Decoder keeps its memory from one picture to the next. Its zero value is ready.
type Decoder struct {
	jpeg jpeg.Decoder
	// The present picture has taken the first so many buffers.
	buffers [][]uint8
	taken   int
}

// take gives memory that may hold anything.
func (d *Decoder) take(bytes int) []uint8 {
	if d.taken == len(d.buffers) {
		d.buffers = append(d.buffers, nil)
	}
	buffer := slices.Grow(d.buffers[d.taken][:0], bytes)
	d.buffers[d.taken], d.taken = buffer, d.taken+1
	return buffer[:bytes]
}

func (d *Decoder) planes(count int, size image.Point) [][]uint8 {
	planes := make([][]uint8, count)
	for c := range planes {
		planes[c] = d.take(size.X * size.Y)
	}
	return planes
}

// Decode reads a file's pixels in a format. They are valid until the next call. Colour becomes
// grey as Pillow's mode L has it, and 8 bits become 16 by a factor of 257.
func (d *Decoder) Decode(f *File, format Format) (*Picture, error) {
	d.taken = 0
	planes, low, err := f.codec.decode(d, f.data)
	if err == nil && len(planes[0]) != f.Width*f.Height {
		err = errors.New("it has another size than its header says")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, f.unreadable(err))
	}
	if planes = planes[:f.Channels]; len(planes) > format.Channels {
		planes = [][]uint8{luma(planes[0], planes)}
	}
	p := &Picture{Header: Header{f.Width, f.Height, format}}
	for _, plane := range planes {
		p.Planes = append(p.Planes, d.orient(plane, f.stored, f.orientation))
	}
	for len(p.Planes) < format.Channels {
		p.Planes = append(p.Planes, p.Planes[0])
	}
	if format.Deep {
		if p.Low = p.Planes[0]; f.Deep {
			p.Low = d.orient(low, f.stored, f.orientation)
		}
	}
	return p, nil
}

// Floats fills dst with one channel's values.
func (p *Picture) Floats(channel int, dst []float32) {
	array.Decode(dst, p.Planes[channel], array.Uint8)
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
