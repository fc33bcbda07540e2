package dcor

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// A scalar is a variable of one column, sorted. For it h_kl is −2·min(|x_k|, |x_l|)
// when the two values have one sign and 0 otherwise, so that every sum splits
// into the values below zero and those above.
type scalar struct {
	// sides lists the rows of either sign, by falling magnitude.
	sides [2][]entry
	// places, norms and rows are by row. The last two are as in [sums].
	places      []place
	norms, rows []float64
}

type entry struct {
	magnitude float64
	row       int
}

// A place is a value's magnitude, and its rank by rising magnitude among those of
// its sign. The rank's bit signBit tells the sign.
type place struct {
	magnitude float64
	rank      uint32
}

const signBit = 31

func allScalar(variables []variable) bool {
	return !slices.ContainsFunc(variables, func(x variable) bool { return x.RawMatrix().Cols > 1 })
}

func newScalar(column variable) *scalar {
	n := column.RawMatrix().Rows
	s := &scalar{places: make([]place, n), norms: make([]float64, n), rows: make([]float64, n)}
	for row := range n {
		if v := column.value(column.At(row, 0), 0); v < 0 {
			s.sides[0] = append(s.sides[0], entry{-v, row})
		} else {
			s.sides[1] = append(s.sides[1], entry{v, row})
		}
	}
	for side, entries := range s.sides {
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.magnitude, a.magnitude) })
		below := 0.0
		for above, e := range slices.Backward(entries) {
			s.places[e.row] = place{e.magnitude, uint32(side)<<signBit | uint32(len(entries)-1-above)}
			s.norms[e.row] = e.magnitude
			s.rows[e.row] = -2 * (below + e.magnitude*float64(above))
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
type sweep struct{ points, spare []point }

// A point is a row's |x|, and the place of its y.
type point struct {
	x float64
	y place
}

// products is Σ h_kl·h'_kl over k ≠ l, where row k of x goes with y's value at places[k].
func (w *sweep) products(x, y *scalar, places []place) float64 {
	total := 0.0
	for _, entries := range x.sides {
		points := slices.Grow(w.points[:0], len(entries))[:len(entries)]
		w.points, w.spare = points, slices.Grow(w.spare[:0], len(entries))
		for i, e := range entries {
			points[i] = point{e.magnitude, places[e.row]}
		}
		_, negatives := w.divide(points, signBit)
		total += w.minima(points[:negatives], bits.Len(uint(len(y.sides[0]))))
		total += w.minima(points[negatives:], bits.Len(uint(len(y.sides[1]))))
	}
	return 8 * total // (−2)², and each pair in both orders
}

// minima is Σ min|x|·min|y| over the pairs of points, which come by falling |x|
// and whose ranks differ only in so many low bits.
func (w *sweep) minima(points []point, lowBits int) float64 {
	const few = 8
	if len(points) <= few {
		return minimaByPairs(points)
	}
	across, lows := w.divide(points, lowBits-1)
	return across + w.minima(points[:lows], lowBits-1) + w.minima(points[lows:], lowBits-1)
}

// divide moves the points whose ranks lack the bit to the front, keeping the order
// within each half, and sums the pairs across the halves. Of those, the low point
// has the lower |y| and the later point the lower |x|.
func (w *sweep) divide(points []point, bit int) (across float64, lows int) {
	spare, highs := w.spare[:len(points)], 0
	var lowSum, highCount float64
	for _, p := range points { // without branches, which would be mispredicted half of the time
		isHigh := int(p.y.rank>>bit) & 1
		high := float64(isHigh)
		lowY := p.y.magnitude - high*p.y.magnitude
		across += p.x * (high*lowSum + lowY*highCount)
		lowSum, highCount = lowSum+lowY, highCount+high
		points[lows], spare[highs] = p, p
		lows, highs = lows+1-isHigh, highs+isHigh
	}
	copy(points[lows:], spare[:highs])
	return across, lows
}

func minimaByPairs(points []point) (total float64) {
	for i, p := range points {
		for _, earlier := range points[:i] {
			total += p.x * min(p.y.magnitude, earlier.y.magnitude)
		}
	}
	return total
}
