package images

import (
	"context"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
)

// A Fingerprint recognises an image. Both hashes are positive and below 2⁵³.
type Fingerprint struct {
	// Content is a hash of the values.
	Content int
	// Silhouette is a hash of which values are above the image's mean, so that
	// it stays the same under another normalisation of brightness.
	Silhouette int
}

// Hash is the hash of a [Fingerprint].
func Hash(data []byte) int { return int(xxh3.Hash(data)>>12) + 1 }

// Fingerprints has one for each of the rows.
func Fingerprints(ctx context.Context, set Set, rows []int, threads int) ([]Fingerprint, error) {
	const sampled = 4096
	prints, pixels := make([]Fingerprint, len(rows)), seq.Spread(array.Len(set.Shape()), sampled)
	return prints, eachImage(ctx, set, rows, threads, func(i int, values []float32) {
		var mean float64
		for _, at := range pixels {
			mean += float64(values[at]) / float64(len(pixels))
		}
		var above [sampled]byte
		for k, at := range pixels {
			var bit byte // Setting this takes no branch, which could not be predicted.
			if float64(values[at]) > mean {
				bit = 1
			}
			above[k] = bit
		}
		prints[i] = Fingerprint{Hash(array.AsBytes(values)), Hash(above[:len(pixels)])}
	})
}

// sketchSize keeps a distance within about 6%.
const sketchSize = 128

// Sketches has a row for each image, a count sketch of at most 128 values. The
// distance between two rows estimates that between their images.
func Sketches(ctx context.Context, set Set, threads int) (*mat.Dense, error) {
	signs, random := make([]float32, array.Len(set.Shape())), rand.New(rand.NewPCG(1, 1))
	for i := range signs {
		signs[i] = float32(2*random.IntN(2) - 1)
	}
	width := min(sketchSize, len(signs))
	sketches := mat.NewDense(set.Len(), width, nil)
	return sketches, eachImage(ctx, set, seq.UpTo(set.Len()), threads, func(row int, values []float32) {
		sums := sketches.RawRowView(row)
		for first := 0; first < len(values); first += width {
			for k, v := range values[first:min(first+width, len(values))] {
				sums[k] += float64(v * signs[first+k])
			}
		}
	})
}

// eachImage passes on the values that a network sees of each of the rows, with its position among them.
func eachImage(ctx context.Context, set Set, rows []int, threads int, use func(i int, values []float32)) error {
	block := max(1, (1<<16)/array.Len(set.Shape()))
	return parallel.For(ctx, threads, (len(rows)+block-1)/block, func(_, b int) error {
		loaded, err := Load(set, rows[b*block:min((b+1)*block, len(rows))])
		if err != nil {
			return err
		}
		for i := range loaded.Len() {
			use(b*block+i, loaded.Image(i))
		}
		return nil
	})
}
