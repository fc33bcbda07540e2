// Package images reads a collection of pictures or volumes of one shape, from
// memory or from files, and scales their values for a network.
package images

import "github.com/dcid/dcid/io/array"

// Type is the type of a set's values.
type Type int

const (
	// Uint8 values are pixels. A network sees them through [FromPixel].
	Uint8 Type = iota
	// Float32 values are in the machine's byte order. A network sees them as they are.
	Float32
)

// Element is how one value is stored.
func (t Type) Element() array.Type {
	if t == Uint8 {
		return array.Uint8
	}
	return array.Float32
}

// Size is the number of bytes in one value.
func (t Type) Size() int { return t.Element().Size }

// A Set is a numbered collection of images of one shape and type.
type Set interface {
	// Len is the number of images.
	Len() int
	// Shape is one image's two or three spatial axes, then its channels.
	Shape() []int
	// Type is the type of the values.
	Type() Type
	// Read fills dst, of Bytes(set) bytes, with one image in row-major order.
	// It is safe for concurrent use, and quick for rows in any order.
	Read(row int, dst []byte) error
}

// Bytes is the size of one image of the set.
func Bytes(s Set) int { return array.Len(s.Shape()) * s.Type().Size() }
