package table

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/dcid/dcid/internal/parallel"
	elements "github.com/dcid/dcid/io/array"
)

var arrowTypes = [...]arrow.DataType{
	KindText:    arrow.BinaryTypes.String,
	KindFloat64: arrow.PrimitiveTypes.Float64,
	KindFloat32: arrow.PrimitiveTypes.Float32,
	KindInt:     arrow.PrimitiveTypes.Int64,
	KindBool:    arrow.FixedWidthTypes.Boolean,
}

func (t *Table) schema() *arrow.Schema {
	return arrow.NewSchema(collect(len(t.columns), func(i int) arrow.Field {
		return arrow.Field{Name: t.columns[i].name, Type: arrowTypes[t.columns[i].Kind()], Nullable: true}
	}), nil)
}

// record is the table as an Arrow record batch. It shares the numbers' storage.
func (t *Table) record() arrow.Record {
	return array.NewRecord(t.schema(), collect(len(t.columns), func(i int) arrow.Array { return t.columns[i].array() }), int64(t.Len()))
}

func (c Column) array() arrow.Array {
	s := new(scratch)
	c = c.expandedIn(s)
	valid, nulls := c.validity(s)
	buffers := []*memory.Buffer{nil}
	if nulls > 0 {
		buffers[0] = memory.NewBufferBytes(valid)
	}
	for _, data := range c.buffers(s) {
		buffers = append(buffers, memory.NewBufferBytes(data))
	}
	return array.MakeFromData(array.NewData(arrowTypes[c.kind], c.Len(), buffers, nil, nulls, 0))
}

// A scratch is the memory for laying out one column after another, so that a large table leaves no garbage.
type scratch struct {
	float64s    []float64
	ints        []int64
	nulls       []bool
	offsets     []int32
	valid, data []byte
}

// resized has room for n values, which may be any.
func resized[T any](values []T, n int) []T { return slices.Grow(values[:0], n)[:n] }

// validity is Arrow's bitmap of the rows that have a value, or nil if all do.
func (c Column) validity(s *scratch) (bitmap []byte, nulls int) {
	switch c.kind {
	case KindFloat64:
		s.nulls = markNaN(s.nulls, c.float64s)
		c.nulls = s.nulls
	case KindFloat32:
		s.nulls = markNaN(s.nulls, c.float32s)
		c.nulls = s.nulls
	}
	s.valid = appendBits(s.valid[:0], c.nulls, false)
	if nulls = len(c.nulls) - bitutil.CountSetBits(s.valid, 0, len(c.nulls)); nulls == 0 {
		return nil, 0
	}
	return s.valid, nulls
}

func markNaN[T float32 | float64](marks []bool, values []T) []bool {
	marks = resized(marks, len(values))
	for i, v := range values {
		marks[i] = math.IsNaN(float64(v))
	}
	return marks
}

// bit is 1 for true. It takes no branch.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// appendBits adds a bit for each value, from the lowest of a byte on, which is set where the value is the given one.
func appendBits(bits []byte, values []bool, set bool) []byte {
	const gather = 0x0102040810204080 // brings the lowest bit of each byte to the top byte
	flip := byte(0xff * bit(!set))
	rest := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
	for ; len(rest) >= 8; rest = rest[8:] {
		bits = append(bits, byte(binary.LittleEndian.Uint64(rest)*gather>>56)^flip)
	}
	if len(rest) == 0 {
		return bits
	}
	var last byte
	for i, v := range rest {
		last |= (v ^ flip) & 1 << i
	}
	return append(bits, last)
}

// buffers is the column's values in Arrow's layout.
func (c Column) buffers(s *scratch) [][]byte {
	switch c.kind {
	case KindFloat64:
		return [][]byte{arrow.GetBytes(c.float64s)}
	case KindFloat32:
		return [][]byte{arrow.GetBytes(c.float32s)}
	case KindInt:
		return [][]byte{arrow.GetBytes(c.ints)}
	case KindBool:
		return [][]byte{appendBits(nil, c.bools, true)}
	default:
		offsets := resized(s.offsets, len(c.texts)+1)
		offsets[0] = 0
		for row, text := range c.texts {
			offsets[row+1] = offsets[row] + int32(len(text))
		}
		data := resized(s.data, int(offsets[len(c.texts)]))[:0]
		for _, text := range c.texts {
			data = append(data, text...)
		}
		s.offsets, s.data = offsets, data
		return [][]byte{arrow.GetBytes(offsets), data}
	}
}

// Hash writes each column's kind and values, but not its name, into a hash of its own, on several cores.
func Hash[H io.Writer](t *Table, newHash func() H) []H {
	hashes, scratches := make([]H, len(t.columns)), make([]scratch, t.workers())
	_ = parallel.For(context.Background(), len(scratches), len(hashes), func(worker, i int) error {
		s := &scratches[worker]
		c := t.columns[i].expandedIn(s)
		valid, nulls := c.validity(s)
		hashes[i] = newHash()
		fmt.Fprintln(hashes[i], c.kind, c.Len(), nulls)
		for _, data := range append(c.buffers(s), valid) {
			_, _ = hashes[i].Write(data) // A hash takes all that it is given.
		}
		return nil
	})
	return hashes
}

// fromChunks converts the pieces of one Arrow column.
func fromChunks(field arrow.Field, chunks []arrow.Array) Column {
	if len(chunks) == 0 {
		chunks = []arrow.Array{array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, 0)}
	}
	parts := make([]Column, len(chunks))
	for i, chunk := range chunks {
		parts[i] = fromArray(field.Name, chunk)
	}
	c := concat(parts)
	if len(chunks) == 1 { // The library's buffers are up to twice as long as their values.
		c.float64s, c.float32s, c.ints = slices.Clone(c.float64s), slices.Clone(c.float32s), slices.Clone(c.ints)
	}
	return c
}

func fromArray(name string, a arrow.Array) Column {
	if a.Len() > MaxRows {
		panic(errMetadata)
	}
	if dictionary, ok := a.(*array.Dictionary); ok {
		rows := make([]int, a.Len())
		for i := range rows {
			rows[i] = -1
			if a.IsValid(i) {
				rows[i] = dictionary.GetValueIndex(i)
			}
		}
		return fromArray(name, dictionary.Dictionary()).Take(rows)
	}
	c := arrayValues(name, a)
	if a.NullN() == 0 {
		return c
	}
	return c.WithNulls(collect(a.Len(), a.IsNull))
}

// arrayValues converts an array without regard to its nulls. Dates, lists and
// whatever else has no kind here become text.
func arrayValues(name string, a arrow.Array) Column {
	switch a := a.(type) {
	case *array.Float64:
		return Float64(name, a.Float64Values())
	case *array.Float32:
		return Float32(name, a.Float32Values())
	case *array.Float16:
		// The library's own conversion is wrong for the smallest numbers.
		values := make([]float32, a.Len())
		elements.Decode(values, arrow.GetBytes(a.Values()), elements.Type{Kind: elements.Float, Size: 2})
		return Float32(name, values)
	case *array.Decimal128, *array.Decimal256:
		return Text(name, collect(a.Len(), a.ValueStr)).As(KindFloat64)
	case *array.Int64:
		return Int(name, a.Int64Values())
	case *array.Int32:
		return Int(name, convert[int64](a.Int32Values()))
	case *array.Int16:
		return Int(name, convert[int64](a.Int16Values()))
	case *array.Int8:
		return Int(name, convert[int64](a.Int8Values()))
	case *array.Uint64:
		return fromUint64(name, a.Uint64Values())
	case *array.Uint32:
		return Int(name, convert[int64](a.Uint32Values()))
	case *array.Uint16:
		return Int(name, convert[int64](a.Uint16Values()))
	case *array.Uint8:
		return Int(name, convert[int64](a.Uint8Values()))
	case *array.Boolean:
		return Bool(name, collect(a.Len(), a.Value))
	case *array.Null:
		return Float64(name, collect(a.Len(), func(int) float64 { return math.NaN() }))
	case *array.String:
		return Text(name, collect(a.Len(), a.Value))
	case *array.Duration:
		return Int(name, convert[int64](a.DurationValues()))
	case interface{ Value(int) []byte }:
		return Text(name, collect(a.(arrow.Array).Len(), func(i int) string { return string(a.Value(i)) }))
	default:
		return Text(name, collect(a.Len(), a.ValueStr))
	}
}

// fromUint64 keeps values beyond int64, such as hashes, whole as text.
func fromUint64(name string, values []uint64) Column {
	ints := make([]int64, len(values))
	for i, v := range values {
		if v > math.MaxInt64 {
			return Text(name, collect(len(values), func(i int) string { return fmt.Sprint(values[i]) }))
		}
		ints[i] = int64(v)
	}
	return Int(name, ints)
}

func collect[T any](n int, value func(int) T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = value(i)
	}
	return out
}
