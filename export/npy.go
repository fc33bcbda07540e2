package export

import (
	"bufio"
	"context"
	"encoding/binary"
	"math"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/artifact"
)

// writeArrays writes a table as one structured array. Features become a plain
// matrix instead, with their ids and axes beside it in BASE.rows.npy.
func writeArrays(ctx context.Context, base string, s *stack) error {
	fields, rows, err := measure(ctx, s)
	if err != nil {
		return err
	}
	labels := len(s.axes.Columns()) + 1
	if s.file != artifact.FeaturesFile || len(fields) <= labels {
		return writeRecords(ctx, base+".npy", s, fields, rows)
	}
	if err := writeRecords(ctx, base+".rows.npy", s, fields[:labels], rows); err != nil {
		return err
	}
	fields, common := fields[labels:], fields[labels].Type
	if slices.ContainsFunc(fields, func(f npy.Field) bool { return f.Type != common }) {
		common = array.Float64
	}
	for i := range fields {
		fields[i].Type = common
	}
	return writeElements(ctx, base+".npy", s, fields, func(out *bufio.Writer) (*npy.Writer, error) {
		return npy.NewWriter(out, common, rows, len(fields))
	})
}

func writeRecords(ctx context.Context, path string, s *stack, fields []npy.Field, rows int) error {
	return writeElements(ctx, path, s, fields, func(out *bufio.Writer) (*npy.Writer, error) {
		return npy.NewRecordWriter(out, fields, rows)
	})
}

// measure counts the rows and finds a type that holds each column.
func measure(ctx context.Context, s *stack) (fields []npy.Field, rows int, err error) {
	err = s.each(ctx, func(t *table.Table) error {
		if fields == nil {
			fields = make([]npy.Field, len(t.Columns()))
		}
		for i, c := range t.Columns() {
			fields[i] = npy.Field{Name: c.Name(), Type: widen(fields[i].Type, c)}
		}
		rows += t.Len()
		return nil
	})
	return fields, rows, err
}

// widen is the type for a column's values and for those that t was found for.
// NumPy has no missing value but NaN, so whole numbers with gaps become floats.
func widen(t array.Type, c table.Column) array.Type {
	switch c.Kind() {
	case table.KindText:
		size := max(t.Size, 4)
		for _, text := range c.Strings() {
			size = max(size, 4*utf8.RuneCountInString(text))
		}
		return array.Type{Kind: array.Unicode, Size: size}
	case table.KindFloat32:
		return array.Float32
	}
	if c.Kind() == table.KindFloat64 || t == array.Float64 || slices.ContainsFunc(c.Numbers(), math.IsNaN) {
		return array.Float64
	}
	if c.Kind() == table.KindBool {
		return array.Type{Kind: array.Bool, Size: 1}
	}
	return array.Int64
}

// writeElements writes the fields' columns row by row, below the header that start writes.
func writeElements(ctx context.Context, path string, s *stack, fields []npy.Field, start func(*bufio.Writer) (*npy.Writer, error)) error {
	return createFile(path, func(f *os.File) error {
		out := bufio.NewWriterSize(f, 1<<20)
		w, err := start(out)
		if err != nil {
			return err
		}
		if err := s.each(ctx, func(t *table.Table) error { return writeRows(w, t, fields) }); err != nil {
			return err
		}
		if err := w.Close(); err != nil {
			return err
		}
		return out.Flush()
	})
}

func writeRows(w *npy.Writer, t *table.Table, fields []npy.Field) (err error) {
	columns := make([]table.Column, len(fields))
	for i, field := range fields {
		if columns[i], err = t.Column(field.Name); err != nil {
			return err
		}
	}
	var record []byte
	for row := range t.Len() {
		record = record[:0]
		for i := range fields {
			record = appendElement(record, &columns[i], row, fields[i].Type)
		}
		if _, err := w.Write(record); err != nil {
			return err
		}
	}
	return nil
}

func appendElement(record []byte, c *table.Column, row int, t array.Type) []byte {
	if t.Kind == array.Unicode {
		end := len(record) + t.Size
		for _, letter := range c.String(row) {
			record = binary.LittleEndian.AppendUint32(record, uint32(letter))
		}
		return append(record, make([]byte, end-len(record))...)
	}
	switch v, _ := c.Float(row); t {
	case array.Int64:
		return binary.LittleEndian.AppendUint64(record, uint64(c.Ints()[row]))
	case array.Float64:
		return binary.LittleEndian.AppendUint64(record, math.Float64bits(v))
	case array.Float32:
		return binary.LittleEndian.AppendUint32(record, math.Float32bits(float32(v)))
	default:
		return append(record, byte(v))
	}
}
