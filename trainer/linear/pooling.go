package linear

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/imaging/images"
)

// Images that have more than maxValues values together are summed over blocks of neighbouring
// voxels, until each has an eighth of its values, though not under smallImage or over largeImage.
const (
	maxValues              = 1 << 25
	smallImage, largeImage = 1 << 12, 1 << 15
)

// A pooling sums each channel over cubes of voxels.
type pooling struct {
	// cells has the position among the sums of each value of an image.
	cells          []int
	size, channels int
}

func newPooling(shape []int, rows int) pooling {
	spatial, channels := shape[:len(shape)-1], shape[len(shape)-1]
	pooledSize := func(side int) int {
		size := channels
		for _, dim := range spatial {
			size *= (dim + side - 1) / side
		}
		return size
	}
	side, most := 1, max(maxValues/max(1, rows), min(max(smallImage, pooledSize(1)/8), largeImage))
	for side < slices.Max(spatial) && pooledSize(side) > most {
		side++
	}
	cells := []int{0}
	for axis, dim := range shape {
		step := side
		if axis == len(spatial) {
			step = 1
		}
		finer := make([]int, 0, len(cells)*dim)
		for _, cell := range cells {
			for i := range dim {
				finer = append(finer, cell*((dim+step-1)/step)+i/step)
			}
		}
		cells = finer
	}
	return pooling{cells, pooledSize(side), channels}
}

// load has a row of sums for each of the rows.
func (p pooling) load(set images.Set, rows []int) (*mat.Dense, error) {
	x := mat.NewDense(len(rows), p.size, nil)
	for i := range rows {
		image, err := images.Load(set, rows[i:i+1])
		if err != nil {
			return nil, err
		}
		sums := x.RawRowView(i)
		for j, v := range image.Values {
			sums[p.cells[j]] += float64(v)
		}
	}
	return x, nil
}
