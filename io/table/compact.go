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
func (c Column) expanded() Column { return c.expandedIn(new(scratch)) }

// expandedIn gives a column that is valid until the scratch is used again.
func (c Column) expandedIn(s *scratch) Column {
	switch c.standsFor {
	case KindFloat64:
		s.float64s = resized(s.float64s, c.Len())
		for row, v := range c.float32s {
			if s.float64s[row] = float64(v); math.IsNaN(float64(v)) {
				s.float64s[row] = math.NaN() // whose bits are in the column's hash
			}
		}
		return Float64(c.name, s.float64s)
	case KindInt:
		s.ints, s.nulls = resized(s.ints, c.Len()), resized(s.nulls, c.Len())
		ints, nulls := s.ints, s.nulls
		for row, v := range c.float32s {
			null := math.IsNaN(float64(v))
			ints[row], nulls[row] = int64(v)*int64(1-bit(null)), null
		}
		return Column{name: c.name, kind: KindInt, ints: ints, nulls: nulls}
	}
	return c
}
