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
	return newSpline(seq.Pick(x, fitRows), mostKnots).terms(name, x)
}

// A Spline is truncated powers of a number, which was fitted between Low and High.
type Spline struct {
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	Powers []Power `json:"powers"`
}

// A Power is (x − Knot)₊ to the degree, in units of the range, and its tangent beyond the range.
type Power struct {
	Knot   float64 `json:"knot"`
	Degree int     `json:"degree"`
}

// newSpline sorts the values.
func newSpline(sorted []float64, mostKnots int) (s Spline) {
	slices.Sort(sorted)
	levels := slices.Compact(slices.Clone(sorted))
	if len(levels) < 2 {
		return s
	}
	s.Low, s.High = sorted[0], sorted[len(sorted)-1]
	if hasFewLevels(len(levels), len(sorted)) {
		for _, level := range levels[:len(levels)-1] {
			s.Powers = append(s.Powers, Power{level, 1})
		}
		return s
	}
	s.Powers = []Power{{s.Low, 1}, {s.Low, 2}, {s.Low, 3}}
	knots := min(mostKnots, int(math.Cbrt(float64(len(sorted)))/2)-1)
	for k := 1; k <= knots; k++ {
		s.Powers = append(s.Powers, Power{sorted[k*len(sorted)/(knots+1)], 3})
	}
	return s
}

func (s Spline) terms(name string, x []float64) (terms []Term) {
	for i, p := range s.Powers {
		terms = append(terms, Term{fmt.Sprint(name, " ", i+1), s.evaluate(p, x)})
	}
	return terms
}

func hasFewLevels(levels, rows int) bool { return levels <= min(mostLevels, rows/rowsPerLevel) }

func (s Spline) evaluate(p Power, all []float64) []float64 {
	values := make([]float64, len(all))
	for row, x := range all {
		inside := min(max(x, s.Low), s.High)
		if inside < p.Knot {
			continue
		}
		u, beyond := (inside-p.Knot)/(s.High-s.Low), (x-inside)/(s.High-s.Low)
		lower := 1.0 // u to the degree − 1
		for range p.Degree - 1 {
			lower *= u
		}
		values[row] = lower * (u + float64(p.Degree)*beyond)
	}
	return values
}
