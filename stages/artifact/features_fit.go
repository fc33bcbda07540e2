package artifact

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Unmemorized names, like a part of a split, the training and validation rows that neither
// network has memorised, together with those that have out-of-fold features.
const Unmemorized = "unmemorized"

// readMemorized notes which of the rows one side's network has memorised.
func (f *PairedFeatures) readMemorized(side int, features Features) error {
	m, err := readMemorized(features.Artifact())
	if m == nil {
		return err
	}
	f.outOfFold[side] = map[string][]float32{}
	for _, id := range m.IDs {
		f.outOfFold[side][id] = nil
	}
	for _, row := range m.OutOfFold {
		f.outOfFold[side][row.ID] = row.Features
	}
	return nil
}

// Memorized reports whether a side's network has memorised the row, and has no out-of-fold features for it.
func (f *PairedFeatures) Memorized(row int) bool {
	return slices.ContainsFunc(f.outOfFold[:], func(side map[string][]float32) bool {
		values, memorized := side[f.IDs[row]]
		return memorized && values == nil
	})
}

// HasMemorized reports whether either side comes from a network that has memorised some rows.
func (f *PairedFeatures) HasMemorized() bool { return len(f.outOfFold[0])+len(f.outOfFold[1]) > 0 }

// FitRows lists the rows of a part of the split, or those that are [Unmemorized].
func (f *PairedFeatures) FitRows(split *Partition, part string) []int {
	if part != Unmemorized {
		return split.RowsIn(part, f.IDs)
	}
	rows := slices.DeleteFunc(append(split.RowsIn(Train, f.IDs), split.RowsIn(Validation, f.IDs)...), f.Memorized)
	slices.Sort(rows)
	return rows
}

// FitMatrices is Matrices for rows to fit on: it takes a row's out-of-fold features where it has some.
func (f *PairedFeatures) FitMatrices(rows []int) (a, b *mat.Dense, err error) {
	if a, b, err = f.Matrices(rows); err != nil {
		return nil, nil, err
	}
	for side, x := range []*mat.Dense{a, b} {
		for i, row := range rows {
			for j, value := range f.outOfFold[side][f.IDs[row]] {
				x.Set(i, j, float64(value))
			}
		}
	}
	return a, b, nil
}
