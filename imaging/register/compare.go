package register

import (
	"math"
	"math/bits"

	"github.com/dcid/dcid/imaging/volume"
)

// A Match says how well a scan in some pose agrees with the target's core.
type Match struct {
	// Correlation is the mean correlation in small blocks, each less its linear trend.
	// It is 1 for the same image under any smooth shading, and −1 for its negative.
	Correlation float64
	// Interior is the same in the blocks that lie wholly within the object, or 0 if there are few.
	// Objects that have only their outline in common score near 0.
	Interior float64
	// Missing is the share of the object that is out of the scan's view, or is background in it.
	Missing float64
}

// A patch is a block of the target as [Target.Compare] needs it.
type patch struct {
	first [3]float64
	// detail is the values less their linear trend.
	detail  [blockVoxels]float32
	squares float64
	weight  float64
	// object has a bit for each voxel that is clearly tissue, well within the core and not of the face.
	object   uint64
	interior bool
}

func (t *Target) cutPatches() (patches []patch) {
	for _, first := range blockStarts(t.Shape, side) {
		middle := middleOf(t.Volume, first)
		p := patch{first: first, weight: t.core().share(middle)}
		for i := range p.detail {
			p.detail[i], _ = valueAndSlope(t.Volume, voxelOf(first, i))
		}
		background := bits.OnesCount64(t.within(&p.detail, foreground))
		if p.weight == 1 && !t.core().isFace(middle) {
			p.object = ^t.within(&p.detail, 2*foreground)
		}
		if p.squares, p.interior = removeTrend(&p.detail, true), background == 0; p.weight > 0 && background <= blockVoxels*3/4 {
			patches = append(patches, p)
		}
	}
	return patches
}

// Compare measures a scan in a pose against the target. Blocks that are out of the
// scan's view count towards Missing only.
func (t *Target) Compare(s *Scan, pose volume.Affine) Match {
	const fewestInterior, empty = 8, 0.04
	sampler, patches := volume.NewSampler(s.Volume, t.Lattice.Moved(pose)), t.patches()
	var all, interior, missing mean
	var values [blockVoxels]float32
	for k := range patches {
		p := &patches[k]
		outside := sampler.Block(&values, p.first)
		absent := outside | s.within(&values, empty)
		missing.sum, missing.weight = missing.sum+float64(bits.OnesCount64(absent&p.object)), missing.weight+float64(bits.OnesCount64(p.object))
		if outside != 0 {
			continue
		}
		squares := removeTrend(&values, true)
		rho := dot(&values, &p.detail) / math.Sqrt((squares+s.floor(true))*(p.squares+t.floor(true)))
		if all.add(rho, p.weight); p.interior {
			interior.add(rho, p.weight)
		}
	}
	if interior.weight < fewestInterior {
		interior = mean{}
	}
	return Match{all.value(), interior.value(), missing.value()}
}

// Displaced is the [Match.Interior] that is left when the pose is off by a twentieth of the
// object's width. Anatomy has detail that then no longer agrees. Smooth blobs still do.
func (t *Target) Displaced(s *Scan, pose volume.Affine) (interior float64) {
	for axis := range 3 {
		shift := volume.Identity()
		shift[axis][3] = t.core().width / 20
		interior += t.Compare(s, pose.Mul(shift)).Interior / 3
	}
	return interior
}

type mean struct{ sum, weight float64 }

func (m *mean) add(x, weight float64) {
	if !math.IsNaN(x) {
		m.sum, m.weight = m.sum+weight*x, m.weight+weight
	}
}

func (m mean) value() float64 {
	if m.weight == 0 {
		return 0
	}
	return m.sum / m.weight
}
