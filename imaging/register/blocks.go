package register

import "github.com/dcid/dcid/imaging/volume"

const side, blockVoxels = volume.BlockSide, volume.BlockVoxels

// blockStarts is the first index of each block of a tiling. They are spread evenly, at most a stride apart.
func blockStarts(shape [3]int, stride int) (starts [][3]float64) {
	var along [3][]float64
	for axis, n := range shape {
		count := (max(n-side, 0)+stride-1)/stride + 1
		for i := range count {
			along[axis] = append(along[axis], float64(i*max(n-side, 0)/max(count-1, 1)))
		}
	}
	for _, z := range along[2] {
		for _, y := range along[1] {
			for _, x := range along[0] {
				starts = append(starts, [3]float64{x, y, z})
			}
		}
	}
	return starts
}

// voxelOf is the index of a block's voxel i.
func voxelOf(first [3]float64, i int) [3]int {
	return [3]int{int(first[0]) + i%side, int(first[1]) + i/side%side, int(first[2]) + i/side/side}
}
