// Package footprint parts the factor that two traits share from their private factors by
// where in the images each one shows. A direction's footprint is its covariance with the
// voxels, and the factors are taken to be the directions whose footprints are most local.
// docs/estimator.md has the equations.
package footprint

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/dense"
	"github.com/dcid/dcid/internal/seq"
)

const (
	// mostCells bounds the blocks that an image is summed over, in all its channels.
	mostCells        = 4096
	mostComponents   = 256
	rowsPerComponent = 8

	// The principal subspace comes from at most subspaceRows images, by the randomised subspace
	// iteration of Halko, Martinsson and Tropp, "Finding structure with randomness".
	subspaceRows = 4096
	oversampling = 24
	iterations   = 3

	// blockRows is the number of images that are read at a time.
	blockRows = 512
	// rankTolerance is the variance, relative to the largest, that is taken for rounding error.
	rankTolerance = 1e-10
)

// Components are the leading principal components of n images.
type Components struct {
	Blocks images.Blocks
	// Mean has a value for each cell.
	Mean []float64
	// Axes has a row of length 1 for each component, and Variances its variance, falling.
	Axes      *mat.Dense
	Variances []float64
	// Scores has a row for each image. Its columns are uncorrelated, with mean 0 and variance 1.
	Scores *mat.Dense
}

// ErrNoComponents says that the images are too few or too much alike to hold three factors.
var ErrNoComponents = errors.New("the images have fewer than three principal components")

// Memory bounds the bytes that [Decompose] takes for n images.
func Memory(n int) int64 {
	return 8 * int64((min(n, subspaceRows)+blockRows+4*mostComponents)*mostCells+3*n*mostComponents)
}

// Decompose finds one component for every 8 of a set's rows, and at most 256.
func Decompose(set images.Set, rows []int) (*Components, error) {
	n, blocks := len(rows), images.NewBlocks(set.Shape(), mostCells)
	count := min(mostComponents, n/rowsPerComponent)
	some, err := blocks.Load(set, seq.Thin(rows, subspaceRows))
	if err != nil {
		return nil, err
	}
	c := &Components{Blocks: blocks, Mean: dense.Center(some)}
	subspace := principalSubspace(some, count+oversampling)
	if subspace == nil {
		return nil, ErrNoComponents
	}
	scores := mat.NewDense(n, subspace.RawMatrix().Rows, nil)
	for at := range slices.Chunk(seq.UpTo(n), blockRows) {
		block, err := blocks.Load(set, seq.Pick(rows, at))
		if err != nil {
			return nil, err
		}
		dense.AddToRows(block, -1, c.Mean)
		scores.Slice(at[0], at[0]+len(at), 0, scores.RawMatrix().Cols).(*mat.Dense).Mul(block, subspace.T())
	}
	for k, offset := range dense.Center(scores) {
		floats.AddScaled(c.Mean, offset, subspace.RawRowView(k))
	}

	// Within the subspace, the components are those of all the images.
	whitening, squares := whiten(scores.T(), count)
	if len(squares) < 3 {
		return nil, ErrNoComponents
	}
	c.Axes, c.Scores = dense.Product(whitening, subspace), dense.Product(scores, whitening.T())
	c.Scores.Scale(math.Sqrt(float64(n-1)), c.Scores)
	for k, square := range squares {
		floats.Scale(math.Sqrt(square), c.Axes.RawRowView(k))
		c.Variances = append(c.Variances, square/float64(n-1))
	}
	return c, nil
}

// Filter gives the weights of an image's values, and the offset, that equal the given weights of the scores.
func (c *Components) Filter(direction []float64) (weights []float64, offset float64) {
	cells := make([]float64, len(c.Mean))
	for k, weight := range direction {
		floats.AddScaled(cells, weight/math.Sqrt(c.Variances[k]), c.Axes.RawRowView(k))
	}
	return seq.Pick(cells, c.Blocks.Cells), -floats.Dot(cells, c.Mean)
}

// principalSubspace has orthonormal rows that span about the leading principal axes of the
// centred x. It is nil if x is zero.
func principalSubspace(x *mat.Dense, size int) *mat.Dense {
	random, n := rand.New(rand.NewPCG(1, 1)), x.RawMatrix().Rows
	mixes := mat.NewDense(size, n, nil)
	for i := range size * n {
		mixes.RawMatrix().Data[i] = random.NormFloat64()
	}
	for step := 1; ; step++ {
		axes := orthonormalRows(dense.Product(mixes, x))
		if axes == nil || step == iterations {
			return axes
		}
		mixes = orthonormalRows(dense.Product(axes, x.T()))
	}
}

func orthonormalRows(x *mat.Dense) *mat.Dense {
	whitening, _ := whiten(x, x.RawMatrix().Rows)
	if whitening == nil {
		return nil
	}
	return dense.Product(whitening, x)
}

// whiten gives W, of at most so many rows, such that the rows of W·x are the leading right
// singular vectors of x, with the squares of their singular values. It is nil if x is zero.
func whiten(x mat.Matrix, most int) (whitening *mat.Dense, squares []float64) {
	var svd mat.SVD
	if gram := dense.Product(x, x.T()); !(mat.Trace(gram) > 0) || !svd.Factorize(gram, mat.SVDThinV) {
		return nil, nil
	}
	var vectors mat.Dense
	svd.VTo(&vectors)
	var rows []float64
	values := svd.Values(nil)
	for k, square := range values[:min(most, len(values))] {
		if square > rankTolerance*values[0] {
			row := mat.Col(nil, k, &vectors)
			floats.Scale(1/math.Sqrt(square), row)
			rows, squares = append(rows, row...), append(squares, square)
		}
	}
	return mat.NewDense(len(squares), len(values), rows), squares
}
