package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// Tags of TIFF, which EXIF shares.
const (
	compressionTag = 259
	photometricTag = 262
	orientationTag = 274
	planarTag      = 284
)

// exifMarker starts the block in a JPEG file, and some programs write it in other files too.
const exifMarker = "Exif\x00\x00"

// webpExif walks chunks of a name, a length and the content, which is padded to an even length.
func webpExif(data []byte) []byte {
	for data = data[12:]; len(data) >= 8; {
		end := int(min(8+int64(binary.LittleEndian.Uint32(data[4:])), int64(len(data))))
		if string(data[:4]) == "EXIF" {
			return data[8:end]
		}
		data = data[min(end+end%2, len(data)):]
	}
	return nil
}

// tiffTag is the whole number that the first directory has for a tag, or 0.
func tiffTag(data []byte, tag uint16) int {
	const entrySize, short = 12, 3
	if data = bytes.TrimPrefix(data, []byte(exifMarker)); len(data) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if data[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := data[min(int64(order.Uint32(data[4:])), int64(len(data)-2)):]
	for i := range min(int(order.Uint16(directory)), (len(directory)-2)/entrySize) {
		switch entry := directory[2+i*entrySize:]; {
		case order.Uint16(entry) != tag:
		case order.Uint16(entry[2:]) == short:
			return int(order.Uint16(entry[8:]))
		default:
			return int(order.Uint32(entry[8:]))
		}
	}
	return 0
}

// transposes reports whether an orientation swaps rows and columns.
func transposes(orientation int) bool { return orientation >= 5 && orientation <= 8 }

// orient turns a stored plane upright. Any orientation but 2 to 8 leaves it as it is.
func (d *Decoder) orient(plane []uint8, size image.Point, orientation int) []uint8 {
	if orientation < 2 || orientation > 8 {
		return plane
	}
	// first is the stored pixel that comes to the top left, and across and down are the steps from it.
	first, across, down, width := 0, 1, size.X, size.X
	if orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8 {
		first, across = size.X-1, -1
	}
	if orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7 {
		first, down = first+(size.Y-1)*size.X, -size.X
	}
	if transposes(orientation) {
		across, down, width = down, across, size.Y
	}
	// Strips keep the stored rows that they read in the processor's cache.
	const strip = 256
	upright := d.take(len(plane))
	for left := 0; left < width; left += strip {
		for y := range len(plane) / width {
			row, at := upright[y*width:][left:min(left+strip, width)], first+y*down+left*across
			for x := range row {
				row[x], at = plane[at], at+across
			}
		}
	}
	return upright
}
