// Package linear is ridge regression on the voxels of images, with its penalty
// chosen by exact leave-one-group-out cross-validation.
//
// The weights are sought in the span of a sample of the training images, as in the
// Nyström method, so that one pass over the images suffices. The solution is exact
// if the sample is all the images, or if an image has no more values than the sample has images.
package linear

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/dense"
	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/internal/seq"
)

const (
	// fullRank is the most images in the sample.
	fullRank = 2048
	// chunkRows images are multiplied at a time.
	chunkRows = 192
)

// A Problem is the rows to learn from.
type Problem struct {
	Images images.Set
	Rows   []int
	// Targets has a row for each of Rows.
	Targets *mat.Dense
	// Groups lists sets of positions in Rows, each of which is left out in turn. They need not
	// cover the rows. There must be one at least, and none may hold all rows.
	Groups [][]int
	// Priors lists the priors to fit a model under.
	Priors []Prior
	// OnePenalty chooses one penalty for all targets, as for the indicators of classes. Otherwise each has its own.
	OnePenalty bool
	// Predict lists rows of the images to predict. The models then have no weights, which take much memory for many targets.
	Predict []int
	// Quick takes a smaller sample, for a model that stands beside a network or is fitted many times.
	Quick bool
}

// A Model predicts x·Weights + Bias, for an image x as a network sees it.
type Model struct {
	// Weights has a row for each value of an image, and a column for each target.
	Weights *mat.Dense
	Bias    []float64
	// HeldOut predicts the rows of the problem's groups, in their order, each without its group.
	HeldOut *mat.Dense
	// Predicted has a row for each of [Problem.Predict].
	Predicted *mat.Dense
	// Penalties has each target's λ in the loss ‖y − Xw − b‖² + λ‖w‖², for X times the prior's weights.
	Penalties []float64
}

// Ridge fits a model under each of the priors.
func Ridge(ctx context.Context, p Problem) ([]Model, error) {
	pool := newPooling(p.Images.Shape(), len(p.Rows))
	b, err := newBasis(p, pool, sampleSize(len(p.Rows), pool.Len(), p.Quick))
	if err != nil {
		return nil, err
	}
	systems := make([]*system, len(p.Priors))
	for i, prior := range p.Priors {
		systems[i] = newSystem(p, b, prior.weights(b.mean, b.variance, pool.Shape[len(pool.Shape)-1]))
	}
	// Products with a chunk have few blocks, and solving is serial, so the priors go side by side.
	eachSystem := func(do func(i int, s *system) error) error {
		return parallel.For(ctx, runtime.GOMAXPROCS(0), len(systems), func(_, i int) error { return do(i, systems[i]) })
	}
	err = b.eachChunk(ctx, p.Images, pool, p.Rows, func(positions []int, x *mat.Dense) error {
		return eachSystem(func(_ int, s *system) error { s.add(positions, x); return nil })
	})
	if err != nil {
		return nil, err
	}
	models := make([]Model, len(systems))
	err = eachSystem(func(i int, s *system) (err error) {
		if models[i], err = s.solve(ctx); err != nil {
			return err
		}
		if p.Predict == nil {
			models[i].Weights, models[i].Bias = s.weights()
			models[i].Weights = analysis.TakeRows(models[i].Weights, pool.Cells)
		} else {
			models[i].Predicted = mat.NewDense(len(p.Predict), len(s.meanY), nil)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return models, b.eachChunk(ctx, p.Images, pool, p.Predict, func(positions []int, x *mat.Dense) error {
		return eachSystem(func(i int, s *system) error {
			models[i].Predicted.Slice(positions[0], positions[0]+len(positions), 0, len(s.meanY)).(*mat.Dense).Copy(s.predict(x))
			return nil
		})
	})
}

// eachChunk passes on the images of some rows, less the basis's mean, with their positions among those.
func (b *basis) eachChunk(ctx context.Context, set images.Set, pool images.Blocks, rows []int, use func(positions []int, x *mat.Dense) error) error {
	for positions := range slices.Chunk(seq.UpTo(len(rows)), chunkRows) {
		x, err := pool.Load(set, seq.Pick(rows, positions))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		dense.AddToRows(x, -1, b.mean)
		if err := use(positions, x); err != nil {
			return err
		}
	}
	return nil
}

// Memory estimates the peak bytes of Ridge on so many images.
func Memory(shape []int, rows int, quick bool) int64 {
	size := newPooling(shape, rows).Len()
	rank := sampleSize(rows, size, quick)
	priors := 1
	if quick { // Only such a model has several.
		priors = len([]Prior{Flat, Bright, Steady})
	}
	return 8 * int64((rank+(1+priors)*min(rows, chunkRows))*size+8*priors*rank*min(rows, fullRank))
}

// sampleSize is how many of so many images, each of so many values, make the basis. A quick
// sample is half the full one, and half that again where it could not be exact and the rows are many.
func sampleSize(rows, values int, quick bool) int {
	switch {
	case !quick:
		return min(rows, fullRank)
	case rows <= fullRank || values <= fullRank/2:
		return min(rows, fullRank/2)
	}
	return fullRank / 4
}

// A basis spans the weights that a model can have.
type basis struct {
	// vectors has the sample's images less their mean, or is the identity if that is no larger.
	vectors *mat.Dense
	// sample has the positions of those images in the problem's rows, and is nil for the identity.
	sample []int
	// mean and variance are each pooled value's, over the sample.
	mean, variance []float64
}

func newBasis(p Problem, pool images.Blocks, rank int) (*basis, error) {
	sample := seq.Spread(len(p.Rows), rank)
	x, err := pool.Load(p.Images, seq.Pick(p.Rows, sample))
	if err != nil {
		return nil, err
	}
	b := &basis{vectors: x, sample: sample, mean: dense.Center(x), variance: make([]float64, pool.Len())}
	for i := range sample {
		for j, v := range x.RawRowView(i) {
			b.variance[j] += v * v / float64(len(sample))
		}
	}
	if pool.Len() <= len(sample) {
		b.vectors, b.sample = mat.DenseCopyOf(mat.NewDiagDense(pool.Len(), slices.Repeat([]float64{1}, pool.Len()))), nil
	}
	return b, nil
}
