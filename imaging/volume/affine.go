package volume

import "gonum.org/v1/gonum/mat"

// An Affine maps a point p to A[:, :3]·p + A[:, 3].
type Affine [3][4]float64

// Identity leaves every point where it is.
func Identity() Affine { return Affine{{0: 1}, {1: 1}, {2: 1}} }

// Apply maps a point.
func (a Affine) Apply(p [3]float64) (q [3]float64) {
	for r, row := range a {
		q[r] = row[0]*p[0] + row[1]*p[1] + row[2]*p[2] + row[3]
	}
	return q
}

// Mul is the map that applies b, then a.
func (a Affine) Mul(b Affine) (product Affine) {
	for r, row := range a {
		for c := range row {
			product[r][c] = row[0]*b[0][c] + row[1]*b[1][c] + row[2]*b[2][c]
		}
		product[r][3] += row[3]
	}
	return product
}

// Inverse undoes a, which must not be singular.
func (a Affine) Inverse() (inverse Affine) {
	for r := range 3 {
		for c := range 3 {
			inverse[c][r] = a[(r+1)%3][(c+1)%3]*a[(r+2)%3][(c+2)%3] - a[(r+1)%3][(c+2)%3]*a[(r+2)%3][(c+1)%3]
		}
	}
	determinant := a[0][0]*inverse[0][0] + a[0][1]*inverse[1][0] + a[0][2]*inverse[2][0]
	for r := range 3 {
		for c := range 3 {
			inverse[r][c] /= determinant
		}
	}
	return inverse.Taking(a.Apply([3]float64{}), [3]float64{})
}

// Taking is a with its translation set so that it maps from to to.
func (a Affine) Taking(from, to [3]float64) Affine {
	for r, x := range a.Apply(from) {
		a[r][3] += to[r] - x
	}
	return a
}

func (a Affine) matrix() *mat.Dense {
	m := mat.NewDense(4, 4, nil)
	for r := range a {
		m.SetRow(r, a[r][:])
	}
	m.Set(3, 3, 1)
	return m
}
