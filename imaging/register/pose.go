package register

import (
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
)

// Rotation turns about the x, then the y, then the z axis, by angles in degrees.
func Rotation(degrees [3]float64) volume.Affine {
	rotation := volume.Identity()
	for axis, angle := range degrees {
		turn, a, b := volume.Identity(), (axis+1)%3, (axis+2)%3
		sin, cos := math.Sincos(angle * math.Pi / 180)
		turn[a][a], turn[a][b], turn[b][a], turn[b][b] = cos, -sin, sin, cos
		rotation = turn.Mul(rotation)
	}
	return rotation
}

// rotationOf is the orthogonal factor in the polar decomposition of a's linear part, by Newton's iteration.
func rotationOf(a volume.Affine) volume.Affine {
	for range 8 {
		inverse := a.Inverse()
		for r := range 3 {
			a[r] = [4]float64{(a[r][0] + inverse[0][r]) / 2, (a[r][1] + inverse[1][r]) / 2, (a[r][2] + inverse[2][r]) / 2}
		}
	}
	return a
}

// Zooms is how much a pose stretches each of the target's axes.
func Zooms(pose volume.Affine) [3]float64 { return volume.Lattice{Affine: pose}.Spacing() }

// Angle is how far a pose turns, in degrees.
func Angle(pose volume.Affine) float64 {
	r := rotationOf(pose)
	return math.Acos(min(max((r[0][0]+r[1][1]+r[2][2]-1)/2, -1), 1)) * 180 / math.Pi
}

// plausible reports whether a pose is far from singular. A fit to an image of something else can drift there.
func plausible(pose volume.Affine) bool {
	const most = 2.5
	zooms, inverse := Zooms(pose), Zooms(pose.Inverse())
	return max(slices.Max(zooms[:]), slices.Max(inverse[:])) < most
}

// RigidPart is the rigid pose nearest to an affine one. The two agree at the target's anchor.
func (t *Target) RigidPart(pose volume.Affine) volume.Affine {
	return rotationOf(pose).Taking(t.Anchor(), pose.Apply(t.Anchor()))
}

// Distance is the root mean square distance between two poses on the surface of
// the target's core, as a share of its width.
func (t *Target) Distance(a, b volume.Affine) float64 {
	c := t.core()
	from, to := a.Apply(c.center), b.Apply(c.center)
	step := make([]float64, stepSize)
	for r := range a {
		for i := range 3 {
			step[4*r+i] = a[r][i] - b[r][i]
		}
		step[4*r+3] = (from[r] - to[r]) / c.width
	}
	return stepLength(step)
}
