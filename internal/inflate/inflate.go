// Package inflate decompresses gzip and zlib data whose size is known, from one
// buffer into another. Inflating is most of the time that loading a scan takes,
// and with no window to keep and no stream to suspend this is quicker
// than a streaming reader. The formats are those of RFC 1950, 1951 and 1952.
package inflate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
)

// Padding is the spare capacity that the compressed data should have. It is
// overwritten; without it the data is copied.
const Padding = 32

// The ways in which inflating fails.
var (
	ErrCutShort = errors.New("the compressed data is cut short")
	ErrCorrupt  = errors.New("the compressed data is corrupt")
	ErrChecksum = errors.New("the compressed data fails its checksum")
	ErrTooLong  = errors.New("the compressed data holds more than it should")
)

// Gzip inflates every member of a gzip file into dst, and returns the number of bytes.
func Gzip(dst, src []byte) (int, error) {
	d, total := new(decoder), 0
	src = pad(src)
	for {
		start, err := gzipHeader(src)
		if err != nil {
			return 0, err
		}
		n, rest, err := d.inflate(dst[total:], src[start:])
		switch {
		case err != nil:
			return 0, err
		case len(rest) < 8:
			return 0, ErrCutShort
		case binary.LittleEndian.Uint32(rest) != crc32.ChecksumIEEE(dst[total:total+n]), binary.LittleEndian.Uint32(rest[4:]) != uint32(n):
			return 0, ErrChecksum
		}
		total += n
		// Tape archives pad a file with zeros.
		if src = rest[8:]; len(bytes.TrimLeft(src, "\x00")) == 0 {
			return total, nil
		}
	}
}

// gzipHeader is the length of a member's header.
func gzipHeader(src []byte) (int, error) {
	const headerSum, extra, name, comment = 2, 4, 8, 16
	if len(src) < 12 {
		return 0, ErrCutShort
	}
	if string(src[:3]) != "\x1f\x8b\x08" {
		return 0, ErrCorrupt
	}
	flags, n := src[3], 10
	if flags&extra != 0 {
		n += 2 + int(binary.LittleEndian.Uint16(src[n:]))
	}
	for _, text := range []byte{name, comment} {
		if flags&text != 0 && n < len(src) {
			before, _, _ := bytes.Cut(src[n:], []byte{0})
			n += len(before) + 1
		}
	}
	if flags&headerSum != 0 {
		n += 2
	}
	if n >= len(src) {
		return 0, ErrCutShort
	}
	return n, nil
}

// Zlib inflates a zlib stream into dst, and returns the number of bytes.
func Zlib(dst, src []byte) (int, error) {
	const deflate, dictionary = 8, 0x20
	if len(src) < 2 {
		return 0, ErrCutShort
	}
	if src[0]&15 != deflate || src[1]&dictionary != 0 || binary.BigEndian.Uint16(src)%31 != 0 {
		return 0, ErrCorrupt
	}
	n, rest, err := new(decoder).inflate(dst, pad(src)[2:])
	switch {
	case err != nil:
		return 0, err
	case len(rest) < 4:
		return 0, ErrCutShort
	case binary.BigEndian.Uint32(rest) != adler32.Checksum(dst[:n]):
		return 0, ErrChecksum
	}
	return n, nil
}

func pad(src []byte) []byte { return append(src, make([]byte, Padding)...)[:len(src)] }
