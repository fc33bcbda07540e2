package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/internal/seq"
)

// Alignments gives each fit a map from its own Ẑ to one that all share, so that they can be
// averaged. The common Ẑ has the columns of the fit with the median number of them. Each
// column has mean 0 and standard deviation 1, and rises with the first trait. A fit learns
// its map from the rows that it did not hold out. One without a finite Ẑ gets a map without outputs.
func (p Pool) Alignments() []Map {
	maps := make([]Map, len(p))
	fits := slices.DeleteFunc(slices.Clone(p), func(f Fold) bool { return f.Z == nil })
	if len(fits) == 0 {
		return maps
	}
	slices.SortStableFunc(fits, func(a, b Fold) int { return a.Z.RawMatrix().Cols - b.Z.RawMatrix().Cols })
	reference := fits[(len(fits)-1)/2]
	signs, rowOf := reference.signs(), map[string]int{}
	if slices.ContainsFunc(fits, func(f Fold) bool { return !slices.Equal(f.IDs, reference.IDs) }) {
		for row, id := range reference.IDs {
			rowOf[id] = row
		}
	}
	for k, f := range p {
		if f.Z == nil {
			continue
		}
		var own, common []int
		for row, id := range f.IDs {
			at, ok := row, true
			if len(rowOf) > 0 {
				at, ok = rowOf[id]
			}
			if ok && !f.Test[row] {
				own, common = append(own, row), append(common, at)
			}
		}
		if len(own) < FewestHeldOut {
			continue
		}
		z := TakeRows(f.Z, own)
		if m, err := Regress(z, TakeRows(reference.Z, common)); err == nil {
			maps[k] = m.Then(standardizing(m.Apply(z), signs))
		}
	}
	return maps
}

// signs are those of the correlations of Ẑ's columns with the first trait.
func (f Fold) signs() (signs []float64) {
	rows := slices.DeleteFunc(seq.UpTo(len(f.IDs)), func(row int) bool { return f.Test[row] || math.IsNaN(f.Y[0][row]) })
	for _, z := range columnsOf(f.Z) {
		signs = append(signs, math.Copysign(1, stat.Covariance(seq.Pick(z, rows), seq.Pick(f.Y[0], rows), nil)))
	}
	return signs
}

// standardizing takes each column of x to mean 0 and standard deviation 1, times its sign.
func standardizing(x *mat.Dense, signs []float64) (m Map) {
	for j, column := range columnsOf(x) {
		mean, sd := stat.MeanStdDev(column, nil)
		weights := make([]float64, len(signs))
		if sd > 0 {
			weights[j] = signs[j] / sd
		}
		m.Center, m.Weights, m.Offset = append(m.Center, mean), append(m.Weights, weights), append(m.Offset, 0)
	}
	return m
}

// Aligned is the pool with each fit's Ẑ taken through its map.
func (p Pool) Aligned(maps []Map) Pool {
	aligned, columns := slices.Clone(p), 0
	for _, m := range maps {
		columns = max(columns, m.Outputs())
	}
	for k, f := range p {
		aligned[k].Z, aligned[k].Aligned = Align(maps[k], f.Z, len(f.IDs), columns), true
	}
	return aligned
}

// Align takes one fit's Ẑ on so many rows to a pool's of so many columns. A fit whose map has no outputs gets the mean, 0.
func Align(m Map, z *mat.Dense, rows, columns int) *mat.Dense {
	switch {
	case columns == 0:
		return nil
	case m.Outputs() == 0:
		return mat.NewDense(rows, columns, nil)
	}
	return m.Apply(z)
}

// PooledRows has, for each row, the means over the fits that held it out, or over all if none did.
type PooledRows struct {
	IDs, Groups []string
	HeldOut     []bool
	// Y is NaN for a row that lacks the trait.
	Y, Psi, Predicted [2][]float64
	// Z has Ẑ's columns.
	Z [][]float64
}

// Rows averages the fits of a pool that is [Pool.Aligned].
func (p Pool) Rows() PooledRows {
	all := p.gather(func(f Fold) []int { return seq.UpTo(len(f.IDs)) })
	held := p.gather(func(f Fold) []int {
		return slices.DeleteFunc(seq.UpTo(len(f.IDs)), func(row int) bool { return !f.Test[row] })
	})
	// The ids of all are distinct and come first, so an id's number is its place among them.
	numbers, _ := Number(slices.Concat(all.ids, held.ids))
	r, places := PooledRows{IDs: all.ids, Groups: all.groups, HeldOut: make([]bool, len(all.ids))}, numbers[len(all.ids):]
	for _, at := range places {
		r.HeldOut[at] = true
	}
	mean := func(column func(Fold) []float64) []float64 {
		means := all.mean(column)
		for i, value := range held.mean(column) {
			means[places[i]] = value
		}
		return means
	}
	for side := range 2 {
		r.Y[side] = mean(func(f Fold) []float64 { return f.Y[side] })
		r.Psi[side] = mean(func(f Fold) []float64 { return f.Psi[side] })
		r.Predicted[side] = mean(func(f Fold) []float64 { return f.Predicted[side] })
	}
	if p[0].Z != nil {
		for j := range p[0].Z.RawMatrix().Cols {
			r.Z = append(r.Z, mean(func(f Fold) []float64 { return mat.Col(nil, j, f.Z) }))
		}
	}
	return r
}

// withhold makes every value NaN.
func withhold(values []float64) { floats.AddConst(math.NaN(), values) }
