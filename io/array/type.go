// Package array holds what the NumPy, HDF5 and NIfTI readers have in common:
// element types, their decoding, and an array that is read a block at a time.
package array

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/float16"
)

// A Kind is a family of element types, with NumPy's letter as its value.
type Kind byte

// The kinds of element.
const (
	Bool    Kind = 'b'
	Int     Kind = 'i'
	Uint    Kind = 'u'
	Float   Kind = 'f' // IEEE 754, of 2, 4, 8 or 16 bytes
	Bytes   Kind = 'S' // UTF-8, padded with zeros
	Unicode Kind = 'U' // UTF-32, padded with zeros
)

// A Type says how one element is stored.
type Type struct {
	Kind      Kind
	Size      int // bytes
	BigEndian bool
}

// The types that dcid itself writes. Every platform that it is built for is little-endian.
var (
	Uint8   = Type{Kind: Uint, Size: 1}
	Int64   = Type{Kind: Int, Size: 8}
	Float32 = Type{Kind: Float, Size: 4}
	Float64 = Type{Kind: Float, Size: 8}
)

// Numeric reports whether [Decode] takes the type.
func (t Type) Numeric() bool {
	switch t.Kind {
	case Bool:
		return t.Size == 1
	case Int, Uint:
		return t.Size == 1 || t.Size == 2 || t.Size == 4 || t.Size == 8
	case Float:
		return t.Size == 2 || t.Size == 4 || t.Size == 8 || t.Size == 16
	}
	return false
}

// String is NumPy's name for a number, such as "float32", or else "text".
func (t Type) String() string {
	switch t.Kind {
	case Bool:
		return "bool"
	case Int:
		return fmt.Sprint("int", 8*t.Size)
	case Uint:
		return fmt.Sprint("uint", 8*t.Size)
	case Float:
		return fmt.Sprint("float", 8*t.Size)
	}
	return "text"
}

// ByteOrder is the order of the type's bytes.
func (t Type) ByteOrder() binary.ByteOrder {
	if t.BigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// A Number is a Go type that elements decode to.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// AsBytes is the memory of the values, not a copy.
func AsBytes[T Number](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// Decode fills dst from as many elements of a numeric type at the start of raw.
// It converts as Go does, so choose a T that holds the values.
func Decode[T Number](dst []T, raw []byte, t Type) {
	if floats, ok := any(dst).([]float32); ok && widen(floats, raw, t) {
		return
	}
	switch [2]int{int(t.Kind), t.Size} {
	case [2]int{'b', 1}, [2]int{'u', 1}:
		decode(dst, raw, t, convert[T, uint8])
	case [2]int{'u', 2}:
		decode(dst, raw, t, convert[T, uint16])
	case [2]int{'u', 4}:
		decode(dst, raw, t, convert[T, uint32])
	case [2]int{'u', 8}:
		decode(dst, raw, t, convert[T, uint64])
	case [2]int{'i', 1}:
		decode(dst, raw, t, convert[T, int8])
	case [2]int{'i', 2}:
		decode(dst, raw, t, convert[T, int16])
	case [2]int{'i', 4}:
		decode(dst, raw, t, convert[T, int32])
	case [2]int{'i', 8}:
		decode(dst, raw, t, convert[T, int64])
	case [2]int{'f', 2}:
		decode(dst, raw, t, convertHalves[T])
	case [2]int{'f', 4}:
		decode(dst, raw, t, convert[T, float32])
	case [2]int{'f', 8}:
		decode(dst, raw, t, convert[T, float64])
	case [2]int{'f', 16}:
		for i := range dst {
			dst[i] = T(quad(raw[16*i:], t))
		}
	default:
		panic("array: cannot decode " + t.String() + " as numbers")
	}
}

// decode goes through a small buffer, which aligns the elements and stays in the processor's cache.
func decode[T, S Number](dst []T, raw []byte, t Type, convert func([]T, []S)) {
	buffer := make([]S, min(len(dst), 2048))
	for len(dst) > 0 {
		src := buffer[:min(len(buffer), len(dst))]
		stored := AsBytes(src)
		raw = raw[copy(stored, raw[:len(stored)]):]
		if t.BigEndian {
			swap(stored, t.Size)
		}
		convert(dst[:len(src)], src)
		dst = dst[len(src):]
	}
}

func swap(b []byte, size int) {
	switch size {
	case 2:
		for ; len(b) >= 2; b = b[2:] {
			binary.LittleEndian.PutUint16(b, binary.BigEndian.Uint16(b))
		}
	case 4:
		for ; len(b) >= 4; b = b[4:] {
			binary.LittleEndian.PutUint32(b, binary.BigEndian.Uint32(b))
		}
	case 8:
		for ; len(b) >= 8; b = b[8:] {
			binary.LittleEndian.PutUint64(b, binary.BigEndian.Uint64(b))
		}
	}
}

func convert[T, S Number](dst []T, src []S) {
	for ; len(dst) >= 4 && len(src) >= 4; dst, src = dst[4:], src[4:] {
		dst[0], dst[1], dst[2], dst[3] = T(src[0]), T(src[1]), T(src[2]), T(src[3])
	}
	for i, v := range src {
		dst[i] = T(v)
	}
}

func convertHalves[T Number](dst []T, src []uint16) {
	for i, bits := range src {
		// Below the normal range the fraction counts units of 2⁻²⁴, which float16 does not handle.
		if bits&0x7c00 == 0 {
			dst[i] = T(math.Copysign(float64(bits&0x3ff)/(1<<24), float64(int16(bits))))
		} else {
			dst[i] = T(float16.FromBits(bits).Float32())
		}
	}
}

// quad cuts an IEEE binary128 down to a float64.
func quad(raw []byte, t Type) float64 {
	high, low := t.ByteOrder().Uint64(raw[8:]), t.ByteOrder().Uint64(raw)
	if t.BigEndian {
		high, low = low, high
	}
	exponent, fraction := int(high>>48&0x7fff), high<<16>>12|low>>60
	if exponent == 0x7fff && fraction != 0 {
		return math.NaN()
	}
	return math.Copysign(math.Ldexp(float64(1<<52|fraction), exponent-16383-52), float64(int64(high)))
}
