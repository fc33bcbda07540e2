package hdf5

import (
	"errors"
	"fmt"

	"github.com/dcid/dcid/io/array"
)

// The classes of datatype.
const (
	integerClass  = 0
	floatClass    = 1
	stringClass   = 3
	enumClass     = 8
	variableClass = 9
)

// mantissaBits tells IEEE floats, by their size, from others such as bfloat16.
var mantissaBits = map[int]int{2: 10, 4: 23, 8: 52}

// parseDatatype also reports whether the elements are references to strings in a global heap.
func parseDatatype(c *cursor) (t array.Type, references bool, err error) {
	const bigEndian, signed, vax = 1 << 0, 1 << 3, 1 << 6
	class, bits, size := c.int(1)&15, c.int(3), c.int(4)
	if class == enumClass {
		// h5py keeps booleans as an enumeration, whose base type follows.
		class, bits, size = c.int(1)&15, c.int(3), c.int(4)
	}
	t = array.Type{Size: size, BigEndian: size > 1 && bits&bigEndian != 0}
	switch {
	case class == stringClass && size > 0:
		return array.Type{Kind: array.Bytes, Size: size}, false, c.err
	case class == variableClass && bits&15 == 1 && size == 8+c.file.addressSize:
		return array.Type{Kind: array.Bytes, Size: size}, true, c.err
	case class == integerClass && bits&signed != 0:
		t.Kind = array.Int
	case class == integerClass:
		t.Kind = array.Uint
	case class == floatClass:
		t.Kind = array.Float
	default:
		return t, false, errors.New("its elements are neither real numbers nor text; save each field as a plain array")
	}
	offset, precision := c.int(2), c.int(2)
	plain := offset == 0 && precision == 8*size && t.Numeric()
	if class == floatClass {
		c.skip(3)
		plain = plain && size <= 8 && c.int(1) == mantissaBits[size] && bits&vax == 0
	}
	if c.err == nil && !plain {
		return t, false, fmt.Errorf("its numbers have an unusual layout of %d bytes; save them as float32 or a plain integer type", size)
	}
	return t, false, c.err
}

// stringHeap finds the strings of variable length that elements refer to.
type stringHeap struct {
	walk        *walk
	collections map[int64]map[int]string
}

func (h *stringHeap) text(element []byte) (string, error) {
	c := &cursor{file: h.walk.File, data: element}
	length, address, index := c.int(4), c.address(), c.int(4)
	if length == 0 {
		return "", nil
	}
	if h.collections[address] == nil {
		objects, err := h.collection(address)
		if err != nil {
			return "", err
		}
		h.collections[address] = objects
	}
	text := h.collections[address][index]
	if len(text) != length {
		return "", corrupt("a string is missing from its heap")
	}
	return text, nil
}

func (h *stringHeap) collection(address int64) (map[int]string, error) {
	headerSize := 8 + h.walk.lengthSize
	c := h.walk.read(address, headerSize)
	c.expect("GCOL")
	c.skip(4)
	if size := c.length(); c.err == nil {
		c = h.walk.read(address+int64(headerSize), size-headerSize)
	}
	objects := map[int]string{}
	for c.err == nil && len(c.data) >= headerSize {
		index := c.int(2)
		if index == 0 { // the free space at the end
			break
		}
		c.skip(6)
		size := c.length()
		objects[index] = string(c.bytes(size))
		c.skip(-size & 7)
	}
	return objects, c.err
}
