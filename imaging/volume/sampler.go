package volume

import (
	"math"
	"math/bits"
)

// A block has BlockSide³ voxels, with the first index fastest.
const (
	BlockSide   = 4
	BlockVoxels = BlockSide * BlockSide * BlockSide
)

// A Sampler interpolates a volume linearly at the voxels of another lattice, a block at a time.
type Sampler struct {
	axes  [3]sampledAxis
	data  []float32
	index Affine // from the other lattice's indices to the volume's
}

// A sampledAxis is one index of a sampler's volume. The vector code knows its layout.
type sampledAxis struct {
	// offsets is how far along it each voxel of a block is from the first.
	offsets [BlockVoxels]float32
	// last is the highest index, and edge the end of its voxel.
	last, edge float32
	// lastPair is the highest index with a neighbour above it, which is step values on. A single voxel is its own neighbour.
	lastPair, step int32
}

// NewSampler is for a volume and a lattice in the same world.
func NewSampler(v *Volume, onto Lattice) *Sampler {
	s := &Sampler{data: v.Data[:v.Len()], index: v.indexOf(onto)}
	for r, row := range s.index {
		a, n := &s.axes[r], v.Shape[r]
		if a.last, a.edge = float32(n-1), float32(n)-0.5; n > 1 {
			a.lastPair, a.step = int32(n-2), int32(v.strides()[r])
		}
		for i := range a.offsets {
			a.offsets[i] = float32(row[0]*float64(i%BlockSide) + row[1]*float64(i/BlockSide%BlockSide) + row[2]*float64(i/BlockSide/BlockSide))
		}
	}
	return s
}

// Block samples the block whose first voxel has that index. It returns a bit for each
// voxel that is outside the field of view, and gives those the nearest value inside.
func (s *Sampler) Block(values *[BlockVoxels]float32, first [3]float64) (outside uint64) {
	at := s.index.Apply(first)
	origin := [3]float32{float32(at[0]), float32(at[1]), float32(at[2])}
	// The vector code loads pairs of values, at offsets of 32 bits.
	if s.axes[0].step == 1 && len(s.data) <= math.MaxInt32 && sampleWide(values, &s.data[0], &s.axes, &origin, &outside) {
		return outside
	}
	return s.portable(values, origin)
}

func (s *Sampler) portable(values *[BlockVoxels]float32, origin [3]float32) (outside uint64) {
	di, dj, dk := int(s.axes[0].step), int(s.axes[1].step), int(s.axes[2].step)
	for n := range values {
		i, u, beyondI := s.axes[0].locate(origin[0] + s.axes[0].offsets[n])
		j, v, beyondJ := s.axes[1].locate(origin[1] + s.axes[1].offsets[n])
		k, w, beyondK := s.axes[2].locate(origin[2] + s.axes[2].offsets[n])
		low, high := s.data[i+j+k:], s.data[i+j+k+dk:]
		values[n] = lerp(
			lerp(lerp(low[0], low[di], u), lerp(low[dj], low[dj+di], u), v),
			lerp(lerp(high[0], high[di], u), lerp(high[dj], high[dj+di], u), v), w)
		outside |= (beyondI | beyondJ | beyondK) << n
	}
	return outside
}

// locate gives the offset of the lower of the two voxels beside a position, how far it is towards the other, and 1 if it is out of view.
func (a *sampledAxis) locate(x float32) (offset int, fraction float32, beyond uint64) {
	if !(x >= -0.5 && x < a.edge) {
		beyond = 1
	}
	if !(x > 0) {
		x = 0
	} else if x > a.last {
		x = a.last
	}
	low := min(int32(x), a.lastPair)
	return int(low) * int(a.step), x - float32(low), beyond
}

// lerp is not fused, so that every processor gives the same bytes.
func lerp(a, b, t float32) float32 { return a + float32((b-a)*t) }

// fill sets every voxel of a volume on the sampler's lattice, to 0 where it is out of view.
func (s *Sampler) fill(dst *Volume) {
	var values [BlockVoxels]float32
	shape, stride := dst.Shape, dst.strides()
	for k := 0; k < shape[2]; k += BlockSide {
		for j := 0; j < shape[1]; j += BlockSide {
			for i := 0; i < shape[0]; i += BlockSide {
				for outside := s.Block(&values, [3]float64{float64(i), float64(j), float64(k)}); outside != 0; outside &= outside - 1 {
					values[bits.TrailingZeros64(outside)] = 0
				}
				for row := range BlockSide * min(BlockSide, shape[2]-k) {
					if y := j + row%BlockSide; y < shape[1] {
						out, in := dst.Data[i+y*stride[1]+(k+row/BlockSide)*stride[2]:], (*[BlockSide]float32)(values[row*BlockSide:])
						if i+BlockSide <= shape[0] {
							*(*[BlockSide]float32)(out) = *in
						} else {
							copy(out, in[:shape[0]-i])
						}
					}
				}
			}
		}
	}
}
