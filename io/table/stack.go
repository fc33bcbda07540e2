package table

import "slices"

// Stack puts tables one below another. The result has every column of any of
// them, missing where a table lacks it, and of a kind that holds all its values.
func Stack(tables ...*Table) *Table {
	var columns []Column
	seen := map[string]bool{}
	for _, t := range tables {
		for _, c := range t.columns {
			if !seen[c.name] {
				seen[c.name] = true
				columns = append(columns, stackColumn(c, tables))
			}
		}
	}
	return New(columns...)
}

func stackColumn(first Column, tables []*Table) Column {
	parts := make([]Column, len(tables))
	for i, t := range tables {
		if j, ok := t.index[first.name]; ok {
			parts[i] = t.columns[j]
		} else {
			parts[i] = Missing(first.name, first.Kind(), t.Len())
		}
	}
	return concat(parts)
}

// Missing makes a column of n missing values.
func Missing(name string, kind Kind, n int) Column {
	return Column{name: name, kind: kind}.Take(slices.Repeat([]int{-1}, n))
}

// Wider is the kind that holds the values of both kinds.
func (k Kind) Wider(other Kind) Kind {
	switch {
	case k == other:
		return k
	case k == KindText || other == KindText || k == KindBool || other == KindBool:
		return KindText
	default:
		return KindFloat64
	}
}

// As converts the column to a kind that [Kind.Wider] gave.
func (c Column) As(kind Kind) Column {
	switch c = c.expanded(); kind {
	case c.kind:
		return c
	case KindText:
		return Text(c.name, c.Strings()).WithNulls(collect(c.Len(), c.IsNull))
	default:
		return Float64(c.name, c.Numbers())
	}
}

func concat(parts []Column) Column {
	if len(parts) == 1 {
		return parts[0]
	}
	out := Column{name: parts[0].name, kind: parts[0].Kind()}
	for _, part := range parts {
		out.kind = out.kind.Wider(part.Kind())
	}
	parts = collect(len(parts), func(i int) Column { return parts[i].As(out.kind) })
	out.texts = joined(parts, func(c Column) []string { return c.texts })
	out.float64s = joined(parts, func(c Column) []float64 { return c.float64s })
	out.float32s = joined(parts, func(c Column) []float32 { return c.float32s })
	out.ints = joined(parts, func(c Column) []int64 { return c.ints })
	out.bools = joined(parts, func(c Column) []bool { return c.bools })
	start := 0
	for _, part := range parts {
		for row, null := range part.nulls {
			if null {
				out.setNull(start + row)
			}
		}
		start += part.Len()
	}
	return out
}

func joined[T any](parts []Column, values func(Column) []T) []T {
	return slices.Concat(collect(len(parts), func(i int) []T { return values(parts[i]) })...)
}
