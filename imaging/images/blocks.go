package images

import (
	"context"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/io/array"
)

// Blocks sums each channel of an image over cubes of voxels.
type Blocks struct {
	// Shape is that of the sums, with the channels last.
	Shape []int
	// Cells has the position among the sums of each value of an image.
	Cells []int
}

// NewBlocks has the smallest cubes that leave at most so many sums, or one for each channel.
func NewBlocks(shape []int, most int) Blocks {
	b, spatial, side := Blocks{Shape: slices.Clone(shape), Cells: []int{0}}, shape[:len(shape)-1], 1
	for side < slices.Max(spatial) && b.Len() > most {
		side++
		for axis, dim := range spatial {
			b.Shape[axis] = (dim + side - 1) / side
		}
	}
	for axis, dim := range shape {
		if axis == len(spatial) {
			side = 1
		}
		finer := make([]int, 0, len(b.Cells)*dim)
		for _, cell := range b.Cells {
			for i := range dim {
				finer = append(finer, cell*b.Shape[axis]+i/side)
			}
		}
		b.Cells = finer
	}
	return b
}

// Len is the number of sums.
func (b Blocks) Len() int { return array.Len(b.Shape) }

// Load has a row of sums for each of a set's rows.
func (b Blocks) Load(set Set, rows []int) (*mat.Dense, error) {
	x := mat.NewDense(len(rows), b.Len(), nil)
	images := make([][]float32, runtime.GOMAXPROCS(0))
	return x, parallel.For(context.Background(), len(images), len(rows), func(worker, i int) error {
		if images[worker] == nil {
			images[worker] = make([]float32, len(b.Cells))
		}
		err, sums := readFloats(set, rows[i], images[worker]), x.RawRowView(i)
		for j, v := range images[worker] {
			sums[b.Cells[j]] += float64(v)
		}
		return err
	})
}
