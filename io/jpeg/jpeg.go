// Package jpeg decodes baseline and progressive JPEG files (ITU-T T.81) into their
// components, with the very samples that libjpeg gives. It leaves upsampling and
// the conversion of colours to the caller.
package jpeg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"slices"
)

// An UnsupportedError names a part of the standard that the package lacks.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) }

var errCutShort = errors.New("it ends before its last pixel")

func invalid(part string) error { return fmt.Errorf("invalid %s", part) }

// A Space says what a file's components are.
type Space int

// The colour spaces. The inks of CMYK are stored inverted, as Adobe's programs have them.
const (
	Grey Space = iota
	YCbCr
	RGB
	CMYK
	YCCK // CMYK, whose first three are stored as if they were red, green and blue, and not inverted
)

// A Header is what precedes the pixels.
type Header struct {
	Size  image.Point
	Space Space
	// Exif is the EXIF segment, or nil.
	Exif []byte
}

// A Plane is the samples of one component.
type Plane struct {
	Pix    []uint8
	Stride int
	// Every is how many pixels a sample stands for, across and down.
	Every image.Point
}

// A Decoder keeps its memory from one file to the next. Its zero value is ready.
type Decoder struct {
	file
	tables       [2][4]huffman // for DC and AC coefficients
	samples      []uint8
	coefficients []block
	nonzero      []uint64
	bits         bitReader
}

// file is what has been read of one file.
type file struct {
	Header
	rest            []byte
	components      []component
	units           image.Point // the minimum coded units across and down
	progressive     bool
	quantizers      [4]*quantizer
	codes           [2][4][]byte // the definitions of the Huffman tables
	restartInterval int
	jfif            bool
	adobe           []byte
}

type component struct {
	Plane
	id, table byte
	sampling  image.Point // its blocks in a minimum coded unit
	// quantizer is the table as it was at the component's first scan, and nil before that.
	quantizer *quantizer
	// A progressive file gathers every block's coefficients, and a bit for each that is not 0, in zigzag order.
	coefficients []block
	nonzero      []uint64
}

// Markers.
const (
	baselineFrame    = 0xc0
	extendedFrame    = 0xc1
	progressiveFrame = 0xc2
	huffmanTables    = 0xc4
	lastFrame        = 0xcf
	firstRestart     = 0xd0
	startOfImage     = 0xd8
	endOfImage       = 0xd9
	startOfScan      = 0xda
	quantizerTables  = 0xdb
	defineRestart    = 0xdd
	app0             = 0xe0
	app1             = 0xe1
	app14            = 0xee
)

// maxScans is far above the ten or so of real files. Each scan visits all blocks, however short it is.
const maxScans = 256

// ReadHeader reads up to the first scan.
func ReadHeader(data []byte) (Header, error) {
	var f file
	_, err := f.start(data)
	return f.Header, err
}

// Decode gives a file's components, which are valid until the next call.
func (d *Decoder) Decode(data []byte) (Header, []Plane, error) {
	d.file = file{}
	scan, err := d.start(data)
	if err == nil {
		err = d.allocate()
	}
	for scans := 0; err == nil && scan != nil; scans++ {
		if scans == maxScans {
			return d.Header, nil, UnsupportedError(fmt.Sprint("over ", maxScans, " scans"))
		}
		if err = d.decodeScan(scan); err != nil || !d.progressive && d.allScanned() {
			break
		}
		scan, err = d.nextScan()
	}
	if err == nil && !d.allScanned() {
		err = errCutShort
	}
	if err != nil {
		return d.Header, nil, err
	}
	planes := make([]Plane, len(d.components))
	for i := range d.components {
		c := &d.components[i]
		for at := range c.coefficients {
			c.reconstruct(&c.coefficients[at], at%(c.Stride/8), at/(c.Stride/8))
		}
		planes[i] = c.Plane
	}
	return d.Header, planes, nil
}

func (f *file) allScanned() bool {
	return !slices.ContainsFunc(f.components, func(c component) bool { return c.quantizer == nil })
}

// start returns the header of the first scan.
func (f *file) start(data []byte) (scan []byte, err error) {
	f.rest = data
	if scan, err = f.nextScan(); err != nil {
		return nil, err
	}
	if scan == nil || f.components == nil {
		return nil, errors.New("it holds no pixels")
	}
	f.Space = f.space()
	return scan, nil
}

// space follows libjpeg, since the standard leaves colours to other conventions.
func (f *file) space() Space {
	const transform = 11 // where Adobe's segment says whether the colours were converted
	c, hasAdobe := f.components, len(f.adobe) > transform
	switch {
	case len(c) == 1:
		return Grey
	case len(c) == 4 && hasAdobe && f.adobe[transform] != 0:
		return YCCK
	case len(c) == 4:
		return CMYK
	case f.jfif:
		return YCbCr
	case hasAdobe && f.adobe[transform] == 0, !hasAdobe && c[0].id == 'R' && c[1].id == 'G' && c[2].id == 'B':
		return RGB
	}
	return YCbCr
}

// nextMarker passes over any stray bytes before a marker, which some cameras and editors leave.
func (f *file) nextMarker() (byte, error) {
	for {
		if _, f.rest, _ = bytes.Cut(f.rest, []byte{0xff}); len(f.rest) == 0 {
			return 0, errCutShort
		}
		if marker := f.rest[0]; marker != 0 && marker != 0xff {
			f.rest = f.rest[1:]
			return marker, nil
		}
	}
}

// nextScan reads segments up to the header of a scan, and returns that, or nil at the end of the image.
func (f *file) nextScan() ([]byte, error) {
	for {
		marker, err := f.nextMarker()
		if err != nil || marker == endOfImage {
			return nil, err
		}
		if marker >= firstRestart && marker <= startOfImage { // These stand alone.
			continue
		}
		if len(f.rest) < 2 || int(binary.BigEndian.Uint16(f.rest)) > len(f.rest) {
			return nil, errCutShort
		}
		end := max(2, binary.BigEndian.Uint16(f.rest))
		segment := f.rest[2:end]
		if f.rest = f.rest[end:]; marker == startOfScan {
			return segment, nil
		}
		if err := f.readSegment(marker, segment); err != nil {
			return nil, err
		}
	}
}

func (f *file) readSegment(marker byte, segment []byte) error {
	starts := func(text string) bool { return bytes.HasPrefix(segment, []byte(text)) }
	switch {
	case marker == baselineFrame, marker == extendedFrame, marker == progressiveFrame:
		f.progressive = marker == progressiveFrame
		return f.readFrame(segment)
	case marker == huffmanTables:
		return f.readCodes(segment)
	case marker < baselineFrame:
		return invalid("marker")
	case marker <= lastFrame:
		return UnsupportedError("lossless, hierarchical or arithmetic coding")
	case marker == quantizerTables:
		return f.readQuantizers(segment)
	case marker == defineRestart && len(segment) != 2:
		return invalid("restart interval")
	case marker == defineRestart:
		f.restartInterval = int(binary.BigEndian.Uint16(segment))
	case marker == app0 && starts("JFIF\x00"):
		f.jfif = true
	case marker == app1 && starts("Exif\x00\x00") && f.Exif == nil:
		f.Exif = segment
	case marker == app14 && starts("Adobe"):
		f.adobe = segment
	}
	return nil
}

func (f *file) readFrame(segment []byte) error {
	if f.components != nil || len(segment) < 6 || len(segment) != 6+3*int(segment[5]) {
		return invalid("frame header")
	}
	f.Size = image.Pt(int(binary.BigEndian.Uint16(segment[3:])), int(binary.BigEndian.Uint16(segment[1:])))
	switch bits, count := segment[0], segment[5]; {
	case bits != 8:
		return UnsupportedError(fmt.Sprint("samples of ", bits, " bits"))
	case count != 1 && count != 3 && count != 4:
		return UnsupportedError(fmt.Sprint(count, " components"))
	case f.Size.X == 0 || f.Size.Y == 0:
		return UnsupportedError("no size in its header")
	}
	var most image.Point
	for entry := range slices.Chunk(segment[6:], 3) {
		c := component{id: entry[0], sampling: image.Pt(int(entry[1]>>4), int(entry[1]&15)), table: entry[2]}
		if !c.sampling.In(image.Rect(1, 1, 5, 5)) || int(c.table) >= len(f.quantizers) {
			return invalid("frame header")
		}
		f.components, most = append(f.components, c), image.Pt(max(most.X, c.sampling.X), max(most.Y, c.sampling.Y))
	}
	f.units = cover(f.Size, most.Mul(8))
	for i := range f.components {
		c := &f.components[i]
		if most.X%c.sampling.X != 0 || most.Y%c.sampling.Y != 0 {
			return UnsupportedError("fractional subsampling")
		}
		c.Every, c.Stride = cover(most, c.sampling), 8*c.sampling.X*f.units.X
	}
	return nil
}

// cover is how many tiles it takes to cover a rectangle, across and down.
func cover(size, tile image.Point) image.Point {
	return image.Pt((size.X+tile.X-1)/tile.X, (size.Y+tile.Y-1)/tile.Y)
}

func (f *file) readQuantizers(segment []byte) error {
	for len(segment) > 0 {
		width, table := 1+int(segment[0]>>4), int(segment[0]&15)
		if width > 2 || table >= len(f.quantizers) || len(segment) <= 64*width {
			return invalid("quantisation table")
		}
		q := new(quantizer)
		for i, b := range segment[1:][:64*width] {
			q[zigzag[i/width]] = q[zigzag[i/width]]<<8 | int32(b)
		}
		f.quantizers[table], segment = q, segment[1+64*width:]
	}
	return nil
}

// allocate gives every component whole minimum coded units.
func (d *Decoder) allocate() error {
	blocksOf := func(c component) int { return d.units.X * d.units.Y * c.sampling.X * c.sampling.Y }
	total := 0
	for _, c := range d.components {
		total += blocksOf(c)
		// Every block takes a bit at least, so a header alone cannot claim much memory.
		if blocks := cover(d.Size, c.Every.Mul(8)); blocks.X*blocks.Y > 8*len(d.rest) {
			return errCutShort
		}
	}
	d.samples = slices.Grow(d.samples[:0], 64*total)
	if d.progressive {
		d.coefficients, d.nonzero = append(d.coefficients[:0], make([]block, total)...), append(d.nonzero[:0], make([]uint64, total)...)
	}
	first := 0
	for i := range d.components {
		c := &d.components[i]
		end := first + blocksOf(*c)
		if c.Pix = d.samples[64*first : 64*end]; d.progressive {
			c.coefficients, c.nonzero = d.coefficients[first:end], d.nonzero[first:end]
		}
		first = end
	}
	return nil
}
