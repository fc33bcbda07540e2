package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/internal/seq"
)

// Matrix copies the named columns into a rows × columns matrix. With no names
// it takes every column but [ID]. A missing or infinite value is an error.
func (t *Table) Matrix(names ...string) (*mat.Dense, error) {
	return t.MatrixOf(seq.UpTo(t.Len()), names...)
}

// MatrixOf is [Table.Matrix] for some rows.
func (t *Table) MatrixOf(rows []int, names ...string) (*mat.Dense, error) {
	if len(names) == 0 {
		names = t.Without(ID).Names()
	}
	if len(names) == 0 || len(rows) == 0 {
		return nil, errors.New("the table holds no values")
	}
	columns := make([]Column, len(names))
	for j, name := range names {
		if columns[j], _ = t.Column(name); columns[j].kind != KindFloat32 {
			values, err := t.Floats(name)
			if err != nil {
				return nil, err
			}
			columns[j] = Float64(name, values)
		}
	}
	const tile = 128 // rows that are filled while their memory is in the cache
	m, finite := mat.NewDense(len(rows), len(names), nil), true
	for first := 0; first < len(rows); first += tile {
		some, out := rows[first:min(first+tile, len(rows))], m.RawMatrix().Data[first*len(names):]
		for j := range columns {
			if c := &columns[j]; c.kind == KindFloat32 {
				finite = gather(out[j:], len(names), c.float32s, some) && finite
			} else {
				finite = gather(out[j:], len(names), c.float64s, some) && finite
			}
		}
	}
	for j := 0; !finite; j++ {
		if i := slices.IndexFunc(mat.Col(nil, j, m), func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }); i >= 0 {
			return nil, fmt.Errorf("column %q, %s: the value is missing, NaN or infinite; correct it or leave the row out", names[j], t.DescribeRow(rows[i]))
		}
	}
	return m, nil
}

// gather copies the values of some rows a stride apart, and reports whether all are finite.
func gather[T float32 | float64](dst []float64, stride int, values []T, rows []int) bool {
	finite := true
	for i, row := range rows {
		v := float64(values[row])
		if dst[i*stride] = v; !(math.Abs(v) <= math.MaxFloat64) {
			finite = false
		}
	}
	return finite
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
