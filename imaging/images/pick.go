package images

import (
	"fmt"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
)

// PickArray finds a file's array of images: the one of that name, or with no name
// the only one that could be. It must hold numbers, on at least minRank axes.
func PickArray(file array.File, name string, minRank int) (*array.Array, error) {
	isImages := func(a *array.Array) bool {
		return len(a.Shape) >= minRank && a.Type.Numeric() && array.Len(a.Shape) > 0
	}
	a, err := arrayfile.Pick(file, name, isImages, "images", "imgs")
	if err == nil && !isImages(a) {
		return nil, fmt.Errorf("%s holds %s of shape %s, which is not images; images need numbers, on %d or more axes",
			a.Name, a.Type, array.FormatShape(a.Shape), minRank)
	}
	return a, err
}
