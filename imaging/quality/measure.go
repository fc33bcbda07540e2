// Package quality tells damaged scans from sound ones, by how each compares with its cohort.
//
// [Measures] are taken of one scan at a time, against the cohort's mean. [Norms]
// are their medians and spreads over the cohort, and [Norms.Fault] judges a scan by them.
package quality

import (
	"math"

	"github.com/dcid/dcid/imaging/register"
	"github.com/dcid/dcid/imaging/volume"
)

// Measures describe one scan.
type Measures struct {
	// Finite is the share of the voxels that are neither NaN nor infinite.
	Finite float64 `json:"finite"`
	Blank  bool    `json:"blank,omitempty"`
	// Extent is the geometric mean of the field of view, in mm.
	Extent float64 `json:"extent"`
	// Brightness is the object's typical distance from the background, where
	// that reaches a network as it is, and otherwise 0.
	Brightness float64 `json:"brightness,omitempty"`
	// Anatomy is nil in a cohort that has none in common.
	Anatomy *Anatomy `json:"anatomy,omitempty"`
}

// Anatomy is how a scan compares with its cohort's mean.
type Anatomy struct {
	register.Match
	// Size is the object's size along each axis, relative to the mean's.
	Size [3]float64 `json:"size"`
	// Angle is how far the scan had to be turned, in degrees.
	Angle float64 `json:"angle"`
	// Diagnosis names a fault whose undoing makes the scan match much better.
	Diagnosis string `json:"diagnosis,omitempty"`
}

// Extent is [Measures.Extent].
func Extent(l volume.Lattice) float64 { return geometricMean(l.FieldOfView()) }

func geometricMean(v [3]float64) float64 { return math.Cbrt(v[0] * v[1] * v[2]) }

// A Reference is what scans are compared with.
type Reference struct {
	Mean *register.Target
	// Typical is the correlation that sound scans reach.
	Typical float64
}

// Measure takes a scan in an affine pose, and diagnoses nothing.
func (r Reference) Measure(s *register.Scan, pose volume.Affine) *Anatomy {
	return &Anatomy{Match: r.Mean.Compare(s, pose), Size: register.Zooms(pose), Angle: register.Angle(pose)}
}

// Compare measures a scan in the affine pose in which it is used. A poor match is diagnosed.
func (r Reference) Compare(s *register.Scan, pose volume.Affine) *Anatomy {
	const (
		poor = 0.8  // of the typical correlation
		near = 0.05 // of the head's width: about 7 mm
	)
	a := r.Measure(s, pose)
	if a.Correlation >= poor*r.Typical && a.Missing < missingMargin {
		return a
	}
	// A head that was aligned rigidly may match poorly only for its size or its shape.
	best := r.Mean.RegisterAlike(s, register.Affine).Pose
	refitted := r.Measure(s, best)
	if refitted.Correlation > a.Correlation && r.Mean.Distance(r.Mean.RigidPart(best), r.Mean.RigidPart(pose)) < near {
		a = refitted
	}
	if a.Correlation < poor*r.Typical {
		// A diagnosis must bring the scan most of the way to a typical one.
		a.Diagnosis = r.diagnose(s, refitted, max(a.Correlation+0.1, (a.Correlation+2*r.Typical)/3-0.05))
	}
	return a
}

// diagnose names the fault whose undoing gives the highest correlation, if that reaches a
// level. The first that is tried is the pose, which was undone for the refitted measures.
func (r Reference) diagnose(s *register.Scan, refitted *Anatomy, level float64) (diagnosis string) {
	// A later fault must do clearly better, since undoing a scale of about 1 is as good as undoing nothing.
	const better = 0.05
	if refitted.Correlation > level {
		diagnosis, level = BadlyRegistered, refitted.Correlation+better
		if math.Abs(math.Log(geometricMean(refitted.Size))) > sizeMargin {
			diagnosis = WronglyScaled
		}
	}
	scale := func(x, y, z float64) volume.Affine { return volume.Affine{{0: x}, {1: y}, {2: z}} }
	own, usual := s.FieldOfView(), r.Mean.FieldOfView()
	for _, c := range []struct {
		fault string
		undo  volume.Affine
	}{
		{WronglyScaled, scale(usual[0]/own[0], usual[1]/own[1], usual[2]/own[2])},
		{UpsideDown, scale(1, 1, -1)},
		{BackToFront, scale(1, -1, 1)},
		{UpsideDown, scale(1, -1, -1)},
		{Turned, register.Rotation([3]float64{90})},
		{Turned, register.Rotation([3]float64{-90})},
	} {
		mended := s.Moved(c.undo)
		// A pose that turns it back has undone nothing.
		if a := r.Measure(mended, r.Mean.RegisterAlike(mended, register.Affine).Pose); a.Correlation > level && a.Angle < angleMargin {
			diagnosis, level = c.fault, a.Correlation+better
		}
	}
	return diagnosis
}
