package covariates

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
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
	for i, column := range dense {
		floats.Scale(1/max(1, floats.Norm(column, 2)), columns.RawRowView(i))
	}
	if weights := orthonormalWeights(columns); weights != nil {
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

// orthonormalWeights has a row for each vector of an orthonormal basis, which combines
// the given rows, of length at most 1. It is nil if they are all negligible. Cholesky's
// pivoting takes the row with the largest new part first, so nearly dependent ones do no harm.
func orthonormalWeights(rows *mat.Dense) *mat.Dense {
	var gram mat.Dense
	gram.Mul(rows, rows.T())
	if mat.Trace(&gram) <= negligible {
		return nil
	}
	raw := gram.RawMatrix()
	order := make([]int, raw.Rows)
	factor, rank, _ := lapack64.Pstrf(blas64.Symmetric{N: raw.Rows, Stride: raw.Stride, Data: raw.Data, Uplo: blas.Upper}, order, negligible, make([]float64, 2*raw.Rows))
	factor.N = rank
	lapack64.Trtri(factor)
	weights := mat.NewDense(rank, raw.Rows, nil)
	for i, row := range order[:rank] {
		for j := i; j < rank; j++ {
			weights.Set(j, row, gram.At(i, j))
		}
	}
	return weights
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
