// Package npy reads NumPy's .npy and .npz files and writes .npy files, a block
// at a time. It never runs a pickle.
//
// Headers are parsed by npyio. The elements are read here, since npyio loads an
// array whole, and headers are written here, since npyio writes one only for a
// whole Go value and does not pad it as NumPy does.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/sbinet/npyio"

	"github.com/dcid/dcid/io/array"
)

// Magic is how a .npy file begins.
const Magic = "\x93NUMPY"

const maxHeaderBytes = 1 << 20

// A Header describes the array in a .npy file.
type Header struct {
	Type  array.Type
	Shape []int
	// Fortran is true when the first axis varies fastest in the file.
	Fortran bool
	// Offset is where the elements start, in bytes.
	Offset int64
}

// The entries of the header, which is a Python dictionary.
var (
	descrEntry   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	fortranEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
	typeString   = regexp.MustCompile(`^([<>|=]?)([biufSU])(\d{1,6})$`)
)

// ReadHeader reads a header of format 1, 2 or 3, and leaves r at the first element.
func ReadHeader(r io.Reader) (Header, error) {
	var start [len(Magic) + 2 + 4]byte
	if _, err := io.ReadFull(r, start[:8]); err != nil || string(start[:6]) != Magic {
		return Header{}, errors.New("it is not a NumPy array; write one with numpy.save")
	}
	end := len(start)
	switch version := start[6]; version {
	case 1:
		end -= 2
	case 2, 3:
	default:
		return Header{}, fmt.Errorf("it has .npy format %d, and only 1 to 3 are known", version)
	}
	_, err := io.ReadFull(r, start[8:end])
	length := binary.LittleEndian.Uint32(start[8:])
	if length > maxHeaderBytes {
		return Header{}, fmt.Errorf("its header claims %d bytes; the file is corrupt", length)
	}
	text := make([]byte, length)
	if err == nil {
		_, err = io.ReadFull(r, text)
	}
	if err != nil {
		return Header{}, fmt.Errorf("its header is cut short: %w", err)
	}
	h, err := parseHeader(string(text))
	h.Offset = int64(end + len(text))
	return h, err
}

// parseHeader gives npyio the header as NumPy spells it today. It reads no other
// spelling: not format 3, other quotes, spaces or orders of keys, nor the L that
// Python 2 wrote after large numbers.
func parseHeader(text string) (Header, error) {
	descr, fortran, shape := descrEntry.FindStringSubmatch(text), fortranEntry.FindStringSubmatch(text), shapeEntry.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return Header{}, fmt.Errorf("its header is corrupt: %.80q", text)
	}
	t, err := parseType(descr[1])
	if err != nil {
		return Header{}, err
	}
	r, err := npyio.NewReader(strings.NewReader(encodeHeader(descriptor(t), fortran[1], "("+strings.ReplaceAll(shape[1], "L", "")+")")))
	if err != nil {
		return Header{}, fmt.Errorf("its header is corrupt: %.80w", err)
	}
	return Header{Type: t, Shape: r.Header.Descr.Shape, Fortran: r.Header.Descr.Fortran}, nil
}

func parseType(descr string) (array.Type, error) {
	if m := typeString.FindStringSubmatch(descr); m != nil {
		size, _ := strconv.Atoi(m[3])
		t := array.Type{Kind: array.Kind(m[2][0]), Size: size, BigEndian: m[1] == ">"}
		if t.Kind == array.Unicode {
			t.Size *= 4
		}
		// NumPy's 16-byte float is the C long double, whose layout the header does not give.
		if t.Numeric() && size <= 8 || size > 0 && (t.Kind == array.Bytes || t.Kind == array.Unicode) {
			return t, nil
		}
	}
	switch strings.TrimLeft(descr, "<>|=") {
	case "O":
		return array.Type{}, errors.New("it holds pickled Python objects, which are never loaded; save it after .astype(float) or .astype(str)")
	case "":
		return array.Type{}, errors.New("it is a structured array; save its fields as plain arrays, or as a table")
	}
	return array.Type{}, fmt.Errorf("its type %q is neither a real number nor text; save it after .astype(float)", descr)
}
