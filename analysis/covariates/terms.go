package covariates

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A term is a product of variables, in their order. Its factors divide the rows
// into cells, and it has a coefficient in each for the product of its numbers.
type term []power

// A power is a factor, or the term of a number's curve that has this position, from 1.
type power struct{ variable, degree int }

func (t term) has(variable int) bool {
	return slices.ContainsFunc(t, func(p power) bool { return p.variable == variable })
}

func (t term) times(p power) term {
	product := append(slices.Clone(t), p)
	slices.SortFunc(product, func(a, b power) int { return cmp.Compare(a.variable, b.variable) })
	return product
}

// cellCount is the number of combinations of the term's factors but one, which may be −1.
func (m *Model) cellCount(t term, except int) int {
	count := 1
	for _, p := range t {
		if p.variable != except {
			count *= max(1, m.variables[p.variable].levels)
		}
	}
	return count
}

// cells numbers each row's combination of the term's factors but one.
func (m *Model) cells(t term, except int) []int {
	cell := make([]int, m.rows)
	for _, p := range t {
		if v := m.variables[p.variable]; p.variable != except {
			for row, level := range v.level {
				cell[row] = cell[row]*v.levels + level
			}
		}
	}
	return cell
}

// evaluate gives the product of the term's numbers, centred in each cell, or ones if it has none.
func (m *Model) evaluate(t term) blockColumn {
	b := blockColumn{cell: m.cells(t, -1), cells: m.cellCount(t, -1), values: ones(m.rows)}
	numbers := false
	for _, p := range t {
		if curve := m.variables[p.variable].curve; curve != nil {
			floats.Mul(b.values, curve[p.degree-1])
			numbers = true
		}
	}
	if numbers {
		means := blockColumn{b.cell, b.cells, ones(m.rows)}
		means.normalize()
		means.remove(b.values)
	}
	return b
}

// columns spreads the term over a column for each cell of its factors but one.
func (m *Model) columns(t term, except int) [][]float64 {
	values, columns := m.evaluate(t).values, make([][]float64, m.cellCount(t, except))
	for row, cell := range m.cells(t, except) {
		if columns[cell] == nil {
			columns[cell] = make([]float64, m.rows)
		}
		columns[cell][row] = values[row]
	}
	return slices.DeleteFunc(columns, func(column []float64) bool { return column == nil })
}

func ones(n int) []float64 { return slices.Repeat([]float64{1}, n) }

// A blockColumn stands for a column for each cell, which has the values on the
// cell's rows and 0 elsewhere.
type blockColumn struct {
	cell   []int
	cells  int
	values []float64
}

// negligible is the sum of squares, of values of order 1, that counts as rounding error.
const negligible = 1e-9

// dots is each cell's inner product with y.
func (b blockColumn) dots(y []float64) []float64 {
	if b.cells == 1 {
		return []float64{floats.Dot(b.values, y)}
	}
	sums := make([]float64, b.cells)
	for row, cell := range b.cell {
		sums[cell] += b.values[row] * y[row]
	}
	return sums
}

// normalize scales each cell to length 1, or to 0 if it is negligible, and counts the former.
func (b blockColumn) normalize() (rank int) {
	scales := b.dots(b.values)
	for cell, squares := range scales {
		if scales[cell] = 0; squares > negligible {
			scales[cell] = 1 / math.Sqrt(squares)
			rank++
		}
	}
	for row, cell := range b.cell {
		b.values[row] *= scales[cell]
	}
	return rank
}

// remove takes from y its projection on a normalised block column.
func (b blockColumn) remove(y []float64) {
	weights := b.dots(y)
	if b.cells == 1 {
		floats.AddScaled(y, -weights[0], b.values)
		return
	}
	for row, cell := range b.cell {
		y[row] -= weights[cell] * b.values[row]
	}
}
