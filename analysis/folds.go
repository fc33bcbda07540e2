package analysis

import (
	"math"
	"slices"

	"github.com/dcid/dcid/internal/seq"
)

// FewestHeldOut is the number of held-out rows that a verdict needs.
const FewestHeldOut = 5

// A Fold is one fit of a study with its outputs: a fold of a cross-fit, a
// retraining with another seed, or the only fit. All slices have a value a row.
type Fold struct {
	Shared Shared
	// IDs name the rows and Groups their groups, alike in every fold.
	IDs, Groups []string
	// Test marks the rows that neither the fit nor its networks learned from.
	Test []bool
	// Y has the two traits, and NaN where one is missing.
	Y [2][]float64
	// Scores has the number that each class counts as in Y, or is nil for a trait of numbers.
	Scores [2]map[string]float64
	Outputs
	// Aligned is set if Ẑ is on the pool's common scale already.
	Aligned bool
}

// scoredRows are the test rows that have both traits.
func (f Fold) scoredRows() []int {
	return slices.DeleteFunc(seq.UpTo(len(f.IDs)), func(row int) bool { return !f.Test[row] || math.IsNaN(f.Y[0][row]+f.Y[1][row]) })
}

// A Pool is the fits of one pair of traits, over folds and seeds.
type Pool []Fold

// pooledRows is some rows of each fold, matched by id.
type pooledRows struct {
	pool Pool
	// ids and groups have a value for each distinct row, in order of appearance.
	ids, groups []string
	// rows has the chosen rows of each fold, and positions their places in ids.
	rows, positions [][]int
	counts          []float64
}

func (p Pool) gather(choose func(Fold) []int) pooledRows {
	g, seen := pooledRows{pool: p}, map[string]int{}
	for k, f := range p {
		rows := choose(f)
		positions := make([]int, len(rows))
		for i, row := range rows {
			at, ok := seen[f.IDs[row]]
			if !ok {
				if at = len(g.ids); k < len(p)-1 { // Only a later fold can have the row again.
					seen[f.IDs[row]] = at
				}
				g.ids, g.groups, g.counts = append(g.ids, f.IDs[row]), append(g.groups, f.Groups[row]), append(g.counts, 0)
			}
			positions[i] = at
			g.counts[at]++
		}
		g.rows, g.positions = append(g.rows, rows), append(g.positions, positions)
	}
	return g
}

// mean averages a column over the folds that have each row.
func (g pooledRows) mean(column func(Fold) []float64) []float64 {
	means := make([]float64, len(g.ids))
	for k, f := range g.pool {
		values := column(f)
		for i, at := range g.positions[k] {
			means[at] += values[g.rows[k][i]] / g.counts[at]
		}
	}
	return means
}

// repeats sorts the fits into sets whose test rows do not overlap, such as the
// folds of one cross-fit. Each fit joins the first set that has none of its test
// rows, so nothing has to be declared a fold or a seed.
func (p Pool) repeats() (repeats []Pool) {
	var taken []map[string]bool
	for _, f := range p {
		ids := seq.Pick(f.IDs, f.scoredRows())
		at := slices.IndexFunc(taken, func(set map[string]bool) bool {
			return !slices.ContainsFunc(ids, func(id string) bool { return set[id] })
		})
		if at < 0 {
			at, repeats, taken = len(repeats), append(repeats, nil), append(taken, make(map[string]bool, len(ids)))
		}
		repeats[at] = append(repeats[at], f)
		for _, id := range ids {
			taken[at][id] = true
		}
	}
	return repeats
}
