package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dcid/dcid/io/array"
)

// A Field is one member of a structured array's records.
type Field struct {
	Name string
	Type array.Type
}

// NewRecordWriter is [NewWriter] for a structured array of one axis. A record
// is its fields in order, with no padding.
func NewRecordWriter(w io.Writer, fields []Field, rows int) (*Writer, error) {
	size, members := 0, make([]string, len(fields))
	for i, field := range fields {
		// Python reads Go's escapes alike.
		members[i] = fmt.Sprintf("(%+q, %s)", field.Name, descriptor(field.Type))
		size += field.Type.Size
	}
	err := writeHeader(w, "["+strings.Join(members, ", ")+"]", []int{rows})
	return &Writer{w, rows * size}, err
}

// descriptor is a type as NumPy spells it, in quotes.
func descriptor(t array.Type) string {
	order, count := '<', t.Size
	if t.BigEndian {
		order = '>'
	}
	if t.Kind == array.Unicode {
		count /= 4
	}
	if t.Size == 1 || t.Kind == array.Bytes {
		order = '|'
	}
	return fmt.Sprintf("'%c%c%d'", order, t.Kind, count)
}

func writeHeader(w io.Writer, descr string, shape []int) error {
	_, err := io.WriteString(w, encodeHeader(descr, "False", array.FormatShape(shape)))
	return err
}

// encodeHeader takes its entries as Python literals. It uses format 1, or format 2
// for a header too long for that. The elements start at a multiple of 64 bytes.
func encodeHeader(descr, fortran, shape string) string {
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }", descr, fortran, shape)
	start, lengthSize := Magic+"\x01\x00", 2
	if len(text)+64 > math.MaxUint16 {
		start, lengthSize = Magic+"\x02\x00", 4
	}
	text += strings.Repeat(" ", 63-(len(start)+lengthSize+len(text))%64) + "\n"
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(text)))[:lengthSize]
	return start + string(length) + text
}
