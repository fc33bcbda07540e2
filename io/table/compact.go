package table

import "math"

// Most columns of a biobank's table are codes and counts. In a large table such a
// column is held as float32, in half the memory, and still shows its own kind.

// compactDigits is the most digits of a whole number that float32 always holds.
const compactDigits = 7

// compacted is the column as float32, if its values are whole numbers that fit.
func (c Column) compacted() Column {
	const limit = 1 << 24
	if c.kind != KindFloat64 && c.kind != KindInt || c.has(func(v float64) bool { return v != math.Trunc(v) || math.Abs(v) > limit }) {
		return c
	}
	return Column{name: c.name, kind: KindFloat32, float32s: convert[float32](c.Numbers()), standsFor: c.kind}
}

// expanded undoes [Column.compacted].
func (c Column) expanded() Column {
	switch c.standsFor {
	case KindFloat64:
		values := convert[float64](c.float32s)
		for row, v := range values {
			if math.IsNaN(v) {
				values[row] = math.NaN() // whose bits are in the column's hash
			}
		}
		return Float64(c.name, values)
	case KindInt:
		return Int(c.name, convert[int64](c.float32s)).WithNulls(collect(c.Len(), c.isNull))
	}
	return c
}
