package covariates

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A projection is an orthonormal basis of a regression's columns. One factor is
// absorbed, as in fixed-effects regression: its means and slopes are fitted
// level by level, and the other columns to what those leave (Frisch–Waugh–Lovell).
type projection struct {
	local []blockColumn
	// dense has a row for each further basis vector, or is nil.
	dense *mat.Dense
	rank  int
}

// newProjection spans a mean and a slope on each local column for every level,
// and the dense columns. It overwrites the local columns.
func newProjection(level []int, levels int, local, dense [][]float64) *projection {
	p := &projection{}
	for _, values := range append([][]float64{ones(len(level))}, local...) {
		p.absorb(values)
		b := blockColumn{level, levels, values}
		if rank := b.normalize(); rank > 0 {
			p.local, p.rank = append(p.local, b), p.rank+rank
		}
	}
	if len(dense) == 0 {
		return p
	}
	columns := p.absorbed(dense)
	var gram mat.Dense
	gram.Mul(columns, columns.T())
	if weights := orthonormalWeights(&gram, negligible*float64(len(level))); weights != nil {
		p.dense = new(mat.Dense)
		p.dense.Mul(weights, columns)
		p.rank += weights.RawMatrix().Rows
	}
	return p
}

func (p *projection) absorb(y []float64) {
	for _, b := range p.local {
		b.remove(y)
	}
}

// absorbed has a row for each column, less its projection on the local basis.
func (p *projection) absorbed(columns [][]float64) *mat.Dense {
	x := mat.NewDense(len(columns), len(columns[0]), slices.Concat(columns...))
	for i := range columns {
		p.absorb(x.RawRowView(i))
	}
	return x
}

// orthonormalWeights is Gram–Schmidt on vectors known by their inner products.
// Each row combines them into one basis vector. A vector whose new part has a
// squared length under the tolerance gets no row.
func orthonormalWeights(gram *mat.Dense, tolerance float64) *mat.Dense {
	count, _ := gram.Dims()
	var weights []float64
	for j := range count {
		next, squares := make([]float64, count), gram.At(j, j)
		next[j] = 1
		for earlier := range slices.Chunk(weights, count) {
			along := floats.Dot(earlier, gram.RawRowView(j))
			floats.AddScaled(next, -along, earlier)
			squares -= along * along
		}
		if squares > tolerance {
			floats.Scale(1/math.Sqrt(squares), next)
			weights = append(weights, next...)
		}
	}
	if weights == nil {
		return nil
	}
	return mat.NewDense(len(weights)/count, count, weights)
}

// Rank is the number of coefficients that the regression fits, the intercept included.
func (p *projection) Rank() int { return p.rank }

// Residuals is what the regression leaves of each column.
func (p *projection) Residuals(columns ...[]float64) [][]float64 {
	if len(columns) == 0 {
		return nil
	}
	x := p.absorbed(columns)
	if p.dense != nil {
		var along, fitted mat.Dense
		along.Mul(x, p.dense.T())
		fitted.Mul(&along, p.dense)
		x.Sub(x, &fitted)
	}
	return slices.Collect(slices.Chunk(x.RawMatrix().Data, len(columns[0])))
}

// Fitted is each column less its residuals.
func (p *projection) Fitted(columns ...[]float64) [][]float64 {
	fitted := p.Residuals(columns...)
	for i, column := range columns {
		floats.SubTo(fitted[i], column, fitted[i])
	}
	return fitted
}

// Leverage is the diagonal of the hat matrix: each row's weight in its own fitted value.
func (p *projection) Leverage() []float64 {
	leverage := make([]float64, len(p.local[0].values))
	add := func(vector []float64) {
		for row, v := range vector {
			leverage[row] += v * v
		}
	}
	for _, b := range p.local {
		add(b.values)
	}
	if p.dense != nil {
		for vector := range slices.Chunk(p.dense.RawMatrix().Data, len(leverage)) {
			add(vector)
		}
	}
	return leverage
}
