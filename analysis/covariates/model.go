package covariates

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/internal/seq"
)

// A Covariate is a column to condition on.
type Covariate struct {
	Values []float64
	// Classes says that the values only name classes, such as sites.
	Classes bool
}

// A Model is a least-squares regression on covariates, for tests of what they
// leave unexplained. Unlike a [Design], it is fitted on the rows that it is
// applied to, and [Model.Select] lets the data add interactions. Its time and
// memory are linear in the rows, and do not grow with the classes of the
// covariate that has the most.
type Model struct {
	rows      int
	variables []variable
	terms     []term
	// candidates are the terms that Select may add, and seen has the keys of all so far.
	candidates []term
	seen       map[string]bool
	// extra has the columns from [Model.AddCurves].
	extra [][]float64
	*projection
}

// A variable is a factor, with each row's level, or else a number, with the
// orthonormal terms of its [Curve].
type variable struct {
	level  []int
	levels int
	curve  [][]float64
	// binned marks the factor that is made of a number's bins.
	binned bool
}

const (
	// A number with at most mostCodes values may be a code, such as a site's, and
	// each value is its own bin. Any other has at most mostBins.
	mostCodes, mostBins = 256, 32
	rowsPerBin          = 10
	// modelKnots bounds a curve, so that a row costs no more in a larger cohort.
	// Where the data need finer steps, they select the number's bins.
	modelKnots = 6
)

// NewModel starts from an intercept and each covariate's own effect: a mean for
// each class, or a [Curve].
func NewModel(rows int, covariates []Covariate) *Model {
	m := &Model{rows: rows, seen: map[string]bool{}}
	for _, c := range covariates {
		sorted := slices.Sorted(slices.Values(c.Values))
		values := slices.Compact(slices.Clone(sorted))
		switch {
		case len(values) < 2:
		case c.Classes || len(values) == 2 || hasFewLevels(len(values), rows):
			m.variables = append(m.variables, newFactor(c.Values, values))
		default:
			bins := newFactor(c.Values, binEdges(sorted, values))
			bins.binned = true
			m.variables = append(m.variables, variable{curve: orthonormalCurve(c.Values)}, bins)
		}
	}
	for i, v := range m.variables {
		if v.binned {
			m.propose(term{{i, 1}})
			continue
		}
		for degree := range max(1, len(v.curve)) {
			m.terms = append(m.terms, term{{i, degree + 1}})
		}
		m.proposeProducts(i, len(covariates) <= mostForTriples)
	}
	m.refit()
	return m
}

// newFactor gives a value the level of the first edge that is not below it.
func newFactor(values, edges []float64) variable {
	v := variable{level: make([]int, len(values)), levels: len(edges)}
	for row, value := range values {
		v.level[row], _ = slices.BinarySearch(edges, value)
	}
	return v
}

func binEdges(sorted, distinct []float64) []float64 {
	if len(distinct) <= min(mostCodes, len(sorted)/rowsPerLevel) {
		return distinct
	}
	edges := make([]float64, max(1, min(mostBins, len(sorted)/rowsPerBin)))
	for i := range edges {
		edges[i] = sorted[(i+1)*len(sorted)/len(edges)-1]
	}
	return slices.Compact(edges)
}

func orthonormalCurve(x []float64) (columns [][]float64) {
	all := seq.UpTo(len(x))
	for _, t := range NewDesign(curve("", x, all, modelKnots), all).Terms {
		columns = append(columns, t.Values)
	}
	return columns
}

// AddCurves adds a [Curve] of each column, which takes part in no interaction.
func (m *Model) AddCurves(columns ...[]float64) {
	for _, x := range columns {
		m.extra = append(m.extra, orthonormalCurve(rounded(x))...)
	}
	m.refit()
}

// rounded ties the values that differ by rounding error alone, as the fitted
// means of one class do. A curve would otherwise follow that error.
func rounded(x []float64) []float64 {
	low, unit := slices.Min(x), 1e-7*(slices.Max(x)-slices.Min(x))+1e-12*floats.Norm(x, math.Inf(1))
	steps := make([]float64, len(x))
	if unit > 0 {
		for row, value := range x {
			steps[row] = math.Round((value - low) / unit)
		}
	}
	return steps
}

// refit absorbs the factor that leaves the fewest columns.
func (m *Model) refit() {
	absorbed, level, levels := m.absorbedFactor(m.terms), make([]int, m.rows), 1
	if absorbed >= 0 {
		level, levels = m.variables[absorbed].level, m.variables[absorbed].levels
	}
	var local [][]float64
	dense := slices.Clone(m.extra)
	for _, t := range m.terms {
		if columns := m.columns(t, absorbed); t.has(absorbed) {
			local = append(local, columns...)
		} else {
			dense = append(dense, columns...)
		}
	}
	m.projection = newProjection(level, levels, local, dense)
}

// absorbedFactor is the factor with which the terms have the least width, or −1 if they have none.
func (m *Model) absorbedFactor(terms []term) int {
	best := -1
	for i, v := range m.variables {
		if v.curve == nil && m.width(terms, i) < m.width(terms, best) {
			best = i
		}
	}
	return best
}

// width is the number of columns that the terms take when a factor is absorbed.
func (m *Model) width(terms []term, absorbed int) (width int) {
	for _, t := range terms {
		width += m.cellCount(t, absorbed)
	}
	return width
}
