package register

import "github.com/dcid/dcid/imaging/volume"

// A block has side³ voxels.
const (
	side        = 4
	blockVoxels = side * side * side
)

// A sampler interpolates a volume linearly at the voxels of another lattice.
type sampler struct {
	data        []float32
	row, plane  int
	last        [3]float32    // the highest position that has a voxel on either side
	index       volume.Affine // from the other lattice's indices to the volume's
	offsets     [blockVoxels][3]float32
	lowest, top [3]float32 // of the offsets
}

func newSampler(v *volume.Volume, onto volume.Lattice) *sampler {
	s := &sampler{data: v.Data, row: v.Shape[0], plane: v.Shape[0] * v.Shape[1], index: v.Affine.Inverse().Mul(onto.Affine)}
	for r, row := range s.index {
		s.last[r] = float32(v.Shape[r]-1) - 1e-3
		for i := range s.offsets {
			offset := float32(row[0]*float64(i%side) + row[1]*float64(i/side%side) + row[2]*float64(i/side/side))
			s.offsets[i][r], s.lowest[r], s.top[r] = offset, min(s.lowest[r], offset), max(s.top[r], offset)
		}
	}
	return s
}

// block samples the block whose first voxel has that index. It returns a bit for each
// voxel that is outside the field of view, and gives those the nearest value inside.
func (s *sampler) block(values *[blockVoxels]float32, first [3]float64) (outside uint64) {
	var origin [3]float32
	within := true
	for r, x := range s.index.Apply(first) {
		origin[r] = float32(x)
		within = within && origin[r]+s.lowest[r] >= 0 && origin[r]+s.top[r] <= s.last[r]
	}
	data, row, plane := s.data, s.row, s.plane
	for i := range values {
		offset := &s.offsets[i]
		x, y, z := origin[0]+offset[0], origin[1]+offset[1], origin[2]+offset[2]
		if !within {
			var beyond uint64
			x, y, z = clamp(x, s.last[0], &beyond), clamp(y, s.last[1], &beyond), clamp(z, s.last[2], &beyond)
			outside |= beyond << i
		}
		xi, yi, zi := int(x), int(y), int(z)
		u, v, w := x-float32(xi), y-float32(yi), z-float32(zi)
		at := xi + yi*row + zi*plane
		a, b, c, d := data[at:at+2], data[at+row:at+row+2], data[at+plane:at+plane+2], data[at+plane+row:at+plane+row+2]
		values[i] = lerp(lerp(lerp(a[0], a[1], u), lerp(b[0], b[1], u), v), lerp(lerp(c[0], c[1], u), lerp(d[0], d[1], u), v), w)
	}
	return outside
}

// clamp keeps a position between 0 and last, and sets beyond to 1 if it lies past the outer voxel's edge.
func clamp(x, last float32, beyond *uint64) float32 {
	switch {
	case x >= 0 && x <= last:
		return x
	case !(x >= -0.5 && x <= last+0.5):
		*beyond = 1
	}
	if x > last {
		return last
	}
	return 0
}

func lerp(a, b, t float32) float32 { return a + (b-a)*t }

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
