// Package volume places scans in space, and resamples a cohort of them onto one grid.
//
// World coordinates are RAS: millimetres towards the subject's right, anterior
// and superior. A voxel's index is the position of its centre.
package volume

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"
)

// A Lattice is where the voxels of a volume lie.
type Lattice struct {
	Shape [3]int `json:"shape"`
	// Affine maps a voxel's index to world coordinates.
	Affine Affine `json:"affine"`
	// Template is true when the world is that of an atlas, such as MNI152.
	Template bool `json:"template,omitempty"`
}

// A Volume is a value for each voxel of a lattice, with the first index varying fastest, as in NIfTI.
type Volume struct {
	Lattice
	Data []float32
}

// Len is the number of voxels.
func (l Lattice) Len() int { return l.Shape[0] * l.Shape[1] * l.Shape[2] }

// Spacing is the voxel size along each index.
func (l Lattice) Spacing() (mm [3]float64) {
	for i := range mm {
		mm[i] = math.Hypot(math.Hypot(l.Affine[0][i], l.Affine[1][i]), l.Affine[2][i])
	}
	return mm
}

// FieldOfView is the lattice's length along R, A and S, in mm. A single slice is 1 mm thick.
func (l Lattice) FieldOfView() [3]float64 { return l.Flattened().Canonical().extent() }

// Check refuses an affine that is not finite or is nearly singular.
func (l Lattice) Check() error {
	mm := l.Spacing()
	sound := math.Abs(mat.Det(l.Affine.matrix())) > 1e-3*mm[0]*mm[1]*mm[2]
	for i := range mm {
		sound = sound && mm[i] > 1e-6 && mm[i] < 1e6 && math.Abs(l.Affine[i][3]) < 1e9
	}
	if !sound {
		return errors.New("its voxel-to-world matrix is singular or absurd; mend the sform or qform")
	}
	return nil
}

// indexOf maps the indices of another lattice to those of l, which has passed Check.
func (l Lattice) indexOf(other Lattice) (a Affine) {
	var m mat.Dense
	_ = m.Solve(l.Affine.matrix(), other.Affine.matrix()) // It can only warn of a large condition number.
	for r := range a {
		copy(a[r][:], m.RawRowView(r))
	}
	return a
}

// Canonical is the same voxels, indexed as nearly along R, A and S as reordering and flipping allow.
func (l Lattice) Canonical() Lattice {
	out, mm := Lattice{Template: l.Template}, l.Spacing()
	var best float64
	var order [3]int
	for _, p := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		var fit float64
		for world, index := range p {
			fit += math.Abs(l.Affine[world][index]) / mm[index]
		}
		if fit > best {
			best, order = fit, p
		}
	}
	var first [3]float64
	for world, index := range order {
		sign := math.Copysign(1, l.Affine[world][index])
		if sign < 0 {
			first[index] = float64(l.Shape[index] - 1)
		}
		out.Shape[world] = l.Shape[index]
		for r := range out.Affine {
			out.Affine[r][world] = sign * l.Affine[r][index]
		}
	}
	for r, x := range l.Affine.Apply(first) {
		out.Affine[r][3] = x
	}
	return out
}

// Moved is the same voxels, with their world positions mapped by a.
func (l Lattice) Moved(a Affine) Lattice {
	l.Affine = a.Mul(l.Affine)
	return l
}

// Upright is a lattice along the world's axes, with its middle at center.
func Upright(shape [3]int, voxel, center [3]float64) Lattice {
	l := Lattice{Shape: shape}
	for i := range shape {
		l.Affine[i][i] = voxel[i]
		l.Affine[i][3] = center[i] - voxel[i]*float64(shape[i]-1)/2
	}
	return l
}

// Transposed is the same voxels with the first and last index swapped. A volume
// on it has the layout of a row-major array of l's shape.
func (l Lattice) Transposed() Lattice { return l.swapped(0, 2) }

func (l Lattice) swapped(i, j int) Lattice {
	l.Shape[i], l.Shape[j] = l.Shape[j], l.Shape[i]
	for r := range l.Affine {
		l.Affine[r][i], l.Affine[r][j] = l.Affine[r][j], l.Affine[r][i]
	}
	return l
}

// Rescaled covers the same box with another number of voxels.
func (l Lattice) Rescaled(shape [3]int) Lattice {
	out := l
	out.Shape = shape
	for i, n := range shape {
		ratio := float64(l.Shape[i]) / float64(n)
		for r := range out.Affine {
			out.Affine[r][i] *= ratio
			out.Affine[r][3] += l.Affine[r][i] * (ratio - 1) / 2
		}
	}
	return out
}

// corners are the outer corners of the voxels, in world coordinates.
func (l Lattice) corners() (corners [8][3]float64) {
	for c := range corners {
		var index [3]float64
		for i, n := range l.Shape {
			index[i] = float64((c>>i&1)*n) - 0.5
		}
		corners[c] = l.Affine.Apply(index)
	}
	return corners
}

// Center is the world position of the middle.
func (l Lattice) Center() [3]float64 {
	return l.Affine.Apply([3]float64{float64(l.Shape[0]-1) / 2, float64(l.Shape[1]-1) / 2, float64(l.Shape[2]-1) / 2})
}

// extent is the field of view along each index, in mm.
func (l Lattice) extent() [3]float64 {
	mm := l.Spacing()
	for i, n := range l.Shape {
		mm[i] *= float64(n)
	}
	return mm
}

// IsSlice reports whether the lattice is one voxel thick.
func (l Lattice) IsSlice() bool { return l.thinAxis() >= 0 }

// thinAxis is the world axis across a single slice, or −1 for a true volume.
func (l Lattice) thinAxis() int {
	shape := l.Canonical().Shape
	for axis := 2; axis >= 0; axis-- {
		if shape[axis] == 1 {
			return axis
		}
	}
	return -1
}

// Flattened lays a single slice, 1 mm thick, into the nearest plane through the
// world's origin: a tilted plane would share just a line with any grid.
// A true volume stays as it is.
func (l Lattice) Flattened() Lattice {
	thin := l.thinAxis()
	if thin < 0 {
		return l
	}
	canonical := l.Canonical()
	voxel, center := canonical.Spacing(), canonical.Center()
	voxel[thin], center[thin] = 1, 0
	var m mat.Dense
	m.Mul(Upright(canonical.Shape, voxel, center).Affine.matrix(), canonical.indexOf(l).matrix())
	for r := range l.Affine {
		copy(l.Affine[r][:], m.RawRowView(r))
	}
	return l
}
