package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Matrix copies the named columns into a rows × columns matrix. With no names
// it takes every column but [ID]. A missing or infinite value is an error.
func (t *Table) Matrix(names ...string) (*mat.Dense, error) {
	if len(names) == 0 {
		names = t.Without(ID).Names()
	}
	if len(names) == 0 || t.Len() == 0 {
		return nil, errors.New("the table holds no values")
	}
	const panelWidth = 16 // columns that are copied together, so that a write fills whole cache lines
	m, panel := mat.NewDense(t.Len(), len(names), nil), make([]float64, t.Len()*min(panelWidth, len(names)))
	for first := 0; first < len(names); first += panelWidth {
		rows, width := t.Len(), min(panelWidth, len(names)-first)
		for j, name := range names[first:][:width] {
			if err := t.copyFinite(panel[j*rows:][:rows], name); err != nil {
				return nil, err
			}
		}
		for row := range rows {
			out := m.RawRowView(row)[first:][:width]
			for j := range out {
				out[j] = panel[j*rows+row]
			}
		}
	}
	return m, nil
}

// copyFinite copies a column's numbers, and refuses one that is missing or infinite.
func (t *Table) copyFinite(dst []float64, name string) error {
	if c, _ := t.Column(name); c.kind == KindFloat32 {
		for row, v := range c.float32s {
			dst[row] = float64(v)
		}
	} else {
		values, err := t.Floats(name)
		if err != nil {
			return err
		}
		copy(dst, values)
	}
	if row := slices.IndexFunc(dst, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }); row >= 0 {
		return fmt.Errorf("column %q, %s: the value is missing, NaN or infinite; correct it or leave the row out", name, t.DescribeRow(row))
	}
	return nil
}

// FromMatrix makes a table of the ids and one float64 column for each of m's,
// named prefix1, prefix2, …. A nil m gives the ids alone.
func FromMatrix(ids []string, prefix string, m *mat.Dense) *Table {
	columns := []Column{Text(ID, ids)}
	if m != nil {
		for j := range m.RawMatrix().Cols {
			columns = append(columns, Float64(fmt.Sprint(prefix, j+1), mat.Col(nil, j, m)))
		}
	}
	return New(columns...)
}

// FromRows makes columns named prefix1, prefix2, … from values in row-major order.
func FromRows[T any](values []T, width int, prefix string, column func(string, []T) Column) []Column {
	const tile = 64 // rows that are copied while their memory is in the cache
	rows := len(values) / width
	transposed := make([]T, len(values))
	for start := 0; start < rows; start += tile {
		for j := range width {
			for row := start; row < min(start+tile, rows); row++ {
				transposed[j*rows+row] = values[row*width+j]
			}
		}
	}
	return collect(width, func(j int) Column { return column(fmt.Sprint(prefix, j+1), transposed[j*rows:][:rows]) })
}

// Classes lists a column's distinct values in the given rows, or in all if rows
// is nil. They are in the order of numbers if all are numbers, else of text.
func (c Column) Classes(rows []int) []string {
	if rows != nil {
		c = c.Take(rows)
	}
	seen := map[string]bool{}
	for _, text := range c.Strings() {
		seen[text] = true
	}
	delete(seen, "")
	classes := slices.Sorted(maps.Keys(seen))
	number := func(text string) float64 {
		v, _ := parseNumber(text)
		return v
	}
	if !slices.ContainsFunc(classes, func(text string) bool { return math.IsNaN(number(text)) }) {
		slices.SortStableFunc(classes, func(a, b string) int { return cmp.Compare(number(a), number(b)) })
	}
	return classes
}

// Indicators makes a column name=class for each class: 1 where the column has
// that value, missing where it is missing, and 0 elsewhere.
func (c Column) Indicators(classes []string) []Column {
	texts := c.Strings()
	return collect(len(classes), func(k int) Column {
		return Float64(c.name+"="+classes[k], collect(len(texts), func(row int) float64 {
			switch texts[row] {
			case classes[k]:
				return 1
			case "":
				return math.NaN()
			default:
				return 0
			}
		}))
	})
}
