package linear

import (
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
)

// Images that have more than maxValues values together are summed over blocks of neighbouring
// voxels, until each has an eighth of its values, though not under smallImage or over largeImage.
const (
	maxValues              = 1 << 25
	smallImage, largeImage = 1 << 12, 1 << 15
)

func newPooling(shape []int, rows int) images.Blocks {
	return images.NewBlocks(shape, max(maxValues/max(1, rows), min(max(smallImage, array.Len(shape)/8), largeImage)))
}
