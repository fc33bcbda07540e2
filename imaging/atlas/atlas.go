// Package atlas sums a map over the regions of a label image.
package atlas

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
)

// A Total is what a map has in one region.
type Total struct {
	Sum float64
	// Voxels is the region's size in the map's voxels, which need not be whole.
	Voxels float64
}

// Totals are by label. Label 0, which is no region, is not among them.
type Totals map[int]Total

// Add adds another map's sums and sizes, each with a weight.
func (t Totals) Add(other Totals, sums, voxels float64) {
	for label, o := range other {
		t[label] = Total{t[label].Sum + sums*o.Sum, t[label].Voxels + voxels*o.Voxels}
	}
}

// ErrOutside says that a map and an atlas do not overlap.
var ErrOutside = errors.New("none of its regions lies within the images")

// Sum totals a map in each region of an atlas that is in the same world. A voxel of the map
// that spans several regions is divided among them, so a region smaller than it still counts.
func Sum(values, labels *volume.Volume) (Totals, error) {
	parts, fine := subdivide(values.Lattice, labels.Lattice)
	sampled, weight := volume.Nearest(labels, fine).Data, 1/float64(parts[0]*parts[1]*parts[2])
	totals := Totals{}
	// Labels come in runs, and each run takes one look-up.
	var run Total
	for at, label := range sampled {
		x, y, z := at%fine.Shape[0]/parts[0], at/fine.Shape[0]%fine.Shape[1]/parts[1], at/fine.Shape[0]/fine.Shape[1]/parts[2]
		run = Total{run.Sum + weight*float64(values.Data[(z*values.Shape[1]+y)*values.Shape[0]+x]), run.Voxels + weight}
		if at+1 < len(sampled) && sampled[at+1] == label {
			continue
		}
		if key := int(label); key != 0 {
			totals[key] = Total{totals[key].Sum + run.Sum, totals[key].Voxels + run.Voxels}
		}
		run = Total{}
	}
	if len(totals) == 0 {
		return nil, ErrOutside
	}
	return totals, nil
}

// subdivide cuts each of a map's voxels into parts that are about as small as the atlas's voxels.
func subdivide(grid, atlas volume.Lattice) (parts [3]int, fine volume.Lattice) {
	const mostSamples = 1 << 23
	most := max(int(math.Cbrt(mostSamples/float64(grid.Len()))), 1)
	var shape [3]int
	for i, voxels := range grid.Moved(atlas.Affine.Inverse()).Spacing() {
		parts[i] = min(max(int(math.Ceil(voxels-0.01)), 1), most)
		shape[i] = parts[i] * grid.Shape[i]
	}
	return parts, grid.Rescaled(shape)
}

// CheckLabels refuses values that are no labels, and makes those that are not finite 0.
func CheckLabels(values []float32) error {
	const most = 1 << 24 // A float32 tells no larger ones apart.
	volume.ZeroNonFinite(values)
	for i, v := range values {
		// A file's scaling can leave a label a little off.
		label := float32(math.Round(float64(v)))
		if math.Abs(float64(v-label)) > 0.01 || label < 0 || label > most {
			return fmt.Errorf("it holds the value %v, and labels are whole numbers from 0; resample an atlas by its nearest neighbours, and make a probabilistic one a label image", v)
		}
		values[i] = label
	}
	return nil
}

// UnitCube is the lattice of a row-major array of two or three axes. Arrays of any shape cover the same cube.
func UnitCube(shape []int) volume.Lattice {
	sides := [3]int(append(slices.Clone(shape), 1))
	return volume.Upright(sides, [3]float64{1 / float64(sides[0]), 1 / float64(sides[1]), 1 / float64(sides[2])}, [3]float64{}).Transposed()
}
