package dcor

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/floats"
)

// A kernelSet is the inner loops for one instruction set.
type kernelSet struct {
	name string
	// squares sets a patch of rows × columns in a tile, at dst, to the patch at src
	// plus the squared distances over count columns between the packed rows at a
	// and those at b. The rows at b go on in the next panel, stride values later.
	squares       func(dst, src, a, b *float64, stride, count int)
	rows, columns int
	// roots sets t[r][c] to √t[r][c] − left[r] − top[c].
	roots func(t *tile, left, top *[side]float64)
	// margins adds the sums of t's rows to across, and of its columns to down.
	margins func(t *tile, across, down *[side]float64)
	// dot is the sum of the products of two tiles.
	dot func(a, b *tile) float64
}

// kernels is the fastest set that this processor runs.
var kernels = append(vectorKernels(), portable)[0]

var portable = kernelSet{
	name: "portable", rows: 2, columns: 4,
	squares: squaresPortable, roots: rootsPortable, margins: marginsPortable,
	dot: func(a, b *tile) float64 { return floats.Dot(a[:], b[:]) },
}

func squaresPortable(dst, src, a, b *float64, _, count int) {
	left, top := unsafe.Slice(a, (count-1)*panel+2), unsafe.Slice(b, (count-1)*panel+4)
	in, out := unsafe.Slice(src, side+4), unsafe.Slice(dst, side+4)
	s00, s01, s02, s03 := in[0], in[1], in[2], in[3]
	s10, s11, s12, s13 := in[side], in[side+1], in[side+2], in[side+3]
	for j := 0; j < count*panel; j += panel {
		x, y := left[j:j+2:j+2], top[j:j+4:j+4]
		s00, s01, s02, s03 = s00+square(x[0]-y[0]), s01+square(x[0]-y[1]), s02+square(x[0]-y[2]), s03+square(x[0]-y[3])
		s10, s11, s12, s13 = s10+square(x[1]-y[0]), s11+square(x[1]-y[1]), s12+square(x[1]-y[2]), s13+square(x[1]-y[3])
	}
	out[0], out[1], out[2], out[3] = s00, s01, s02, s03
	out[side], out[side+1], out[side+2], out[side+3] = s10, s11, s12, s13
}

func square(x float64) float64 { return x * x }

func rootsPortable(t *tile, left, top *[side]float64) {
	for r := range side {
		row := (*[side]float64)(t[r*side:])
		for c, v := range row {
			row[c] = math.Sqrt(v) - left[r] - top[c]
		}
	}
}

func marginsPortable(t *tile, across, down *[side]float64) {
	for r := range side {
		row := t[r*side:][:side]
		across[r] += floats.Sum(row)
		floats.Add(down[:], row)
	}
}
