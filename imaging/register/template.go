package register

import (
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
)

// A Loop calls do for 0 to n−1, perhaps on several cores.
type Loop func(n int, do func(i int) error) error

// An Average is the mean of some scans in their poses, each with its background
// at 0 and its contrast at 1. A voxel is the mean of the scans that have it in view.
type Average struct {
	lattice    volume.Lattice
	step       float64
	sum, count []float32
	members    [][]float32 // NaN where a scan is out of view
}

// NewAverage averages scans on a lattice. A blank scan adds nothing.
func NewAverage(scans []*Scan, poses []volume.Affine, onto volume.Lattice, loop Loop) (*Average, error) {
	a := &Average{onto, scans[0].step, make([]float32, onto.Len()), make([]float32, onto.Len()), make([][]float32, len(scans))}
	err := loop(len(scans), func(i int) error {
		a.members[i] = scans[i].standardized(onto.Moved(poses[i]))
		return nil
	})
	for _, member := range a.members {
		accumulate(a.sum, a.count, member, 1)
	}
	return a, err
}

func accumulate(sum, count, values []float32, sign float32) {
	for i, x := range values {
		if !math.IsNaN(float64(x)) {
			sum[i], count[i] = sum[i]+sign*x, count[i]+sign
		}
	}
}

// standardized samples the scan on a lattice in its own world.
func (s *Scan) standardized(onto volume.Lattice) []float32 {
	out := slices.Repeat([]float32{float32(math.NaN())}, onto.Len())
	if s.Blank() {
		return out
	}
	const brightest = 4 // in contrasts, so that a spike in one scan leaves no mark
	sampler := volume.NewSampler(s.Volume, onto)
	var values [blockVoxels]float32
	for _, first := range blockStarts(onto.Shape, side) {
		outside := sampler.Block(&values, first)
		for i, x := range values {
			if at := voxelOf(first, i); outside>>i&1 == 0 && at[0] < onto.Shape[0] && at[1] < onto.Shape[1] && at[2] < onto.Shape[2] {
				out[(at[2]*onto.Shape[1]+at[1])*onto.Shape[0]+at[0]] = min(max((x-float32(s.Background))/float32(s.Contrast), -brightest), brightest)
			}
		}
	}
	return out
}

// Target is the mean, less the members with these numbers.
func (a *Average) Target(without ...int) *Target {
	sum, count := slices.Clone(a.sum), slices.Clone(a.count)
	for _, member := range without {
		accumulate(sum, count, a.members[member], -1)
	}
	// What very few have in view fades, so that it does not show any one of them.
	few := max(float32(len(a.members)-len(without))/4, 1)
	for i, n := range count {
		sum[i] /= max(n, few)
	}
	return NewTarget(NewScan(&volume.Volume{Lattice: a.lattice, Data: sum}, a.step))
}

// Groupwise finds each scan's affine pose in a space of the scans' own. That has
// their mean orientation, size and shape, and the mean middle of their fields of
// view as its origin. The lattice is where in it they are averaged on the way.
func Groupwise(scans []*Scan, onto volume.Lattice, loop Loop) ([]volume.Affine, error) {
	poses := make([]volume.Affine, len(scans))
	for i, s := range scans {
		poses[i] = volume.Identity().Taking([3]float64{}, s.core().center)
	}
	target, err := medoid(scans, poses, onto, loop)
	if err != nil {
		return nil, err
	}
	// One scan is a sharper first target than the mean of scans that are not yet aligned.
	similarity := make([]float64, len(scans))
	for round := range 2 {
		if round > 0 {
			average, err := NewAverage(scans, poses, onto, loop)
			if err != nil {
				return nil, err
			}
			target = average.Target()
		}
		err := loop(len(scans), func(i int) error {
			fit := target.RegisterAlike(scans[i], Affine)
			poses[i], similarity[i] = fit.Pose, fit.Similarity
			return nil
		})
		if err != nil {
			return nil, err
		}
		removeDrift(scans, poses, similarity)
	}
	return poses, nil
}

// medoid is the scan that is most like the others' mean in these poses.
func medoid(scans []*Scan, poses []volume.Affine, onto volume.Lattice, loop Loop) (*Target, error) {
	average, err := NewAverage(scans, poses, onto, loop)
	if err != nil {
		return nil, err
	}
	mean, likeness := average.Target(), make([]float64, len(scans))
	err = loop(len(scans), func(i int) error {
		likeness[i] = mean.Compare(scans[i], mean.optimize(scans[i], poses[i], mean.whole[coarse](), Rigid, 12, 0.04).Pose).Correlation
		return nil
	})
	return NewTarget(scans[slices.Index(likeness, slices.Max(likeness))]), err
}

// removeDrift changes the space so that the poses of the scans that fit average to none.
func removeDrift(scans []*Scan, poses []volume.Affine, similarity []float64) {
	least := 0.6 * slices.Sorted(slices.Values(similarity))[(len(scans)-1)/2]
	var rotations, stretches volume.Affine
	var middle [3]float64
	var fitting []int
	for i, s := range similarity {
		if s >= least {
			fitting = append(fitting, i)
		}
	}
	for _, i := range fitting {
		rotation, n := rotationOf(poses[i]), float64(len(fitting))
		stretch, own := rotation.Inverse().Mul(poses[i]), poses[i].Inverse().Apply(scans[i].Center())
		for r := range 3 {
			for c := range 3 {
				rotations[r][c] += rotation[r][c] / n
				stretches[r][c] += stretch[r][c] / n
			}
			middle[r] += own[r] / n
		}
	}
	change := rotationOf(rotations).Mul(stretches).Inverse().Taking([3]float64{}, middle)
	for i := range poses {
		poses[i] = poses[i].Mul(change)
	}
}
