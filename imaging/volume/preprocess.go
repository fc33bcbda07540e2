package volume

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dcid/dcid/io/array"
)

// Preprocessing puts one scan on a grid and normalises it. It is stored as JSON.
type Preprocessing struct {
	Grid Grid `json:"grid"`
	// Labels takes the nearest voxel's value in place of a weighted mean.
	Labels    bool          `json:"labels,omitempty"`
	Normalize Normalization `json:"normalize"`
	// Mask is [CommonMask] or [OwnMask] when every scan must come with one.
	Mask string `json:"mask,omitempty"`
}

// The ways to mask a cohort.
const (
	CommonMask = "common" // one for all scans
	OwnMask    = "own"    // one for each scan
)

// An Image is a scan on a grid.
type Image struct {
	// Values is row-major, with the axes R, A, S.
	Values []float32
	// Pose maps the grid's world to the scan's. A [Volume] of the values on
	// [Grid.Lattice], moved by it, overlays the scan.
	Pose Affine
}

// ErrEmptyMask says that a mask and its scan do not overlap.
var ErrEmptyMask = errors.New("its mask keeps no voxel; the mask must be above 0.5 inside, and in the scan's own space")

// Apply masks, resamples and normalises a scan, whose voxels it may overwrite. A scan
// in the grid's space keeps its place, and any other is centred. A voxel that is NaN
// or infinite counts as 0. The mask may be nil; its voxels above one half are kept,
// and it may have another lattice in the same world.
func (p *Preprocessing) Apply(scan, mask *Volume) (Image, error) {
	return p.apply(scan, mask, func(masked *Volume) Affine {
		if p.Grid.Shares(masked.Lattice) {
			return Identity()
		}
		return Identity().Taking(p.Grid.Center, p.Grid.CenterOn(masked))
	})
}

// ApplyAt is [Preprocessing.Apply] for a scan whose pose is known.
func (p *Preprocessing) ApplyAt(scan, mask *Volume, pose Affine) (Image, error) {
	return p.apply(scan, mask, func(*Volume) Affine { return pose })
}

func (p *Preprocessing) apply(scan, mask *Volume, place func(masked *Volume) Affine) (Image, error) {
	if thin := scan.thinAxis(); thin >= 0 && p.Grid.Shape[thin] != 1 {
		return Image{}, fmt.Errorf("it is a single %s slice, and the grid is %v", Planes[thin], p.Grid.Shape)
	}
	if p.Mask != "" && mask == nil {
		return Image{}, errors.New("the study's scans were masked, and this one has no mask")
	}
	scan = &Volume{scan.Flattened(), scan.Data}
	resample := Resample
	if p.Labels {
		resample = Nearest
	}
	var kept *Volume
	if mask != nil {
		var err error
		if kept, err = applyMask(scan, mask); err != nil {
			return Image{}, err
		}
	}
	pose := place(scan)
	onto := p.Grid.Lattice().Moved(pose)
	values := resampleFinite(scan, onto, resample).Data
	var share []float32
	if kept != nil {
		share = resample(kept, onto).Data
	}
	p.Normalize.apply(values, share)
	return Image{values, pose}, nil
}

// Stream gives what [Preprocessing.ApplyAt] gives without a mask, sooner and without holding the
// scan whole. It reports false unless the scan is a finite volume, and needs no mask.
func (p *Preprocessing) Stream(src Source, pose Affine) (image Image, ok bool, err error) {
	if p.Mask != "" || p.Labels || src.Lattice().IsSlice() {
		return image, false, nil
	}
	dst, err := resampleSource(src, p.Grid.Lattice().Moved(pose))
	if err != nil || ZeroNonFinite(dst.Data) > 0 {
		return image, false, err
	}
	p.Normalize.apply(dst.Data, nil)
	return Image{dst.Data, pose}, true, nil
}

// applyMask zeroes the scan outside the mask, before any smoothing can carry
// the outside in. It returns the mask as 0 and 1 on the scan's lattice.
func applyMask(scan, mask *Volume) (*Volume, error) {
	kept := &Volume{mask.Flattened(), slices.Clone(mask.Data)}
	if kept.Lattice != scan.Lattice {
		kept = Nearest(kept, scan.Lattice)
	}
	for i, v := range kept.Data {
		if v > 0.5 {
			kept.Data[i] = 1
		} else {
			kept.Data[i], scan.Data[i] = 0, 0
		}
	}
	if !slices.Contains(kept.Data, 1) {
		return nil, ErrEmptyMask
	}
	return kept, nil
}

// resampleFinite searches the large source for NaN only if some reached the small result.
func resampleFinite(src *Volume, onto Lattice, resample func(*Volume, Lattice) *Volume) *Volume {
	dst := resample(src, onto)
	if ZeroNonFinite(dst.Data) > 0 && ZeroNonFinite(src.Data) > 0 {
		return resample(src, onto)
	}
	return dst
}

// ZeroNonFinite replaces NaN and infinities with 0, and counts them.
func ZeroNonFinite(values []float32) (found int) {
	const exponent = 0x7f800000
	if array.AllFinite(array.AsBytes(values)) {
		return 0
	}
	for i, v := range values {
		if math.Float32bits(v)&exponent == exponent {
			values[i], found = 0, found+1
		}
	}
	return found
}
