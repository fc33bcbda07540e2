package dcor

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// A statistic is the inner product of two sums of terms, when row k of the left
// goes with row order[k] of the right. It is not safe for concurrent use.
type statistic func(order []int) float64

// storedRows is the most rows for which permutations work on stored distances:
// two matrices of 32 MiB.
const storedRows = 2048

func permutedStatistic(ctx context.Context, options Options, variables []variable, left, right []term) (func() statistic, error) {
	switch {
	case allScalar(variables):
		scalars, err := newScalars(ctx, options, variables)
		return func() statistic { return scalarStatistic(scalars, left, right) }, err
	case variables[0].RawMatrix().Rows <= storedRows:
		all, err := packAll(ctx, options, variables)
		if err != nil {
			return nil, err
		}
		shared := storedStatistic(all, left, right)
		return func() statistic { return shared }, nil
	default:
		shared := tiledStatistic(ctx, variables, left, right)
		return func() statistic { return shared }, nil
	}
}

func scalarStatistic(scalars []*scalar, left, right []term) statistic {
	var w sweep
	places, rows := make([]place, len(scalars[0].rows)), make([]float64, len(scalars[0].rows))
	return func(order []int) float64 {
		sum := 0.0
		for _, b := range right {
			y := scalars[b.variable]
			for k, row := range order {
				places[k], rows[k] = y.places[row], y.rows[row]
			}
			for _, a := range left {
				x := scalars[a.variable]
				sum += a.weight * b.weight * uInner(w.products(x, y, places), x.rows, rows)
			}
		}
		return sum
	}
}

func storedStatistic(variables []*packed, left, right []term) statistic {
	a, rowsA := storeTerms(variables, left)
	b, rowsB := storeTerms(variables, right)
	return func(order []int) float64 {
		half, permuted := 0.0, make([]float64, len(order))
		for k, row := range order {
			rowB, sum := b[row], 0.0
			for l, h := range a[k][:k] {
				sum += h * rowB[order[l]]
			}
			half += sum
			permuted[k] = rowsB[row]
		}
		return uInner(2*half, rowsA, permuted)
	}
}

// storeTerms sums the terms' matrices h, and returns that with its row sums.
func storeTerms(variables []*packed, terms []term) (h [][]float64, rows []float64) {
	n, blocks := variables[0].rows, variables[0].blocks()
	h, rows = matrix(blocks*side, blocks*side), make([]float64, n)
	t := new(tile)
	for _, term := range terms {
		for i := range blocks {
			for j := range blocks {
				variables[term.variable].fill(t, i, j)
				for r := range side {
					floats.AddScaled(h[i*side+r][j*side:][:side], term.weight, t[r*side:][:side])
				}
			}
		}
	}
	for k := range rows {
		rows[k] = floats.Sum(h[k])
	}
	return h, rows
}

func tiledStatistic(ctx context.Context, variables []variable, left, right []term) statistic {
	var fixed []*packed
	for _, a := range left {
		fixed = append(fixed, pack(variables[a.variable], nil))
	}
	return func(order []int) float64 {
		all := append([]*packed(nil), fixed...)
		for _, b := range right {
			all = append(all, pack(variables[b.variable], order))
		}
		s, err := sumTiles(ctx, Options{Threads: 1}, all)
		if err != nil {
			return math.NaN() // ctx has ended, which the caller reports
		}
		sum := 0.0
		for i, a := range left {
			for j, b := range right {
				sum += a.weight * b.weight * s.unbiased(i, len(left)+j)
			}
		}
		return sum
	}
}
