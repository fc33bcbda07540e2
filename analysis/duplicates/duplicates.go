// Package duplicates finds points that are copies of each other, or nearly so.
package duplicates

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/internal/seq"
)

const (
	// MaxCopies is the size of the largest set that is found. A larger one is taken
	// for a class, such as blank images, and not for one subject.
	MaxCopies = 16
	// neighbours is the number of nearest points that measure the density around a point.
	neighbours = 2 * MaxCopies
	// maxRatio is the most that a copy's distance may be of the last neighbour's.
	maxRatio = 0.6
	// falseAlarms is the expected number of chance pairs in a whole data set.
	falseAlarms = 0.01

	// Neighbours are sought within the leaves of a few random projection trees, so that time is linear.
	trees, leafSize = 3, 512
)

// Equal lists the sets of 2 to [MaxCopies] rows that have one label.
func Equal(labels []string) [][]int {
	numbers, count := analysis.Number(labels)
	sets := make([][]int, count)
	for row, number := range numbers {
		sets[number] = append(sets[number], row)
	}
	return slices.DeleteFunc(sets, func(rows []int) bool { return len(rows) < 2 || len(rows) > MaxCopies })
}

// Near lists the sets of rows of x that are much closer together than chance allows.
//
// Around a point of a smooth density in m dimensions, the chance that one of the K
// nearest neighbours lies within d is at most K·(d/d_K)^m. A pair is a duplicate if
// that is small for both of its points, after Bonferroni's correction. m is the median of
// the points' own estimates, each from how the distance grows from K/2 to K neighbours.
// So data that fill a line or a plane, where close pairs are usual, have only exact copies.
func Near(ctx context.Context, x *mat.Dense, threads int) ([][]int, error) {
	n := x.RawMatrix().Rows
	var leaves [][]int
	for tree := range min(trees, (n+leafSize-1)/leafSize) {
		leaves = append(leaves, grow(x, seq.UpTo(n), rand.New(rand.NewPCG(uint64(tree), 1)))...)
	}
	pairs := make([][][2]int, len(leaves))
	err := parallel.For(ctx, threads, len(leaves), func(_, i int) error {
		for _, pair := range closePairs(analysis.TakeRows(x, leaves[i]), n) {
			pairs[i] = append(pairs[i], [2]int{leaves[i][pair[0]], leaves[i][pair[1]]})
		}
		return nil
	})
	roots := partition.NewSets(n)
	for _, pair := range slices.Concat(pairs...) {
		roots.Unite(pair[0], pair[1])
	}
	labels := make([]string, n)
	for row := range labels {
		labels[row] = strconv.Itoa(roots.Find(row))
	}
	return Equal(labels), err
}

// grow halves the rows at their median along the line between two random ones, down to leaves.
func grow(x *mat.Dense, rows []int, random *rand.Rand) [][]int {
	if len(rows) <= leafSize {
		return [][]int{rows}
	}
	direction := slices.Clone(x.RawRowView(rows[random.IntN(len(rows))]))
	floats.Sub(direction, x.RawRowView(rows[random.IntN(len(rows))]))
	along, order := make([]float64, len(rows)), make([]int, len(rows))
	for i, row := range rows {
		along[i] = floats.Dot(direction, x.RawRowView(row))
	}
	floats.Argsort(along, order)
	rows = seq.Pick(rows, order)
	return append(grow(x, rows[:len(rows)/2], random), grow(x, rows[len(rows)/2:], random)...)
}

// closePairs applies the test of [Near] to one leaf of a data set of total rows.
func closePairs(x *mat.Dense, total int) (pairs [][2]int) {
	n := x.RawMatrix().Rows
	squared, k := squaredDistances(x), min(neighbours, n-1)
	if k < 1 {
		return nil
	}
	last, growth, nearest := make([]float64, n), make([]float64, n), make([]float64, 0, k+2)
	for i := range n {
		nearest = smallest(nearest[:0], squared.RawRowView(i), k+1) // The point itself is the first.
		last[i], growth[i] = nearest[k], math.Inf(1)
		if half := nearest[(k+1)/2]; half > 0 && k >= 4 {
			growth[i] = math.Log(last[i]/half) / 2
		}
	}
	slices.Sort(growth)
	dimension := math.Ln2 / growth[n/2]
	ratio := min(maxRatio, math.Pow(falseAlarms/float64(total*k), 1/dimension))
	for i := range n {
		for j, d := range squared.RawRowView(i)[:i] {
			if d <= ratio*ratio*min(last[i], last[j]) {
				pairs = append(pairs, [2]int{i, j})
			}
		}
	}
	return pairs
}

// squaredDistances is exactly 0 between rows that differ by no more than rounding.
func squaredDistances(x *mat.Dense) *mat.Dense {
	const rounding = 1e-14
	n := x.RawMatrix().Rows
	origin := slices.Clone(x.RawRowView(0))
	for i := range n {
		floats.Sub(x.RawRowView(i), origin)
	}
	var d mat.Dense
	d.Mul(x, x.T())
	norms := make([]float64, n)
	for i := range norms {
		norms[i] = d.At(i, i)
	}
	for i := range n {
		row := d.RawRowView(i)
		for j, product := range row {
			if row[j] = norms[i] + norms[j] - 2*product; row[j] <= rounding*(norms[i]+norms[j]) {
				row[j] = 0
			}
		}
	}
	return &d
}

// smallest appends the k smallest values to an empty slice, in rising order.
func smallest(kept, values []float64, k int) []float64 {
	for _, v := range values {
		if len(kept) < k || v < kept[k-1] {
			at, _ := slices.BinarySearch(kept, v)
			kept = slices.Insert(kept, at, v)
			kept = kept[:min(len(kept), k)]
		}
	}
	return kept
}
