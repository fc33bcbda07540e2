package volume

import "math"

// mostShrunk limits each axis of a shrunken volume, whatever voxel size its header claims.
const mostShrunk = 128

// Shrink gives a source's whole field of view in voxels of about step mm, or in
// its own where they are larger. The result is anti-aliased, indexed along R, A and
// S, and has memory of its own.
func Shrink(src Source, step float64) (*Volume, error) {
	lattice := src.Lattice().Canonical()
	shape := lattice.Shape
	for i, mm := range lattice.extent() {
		shape[i] = min(shape[i], mostShrunk, max(2, int(math.Round(mm/step))))
	}
	return resampleSource(src, lattice.Rescaled(shape))
}

// Shrunk is [Shrink] for a volume in memory.
func (v *Volume) Shrunk(step float64) *Volume {
	shrunk, _ := Shrink(v.Source(), step) // Reading from memory cannot fail.
	return shrunk
}
