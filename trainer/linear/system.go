package linear

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/dense"
)

// The penalties that are tried, in units of the images' total variance: four to a decade.
const minPenalty, maxPenalty, penaltySteps = 1e-4, 1e3, 29

// A system is the normal equations under one prior. With the basis B (m×p) and the prior's
// variances in the diagonal matrix D, an image x has the coordinates g = B·D·x, and the
// weights D·Bᵀ·a have the penalty λ·aᵀ·K·a, for K = B·D·Bᵀ.
type system struct {
	Problem
	basis     *basis
	variances []float64
	kernel    *mat.Dense // K
	// Over all rows: the sums of g·gᵀ, of g·yᵀ and of g.
	gram, cross *mat.Dense
	sums        []float64
	// held has g for the groups' rows, and place says where each position of Rows is in it.
	held  *mat.Dense
	place map[int]int
	// scaled is the memory of coordinates.
	scaled mat.Dense
	// solve gives a column a for each target, and its mean.
	a     *mat.Dense
	meanY []float64
}

func newSystem(p Problem, b *basis, weights []float64) *system {
	m := b.vectors.RawMatrix().Rows
	s := &system{
		Problem: p, basis: b, variances: floats.MulTo(weights, weights, weights), kernel: mat.NewDense(m, m, nil),
		gram: mat.NewDense(m, m, nil), cross: mat.NewDense(m, p.Targets.RawMatrix().Cols, nil), sums: make([]float64, m), place: map[int]int{},
	}
	for i, position := range slices.Concat(p.Groups...) {
		s.place[position] = i
	}
	s.held = mat.NewDense(len(s.place), m, nil)
	if b.sample == nil {
		s.kernel.Copy(mat.NewDiagDense(m, s.variances))
	}
	return s
}

// coordinates has g for each row of x, which is images less the basis's mean. The next call may overwrite it.
func (s *system) coordinates(x *mat.Dense) *mat.Dense {
	g := &s.scaled
	g.Reset()
	g.ReuseAs(x.Dims())
	for i := range x.RawMatrix().Rows {
		floats.MulTo(g.RawRowView(i), x.RawRowView(i), s.variances)
	}
	if s.basis.sample != nil {
		g = dense.Product(g, s.basis.vectors.T())
	}
	return g
}

// add takes the images at some positions.
func (s *system) add(positions []int, x *mat.Dense) {
	g := s.coordinates(x)
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, g.RawMatrix(), g.RawMatrix(), 1, s.gram.RawMatrix())
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, g.RawMatrix(), analysis.TakeRows(s.Targets, positions).RawMatrix(), 1, s.cross.RawMatrix())
	for i, position := range positions {
		floats.Add(s.sums, g.RawRowView(i))
		if at, ok := s.place[position]; ok {
			s.held.SetRow(at, g.RawRowView(i))
		}
		if at, ok := slices.BinarySearch(s.basis.sample, position); ok {
			s.kernel.SetRow(at, g.RawRowView(i))
		}
	}
}

func (s *system) solve(ctx context.Context) (Model, error) {
	n, meanY := float64(len(s.Rows)), dense.ColumnMeans(s.Targets)
	sums := mat.NewVecDense(len(s.sums), s.sums)
	s.gram.RankOne(s.gram, -1/n, sums, sums)
	s.cross.RankOne(s.cross, -1, sums, mat.NewVecDense(len(meanY), meanY))
	dense.AddToRows(s.held, -1/n, s.sums)
	axes, t, err := s.tridiagonalize()
	if err != nil {
		return Model{}, err
	}
	held, cross := dense.Product(s.held, axes), dense.Product(s.cross.T(), axes)
	best, err := s.choosePenalties(ctx, t, held, cross, meanY)
	if err != nil {
		return Model{}, err
	}
	for c, penalty := range best.Penalties {
		t.cholesky(penalty).solve(cross.RawRowView(c))
	}
	s.a, s.meanY = dense.Product(axes, cross.T()), meanY
	return best, nil
}

// weights are those of a solved system, on the pooled values.
func (s *system) weights() (weights *mat.Dense, bias []float64) {
	weights = dense.Product(s.basis.vectors.T(), s.a)
	weights.Apply(func(i, _ int, v float64) float64 { return v * s.variances[i] }, weights)
	sums := mat.NewVecDense(len(s.sums), s.sums)
	for c, mean := range s.meanY {
		bias = append(bias, mean-mat.Dot(sums, s.a.ColView(c))/float64(len(s.Rows))-floats.Dot(s.basis.mean, mat.Col(nil, c, weights)))
	}
	return weights, bias
}

// predict applies a solved system.
func (s *system) predict(x *mat.Dense) *mat.Dense {
	g := s.coordinates(x)
	dense.AddToRows(g, -1/float64(len(s.Rows)), s.sums)
	predicted := dense.Product(g, s.a)
	dense.AddToRows(predicted, 1, s.meanY)
	return predicted
}

// choosePenalties gives a model its penalties and its held-out predictions. The rows of held and
// of cross are the groups' images and the targets' products with the images, along the axes of t.
func (s *system) choosePenalties(ctx context.Context, t tridiagonal, held, cross *mat.Dense, meanY []float64) (Model, error) {
	y := analysis.TakeRows(s.Targets, slices.Concat(s.Groups...))
	best := Model{HeldOut: mat.DenseCopyOf(y), Penalties: make([]float64, len(meanY))}
	lowest := slices.Repeat([]float64{math.Inf(1)}, len(meanY))
	u, v, residuals := mat.DenseCopyOf(held), mat.DenseCopyOf(cross), mat.DenseCopyOf(y)
	for _, penalty := range floats.LogSpan(make([]float64, penaltySteps), minPenalty, maxPenalty) {
		if err := ctx.Err(); err != nil {
			return Model{}, err
		}
		penalty *= cmp.Or(floats.Sum(t.diagonal)/float64(len(s.Rows)), 1)
		factor := t.cholesky(penalty)
		residuals.Mul(factor.solveRows(u, held), factor.solveRows(v, cross).T())
		for i := range y.RawMatrix().Rows {
			row := residuals.RawRowView(i)
			floats.SubTo(row, y.RawRowView(i), floats.AddTo(row, row, meanY))
		}
		if !s.leaveOut(residuals, u) {
			continue
		}
		var better []int
		for c, loss := range s.losses(residuals) {
			if loss < lowest[c] {
				lowest[c], best.Penalties[c], better = loss, penalty, append(better, c)
			}
		}
		for i := range y.RawMatrix().Rows {
			kept, row := best.HeldOut.RawRowView(i), residuals.RawRowView(i)
			for _, c := range better {
				kept[c] = row[c]
			}
		}
	}
	if floats.Min(best.Penalties) == 0 {
		return Model{}, errNotFinite
	}
	best.HeldOut.Sub(y, best.HeldOut)
	return best, nil
}

// losses has, for each target, the sum of squared residuals that its penalty is chosen by.
func (s *system) losses(residuals *mat.Dense) []float64 {
	rows, targets := residuals.Dims()
	losses := make([]float64, targets)
	for i := range rows {
		for c, e := range residuals.RawRowView(i) {
			losses[c] += e * e
		}
	}
	if s.OnePenalty {
		return slices.Repeat([]float64{floats.Sum(losses)}, len(losses))
	}
	return losses
}

var errNotFinite = errors.New("the linear model has no solution: check that the images are finite and normalised")

// tridiagonalize finds axes along which K is the identity and the Gram matrix is tridiagonal. That
// makes each further penalty as cheap as an eigendecomposition would, at a tenth of its cost.
func (s *system) tridiagonalize() (axes *mat.Dense, t tridiagonal, err error) {
	const jitter = 1e-9 // K is singular, since the basis is centred.
	m, trace := len(s.sums), mat.Trace(s.kernel)
	for i := range m {
		s.kernel.Set(i, i, s.kernel.At(i, i)+cmp.Or(jitter*trace, 1))
	}
	var factor mat.Cholesky
	var inverse mat.TriDense
	if !factor.Factorize(mat.NewSymDense(m, s.kernel.RawMatrix().Data)) || inverse.InverseTri(factor.RawU()) != nil {
		return nil, t, errNotFinite
	}
	whiten := mat.DenseCopyOf(&inverse)
	q := dense.Product(whiten.T(), dense.Product(s.gram, whiten))
	t = tridiagonal{make([]float64, m), make([]float64, m-1)}
	lapack, tau, work := gonum.Implementation{}, make([]float64, m-1), make([]float64, 64*m)
	lapack.Dsytrd(blas.Lower, m, q.RawMatrix().Data, m, t.diagonal, t.below, tau, work, len(work))
	lapack.Dorgtr(blas.Lower, m, q.RawMatrix().Data, m, tau, work, len(work))
	return dense.Product(whiten, q), t, nil
}

// leaveOut turns the residuals e of the groups' rows into those of fits without each group, which are
// (I − H)⁻¹·e for the group's block H = u·uᵀ + 1/n of the hat matrix. It fails if rounding makes that singular.
func (s *system) leaveOut(residuals, u *mat.Dense) bool {
	first, m, perRow := 0, len(s.sums), 1/float64(len(s.Rows))
	for _, group := range s.Groups {
		from, to := first, first+len(group)
		first = to
		if len(group) == 1 {
			rest := 1 - perRow - floats.Dot(u.RawRowView(from), u.RawRowView(from))
			if floats.Scale(1/rest, residuals.RawRowView(from)); !(rest > 0) {
				return false
			}
			continue
		}
		e, block := residuals.Slice(from, to, 0, residuals.RawMatrix().Cols).(*mat.Dense), u.Slice(from, to, 0, m)
		rest := dense.Product(block, block.T())
		rest.Apply(func(i, j int, h float64) float64 {
			if i == j {
				return 1 - perRow - h
			}
			return -perRow - h
		}, rest)
		var factor mat.Cholesky
		if !factor.Factorize(mat.NewSymDense(len(group), rest.RawMatrix().Data)) || factor.SolveTo(e, mat.DenseCopyOf(e)) != nil {
			return false
		}
	}
	return true
}
