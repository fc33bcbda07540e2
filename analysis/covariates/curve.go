package covariates

import (
	"fmt"
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
)

const (
	// A covariate with this few values, each in enough rows, gets a mean for
	// each, so that sites or scanners coded 1, 2, 3 need no order.
	mostLevels   = 10
	rowsPerLevel = 5

	mostKnots = 12
)

// Curve gives the terms of a smooth function of x: a cubic spline with knots at
// quantiles of the fitting rows. It has no knot below 64 rows, 1 at 64, 4 at
// 1,000 and 12 from 17,576. Outside the range of the fitting rows it goes on in
// a straight line. An x with few distinct values gets a broken line through them.
func Curve(name string, x []float64, fitRows []int) []Term { return curve(name, x, fitRows, mostKnots) }

func curve(name string, x []float64, fitRows []int, mostKnots int) []Term {
	sorted := seq.Pick(x, fitRows)
	slices.Sort(sorted)
	levels := slices.Compact(slices.Clone(sorted))
	if len(levels) < 2 {
		return nil
	}
	b := basis{x: x, low: sorted[0], high: sorted[len(sorted)-1]}
	terms := []Term{b.power(name, b.low, 1)}
	if hasFewLevels(len(levels), len(sorted)) {
		for _, level := range levels[1 : len(levels)-1] {
			terms = append(terms, b.power(fmt.Sprintf("%s>%v", name, level), level, 1))
		}
		return terms
	}
	terms = append(terms, b.power(name+"^2", b.low, 2), b.power(name+"^3", b.low, 3))
	knots := min(mostKnots, int(math.Cbrt(float64(len(sorted)))/2)-1)
	for k := 1; k <= knots; k++ {
		terms = append(terms, b.power(fmt.Sprintf("%s knot %d", name, k), sorted[k*len(sorted)/(knots+1)], 3))
	}
	return terms
}

func hasFewLevels(levels, rows int) bool { return levels <= min(mostLevels, rows/rowsPerLevel) }

// A basis makes truncated powers of x, which was fitted between low and high.
type basis struct {
	x         []float64
	low, high float64
}

// power is (x − knot)₊ to the degree, in units of the range, and its tangent beyond the range.
func (b basis) power(name string, knot float64, degree int) Term {
	values := make([]float64, len(b.x))
	for row, x := range b.x {
		inside := min(max(x, b.low), b.high)
		if inside < knot {
			continue
		}
		u, beyond := (inside-knot)/(b.high-b.low), (x-inside)/(b.high-b.low)
		lower := 1.0 // u to the degree − 1
		for range degree - 1 {
			lower *= u
		}
		values[row] = lower * (u + float64(degree)*beyond)
	}
	return Term{name, values}
}
