package picture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"slices"

	"github.com/dcid/dcid/internal/inflate"
)

// A pngFile is the chunks that matter here, as the W3C's specification has them.
type pngFile struct {
	size          image.Point
	depth, colour int
	interlaced    bool
	palette, exif []byte
	// pixels has the chunks of compressed data, each with its name and checksum.
	pixels [][]byte
}

// Colour types.
const pngGrey, pngRGB, pngIndexed, pngGreyAlpha, pngRGBA = 0, 2, 3, 4, 6

// pngTypes has the values in a pixel of each colour type, and the bits that each may have.
var pngTypes = map[int]struct {
	values int
	depths []int
}{
	pngGrey: {1, []int{1, 2, 4, 8, 16}}, pngRGB: {3, []int{8, 16}}, pngIndexed: {1, []int{1, 2, 4, 8}},
	pngGreyAlpha: {2, []int{8, 16}}, pngRGBA: {4, []int{8, 16}},
}

// readPNG walks chunks of a length, a name, the content and a checksum.
func readPNG(data []byte) (p pngFile, err error) {
	var header []byte
	for data = data[min(8, len(data)):]; len(data) >= 12 && string(data[4:8]) != "IEND" && err == nil; {
		end := 12 + int64(binary.BigEndian.Uint32(data))
		if end > int64(len(data)) {
			break
		}
		switch chunk := data[4:end]; string(chunk[:4]) {
		case "IHDR":
			header, err = checkChunk(chunk)
		case "PLTE":
			p.palette, err = checkChunk(chunk)
		case "eXIf":
			p.exif, err = checkChunk(chunk)
		case "IDAT":
			p.pixels = append(p.pixels, chunk)
		}
		data = data[end:]
	}
	if err != nil {
		return p, err
	}
	if len(header) != 13 || !slices.Contains(pngTypes[int(header[9])].depths, int(header[8])) || header[10] != 0 || header[11] != 0 || header[12] > 1 {
		return p, errors.New("invalid header")
	}
	p.size = image.Pt(int(binary.BigEndian.Uint32(header)), int(binary.BigEndian.Uint32(header[4:])))
	p.depth, p.colour, p.interlaced = int(header[8]), int(header[9]), header[12] == 1
	if p.colour == pngIndexed && p.palette == nil {
		return p, errors.New("it has no palette")
	}
	return p, nil
}

// checkChunk returns a chunk's content.
func checkChunk(chunk []byte) ([]byte, error) {
	end := len(chunk) - 4
	if crc32.ChecksumIEEE(chunk[:end]) != binary.BigEndian.Uint32(chunk[end:]) {
		return nil, fmt.Errorf("its chunk %s fails its checksum", chunk[:4])
	}
	return chunk[4:end], nil
}

func pngHeader(data []byte) (Header, []byte, error) {
	p, err := readPNG(data)
	return Header{p.size.X, p.size.Y, p.format()}, p.exif, err
}

func (p *pngFile) format() Format {
	if p.colour == pngGrey || p.colour == pngGreyAlpha {
		return Format{1, p.colour == pngGrey && p.depth == 16}
	}
	return Format{Channels: 3}
}

// A pngPass is the pixels from a first one on, at some steps across and down.
type pngPass struct {
	first, step, count image.Point
	// rowBytes includes the byte that names the row's filter.
	rowBytes int
}

// passes has one, or those of Adam7's seven that have pixels.
func (p *pngFile) passes() (passes []pngPass, bytes int) {
	grids := [][4]int{{0, 0, 1, 1}}
	if p.interlaced {
		grids = [][4]int{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}
	}
	for _, g := range grids {
		count := image.Pt((p.size.X-g[0]+g[2]-1)/g[2], (p.size.Y-g[1]+g[3]-1)/g[3])
		if count.X > 0 && count.Y > 0 {
			pass := pngPass{image.Pt(g[0], g[1]), image.Pt(g[2], g[3]), count, 1 + (count.X*p.pixelBits()+7)/8}
			passes, bytes = append(passes, pass), bytes+count.Y*pass.rowBytes
		}
	}
	return passes, bytes
}

func (p *pngFile) pixelBits() int { return pngTypes[p.colour].values * p.depth }

func (d *Decoder) decodePNG(data []byte) (planes [][]uint8, low []uint8, err error) {
	p, err := readPNG(data)
	if err != nil {
		return nil, nil, err
	}
	passes, bytes := p.passes()
	rows, err := d.inflatePNG(p.pixels, len(data), bytes)
	if err != nil {
		return nil, nil, err
	}
	// A plane takes its byte from each pixel at these offsets.
	format, offsets := p.format(), []int{0}
	if format.Deep {
		offsets = []int{0, 1}
	} else if p.colour == pngRGB || p.colour == pngRGBA {
		offsets = []int{0, p.depth / 8, 2 * p.depth / 8}
	}
	planes, pixelBytes := d.planes(len(offsets), p.size), (p.pixelBits()+7)/8
	for _, pass := range passes {
		above := make([]uint8, pass.rowBytes-1)
		for y := range pass.count.Y {
			row := rows[1:pass.rowBytes]
			if err := unfilter(rows[0], row, above, pixelBytes); err != nil {
				return nil, nil, err
			}
			for c, offset := range offsets {
				dst := planes[c][(pass.first.Y+y*pass.step.Y)*p.size.X:][pass.first.X:p.size.X]
				if p.depth < 8 {
					unpack(dst, pass.step.X, row, p.depth)
				} else {
					pick(dst, pass.step.X, row[offset:], pixelBytes)
				}
			}
			above, rows = row, rows[pass.rowBytes:]
		}
	}
	if format.Deep {
		return planes[:1], planes[1], nil
	}
	if p.colour == pngIndexed || p.depth < 8 {
		return d.lookUp(&p, planes[0]), nil, nil
	}
	return planes, nil, nil
}

func (d *Decoder) inflatePNG(chunks [][]byte, fileBytes, bytes int) ([]uint8, error) {
	const bestRatio = 1032 // of DEFLATE, so that a header alone cannot claim much memory
	if bytes/bestRatio > fileBytes {
		return nil, inflate.ErrCutShort
	}
	packed := d.take(fileBytes + inflate.Padding)[:0]
	for _, chunk := range chunks {
		content, err := checkChunk(chunk)
		if err != nil {
			return nil, err
		}
		packed = append(packed, content...)
	}
	rows := d.take(bytes)
	n, err := inflate.Zlib(rows, packed)
	if err == nil && n < bytes {
		err = inflate.ErrCutShort
	}
	return rows, err
}

// unpack fills every step-th byte of dst with a value of fewer than 8 bits.
func unpack(dst []uint8, step int, row []uint8, depth int) {
	for x, bit := 0, 0; x < len(dst); x, bit = x+step, bit+depth {
		dst[x] = row[bit/8] << (bit % 8) >> (8 - depth)
	}
}

// lookUp gives the colours that indices have in the palette, or the greys that few bits stand for.
func (d *Decoder) lookUp(p *pngFile, indices []uint8) [][]uint8 {
	planes := d.planes(p.format().Channels, p.size)
	for c, plane := range planes {
		var table [256]uint8
		for i := range 1 << p.depth {
			if p.colour == pngGrey {
				table[i] = uint8(i * 255 / (1<<p.depth - 1))
			} else if 3*i+c < len(p.palette) {
				table[i] = p.palette[3*i+c]
			}
		}
		for i, index := range indices {
			plane[i] = table[index]
		}
	}
	return planes
}

// unfilter adds to each byte what the filter predicts from the same byte of the pixels to its left and above.
func unfilter(filter uint8, row, above []uint8, pixelBytes int) error {
	const none, sub, up, average, paeth = 0, 1, 2, 3, 4
	rest := row[pixelBytes:]
	left, top, corner := row[:len(rest)], above[pixelBytes:][:len(rest)], above[:len(rest)]
	switch filter {
	case none:
	case sub:
		for i := range rest {
			rest[i] += left[i]
		}
	case up:
		for i, v := range above[:len(row)] {
			row[i] += v
		}
	case average:
		for i := range pixelBytes {
			row[i] += above[i] / 2
		}
		for i := range rest {
			rest[i] += uint8((uint(left[i]) + uint(top[i])) / 2)
		}
	case paeth:
		for i := range pixelBytes {
			row[i] += above[i]
		}
		for i := range rest {
			rest[i] += nearest(int32(left[i]), int32(top[i]), int32(corner[i]))
		}
	default:
		return errors.New("invalid filter")
	}
	return nil
}

// nearest is Paeth's predictor: whichever of a, b and c is nearest to a + b − c, the first on a tie.
// It chooses by masks, since a branch here could not be predicted.
func nearest(a, b, c int32) uint8 {
	swap := (a - b) & ((a - b) >> 31)
	low, high, threshold := b+swap, a-swap, 3*c-a-b
	return uint8(c + (high-c)&^((low-threshold)>>31) + (low-c)&^((threshold-high)>>31)&((low-threshold)>>31))
}
