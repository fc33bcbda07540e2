package analysis

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// mostDegree is the highest degree of the polynomials through which two traits are compared.
const mostDegree = 5

// ranks spreads the values evenly over (−1, 1). Ties share their mean.
func ranks(y []float64) []float64 {
	type entry struct {
		value float64
		row   int
	}
	entries := make([]entry, len(y))
	for row, value := range y {
		entries[row] = entry{value, row}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.value, b.value) })
	out := make([]float64, len(y))
	for first := 0; first < len(y); {
		last := first + 1
		for last < len(y) && entries[last].value == entries[first].value {
			last++
		}
		for _, e := range entries[first:last] {
			out[e.row] = float64(first+last)/float64(len(y)) - 1
		}
		first = last
	}
	return out
}

// polynomials of x, of rising degree from 1, as orthogonal [unit] vectors.
func polynomials(x []float64) [][]float64 {
	var basis [][]float64
	next := slices.Clone(x)
	for range mostDegree {
		floats.AddConst(-floats.Sum(next)/float64(len(next)), next)
		for _, earlier := range basis {
			floats.AddScaled(next, -floats.Dot(next, earlier), earlier)
		}
		if floats.Dot(next, next) < 1e-16 {
			break
		}
		basis = append(basis, unit(next))
		floats.MulTo(next, basis[len(basis)-1], x)
	}
	return basis
}
