package dcor

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// A scalar is a variable of one column, sorted. For it h_kl is −2·min(|x_k|, |x_l|)
// when the two values have one sign and 0 otherwise, so that every sum splits
// into the values below zero and those above.
type scalar struct {
	// sides lists the rows of either sign, by rising magnitude.
	sides [2][]int
	// places and norms say where each row is in sides, and its magnitude.
	places []place
	norms  []float64
	rows   []float64
}

type place struct {
	magnitude  float64
	side, rank int32
}

func allScalar(variables []variable) bool {
	return !slices.ContainsFunc(variables, func(x variable) bool { return x.RawMatrix().Cols > 1 })
}

func newScalar(column variable) *scalar {
	x := mat.Col(nil, 0, column.Dense)
	for row, raw := range x {
		x[row] = column.value(raw, 0)
	}
	type entry struct {
		magnitude float64
		row       int
	}
	s := &scalar{places: make([]place, len(x)), norms: make([]float64, len(x)), rows: make([]float64, len(x))}
	entries := make([]entry, 0, len(x))
	for side := range s.sides {
		entries = entries[:0]
		for row, v := range x {
			if (v < 0) == (side == 0) {
				entries = append(entries, entry{math.Abs(v), row})
			}
		}
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.magnitude, b.magnitude) })
		s.sides[side] = make([]int, len(entries))
		below := 0.0
		for rank, e := range entries {
			s.sides[side][rank] = e.row
			s.places[e.row] = place{e.magnitude, int32(side), int32(rank)}
			s.norms[e.row] = e.magnitude
			s.rows[e.row] = -2 * (below + e.magnitude*float64(len(entries)-1-rank))
			below += e.magnitude
		}
	}
	return s
}

func newScalars(ctx context.Context, options Options, variables []variable) ([]*scalar, error) {
	scalars := make([]*scalar, len(variables))
	err := options.forEach(ctx, len(variables), func(_, i int) { scalars[i] = newScalar(variables[i]) })
	return scalars, err
}

func sumScalars(ctx context.Context, options Options, variables []variable) (sums, error) {
	scalars, err := newScalars(ctx, options, variables)
	if err != nil {
		return sums{}, err
	}
	s := sums{products: mat.NewSymDense(len(scalars), nil)}
	var pairs [][2]int
	for i, x := range scalars {
		s.rows, s.norms = append(s.rows, x.rows), append(s.norms, x.norms)
		for j := range i + 1 {
			pairs = append(pairs, [2]int{i, j})
		}
	}
	return s, options.forEach(ctx, len(pairs), func(_, task int) {
		i, j := pairs[task][0], pairs[task][1]
		s.products.SetSym(i, j, new(sweep).products(scalars[i], scalars[j], scalars[j].places))
		options.advance(1 / float64(len(pairs)))
	})
}

// A sweep holds the buffers for summing the products of two scalars.
type sweep struct {
	visits []place
	trees  [2]fenwick
}

// products is Σ h_kl·h'_kl over k ≠ l, where row k of x goes with y's value at
// places[k]. It visits the rows by falling |x|, so that each row holds the lower
// |x| of its pairs with those before it, and a tree sums the lower |y|.
func (w *sweep) products(x, y *scalar, places []place) float64 {
	total := 0.0
	for _, rows := range x.sides {
		for side := range w.trees {
			w.trees[side] = append(w.trees[side][:0], make(fenwick, len(y.sides[side])+1)...)
		}
		// Gathering first lets the cache misses overlap.
		w.visits = slices.Grow(w.visits[:0], len(rows))
		for _, row := range rows {
			w.visits = append(w.visits, places[row])
		}
		var seen [2]float64
		for i, p := range slices.Backward(w.visits) {
			count, sum := w.trees[p.side].below(int(p.rank))
			total += x.norms[rows[i]] * (sum + p.magnitude*(seen[p.side]-count))
			w.trees[p.side].add(int(p.rank), p.magnitude)
			seen[p.side]++
		}
	}
	return 8 * total // (−2)², and each pair in both orders
}

// A fenwick is a binary indexed tree of counts and sums, by rank from 0.
type fenwick []struct{ count, sum float64 }

func (f fenwick) add(rank int, value float64) {
	for i := rank + 1; i < len(f); i += i & -i {
		f[i].count++
		f[i].sum += value
	}
}

func (f fenwick) below(rank int) (count, sum float64) {
	for i := rank; i > 0; i &= i - 1 {
		count += f[i].count
		sum += f[i].sum
	}
	return count, sum
}
