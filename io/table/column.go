package table

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Kind is the type of a column's values.
type Kind int

// The kinds of column.
const (
	KindText Kind = iota
	KindFloat64
	KindFloat32
	KindInt
	KindBool
)

func (k Kind) String() string {
	return [...]string{"text", "float64", "float32", "int", "bool"}[k]
}

// A Column is a named list of values of one kind, any of which may be missing.
// It shares the slices that it is given and returns: do not change them.
type Column struct {
	name string
	kind Kind
	// standsFor is the kind that a compacted column shows, and else zero.
	standsFor Kind

	// Only the slice of the column's kind is set.
	texts    []string
	float64s []float64
	float32s []float32
	ints     []int64
	bools    []bool

	// nulls is nil when nothing is missing, and for floats, which use NaN.
	nulls []bool
}

// Text makes a column of text.
func Text(name string, values []string) Column {
	return Column{name: name, kind: KindText, texts: values}
}

// Float64 makes a column of numbers, in which NaN is a missing value.
func Float64(name string, values []float64) Column {
	return Column{name: name, kind: KindFloat64, float64s: values}
}

// Float32 makes a column of single-precision numbers, in which NaN is a missing value.
func Float32(name string, values []float32) Column {
	return Column{name: name, kind: KindFloat32, float32s: values}
}

// Int makes a column of whole numbers.
func Int[T int | int64](name string, values []T) Column {
	ints, ok := any(values).([]int64)
	if !ok {
		ints = convert[int64](values)
	}
	return Column{name: name, kind: KindInt, ints: ints}
}

// Bool makes a column of true and false.
func Bool(name string, values []bool) Column {
	return Column{name: name, kind: KindBool, bools: values}
}

// Name is the column's name.
func (c Column) Name() string { return c.name }

// Kind is the type of the column's values.
func (c Column) Kind() Kind { return cmp.Or(c.standsFor, c.kind) }

func (c Column) isFloat() bool { return c.Kind() == KindFloat64 || c.Kind() == KindFloat32 }

// Len is the number of rows.
func (c Column) Len() int {
	return len(c.texts) + len(c.float64s) + len(c.float32s) + len(c.ints) + len(c.bools)
}

// Renamed is the same values under another name.
func (c Column) Renamed(name string) Column {
	c.name = name
	return c
}

// WithNulls is the column with the marked rows missing too.
func (c Column) WithNulls(nulls []bool) Column {
	if !slices.Contains(nulls, true) {
		return c
	}
	rows := make([]int, c.Len())
	for i := range rows {
		rows[i] = i
		if nulls[i] {
			rows[i] = -1
		}
	}
	return c.Take(rows)
}

// IsNull reports whether a row's value is missing.
func (c Column) IsNull(row int) bool { return c.isNull(row) }

// isNull does not copy the column, which matters in a loop.
func (c *Column) isNull(row int) bool {
	switch c.kind {
	case KindFloat64:
		return math.IsNaN(c.float64s[row])
	case KindFloat32:
		return math.IsNaN(float64(c.float32s[row]))
	default:
		return c.nulls != nil && c.nulls[row]
	}
}

// String is a row's value as text, which reads back as the same value. It is
// empty for a missing value.
func (c Column) String(row int) string {
	if c.IsNull(row) {
		return ""
	}
	switch c.kind {
	case KindFloat64:
		return formatFloat(c.float64s[row], 64)
	case KindFloat32:
		return formatFloat(float64(c.float32s[row]), 32)
	case KindInt:
		return strconv.FormatInt(c.ints[row], 10)
	case KindBool:
		return strconv.FormatBool(c.bools[row])
	default:
		return c.texts[row]
	}
}

// formatFloat keeps exponents for extreme values, so that the float 1000001,
// which is what pandas makes of an id in a column with gaps, reads as that id.
// Zero has no sign, or it would be two classes.
func formatFloat(v float64, bits int) string {
	if v == 0 {
		return "0"
	}
	if size := math.Abs(v); size != 0 && (size < 1e-5 || size >= 1e16) {
		return strconv.FormatFloat(v, 'e', -1, bits)
	}
	return strconv.FormatFloat(v, 'f', -1, bits)
}

// Strings is every row's [Column.String].
func (c Column) Strings() []string {
	if c.kind == KindText {
		return c.texts
	}
	texts := make([]string, c.Len())
	for i := range texts {
		texts[i] = c.String(i)
	}
	return texts
}

// Float is a row's value as a number: NaN if it is missing, and 0 or 1 for a
// bool. It reports false for text that is not a number.
func (c Column) Float(row int) (float64, bool) {
	switch {
	case c.kind == KindFloat64:
		return c.float64s[row], true
	case c.kind == KindFloat32:
		return float64(c.float32s[row]), true
	case c.IsNull(row):
		return math.NaN(), true
	case c.kind == KindInt:
		return float64(c.ints[row]), true
	case c.kind == KindText:
		return parseNumber(c.texts[row])
	case c.bools[row]:
		return 1, true
	default:
		return 0, true
	}
}

// Numbers is every row's [Column.Float], with NaN for text that is no number.
// Users' columns go through [Table.Floats], which refuses such text.
func (c Column) Numbers() []float64 {
	if c.kind == KindFloat64 {
		return c.float64s
	}
	if c.kind == KindFloat32 {
		return convert[float64](c.float32s)
	}
	return collect(c.Len(), func(row int) float64 {
		v, _ := c.Float(row)
		return v
	})
}

// Ints is the values of a column of [KindInt], with 0 for a missing one.
func (c Column) Ints() []int64 { return c.expanded().ints }

// Take is the given rows, in that order. The row −1 gives a missing value.
func (c Column) Take(rows []int) Column {
	out := Column{name: c.name, kind: c.kind, standsFor: c.standsFor}
	switch c.kind {
	case KindFloat64:
		out.float64s = take(c.float64s, rows, math.NaN())
		return out
	case KindFloat32:
		out.float32s = take(c.float32s, rows, float32(math.NaN()))
		return out
	case KindText:
		out.texts = take(c.texts, rows, "")
	case KindInt:
		out.ints = take(c.ints, rows, 0)
	case KindBool:
		out.bools = take(c.bools, rows, false)
	}
	for i, row := range rows {
		if row < 0 || c.isNull(row) {
			out.setNull(i)
		}
	}
	return out
}

// allocate makes room for the values of the column's kind.
func (c *Column) allocate(rows int) {
	switch c.kind {
	case KindFloat32:
		c.float32s = make([]float32, rows)
	case KindFloat64:
		c.float64s = make([]float64, rows)
	case KindInt:
		c.ints = make([]int64, rows)
	case KindBool:
		c.bools = make([]bool, rows)
	default:
		c.texts = make([]string, rows)
	}
}

// slice is the rows from first up to end. It shares the storage.
func (c Column) slice(first, end int) Column {
	c.texts, c.float64s, c.float32s = part(c.texts, first, end), part(c.float64s, first, end), part(c.float32s, first, end)
	c.ints, c.bools, c.nulls = part(c.ints, first, end), part(c.bools, first, end), part(c.nulls, first, end)
	return c
}

func part[T any](values []T, first, end int) []T {
	if len(values) == 0 {
		return nil
	}
	return values[first:end]
}

func (c *Column) setNull(row int) {
	if c.nulls == nil {
		c.nulls = make([]bool, c.Len())
	}
	c.nulls[row] = true
}

func take[T any](values []T, rows []int, missing T) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		if row < 0 {
			out[i] = missing
		} else {
			out[i] = values[row]
		}
	}
	return out
}

type number interface {
	int | int8 | int16 | int32 | ~int64 | uint8 | uint16 | uint32 | float32 | float64
}

func convert[To, From number](values []From) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return out
}
