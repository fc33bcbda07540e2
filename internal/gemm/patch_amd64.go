//go:build !purego

package gemm

import "golang.org/x/sys/cpu"

//go:generate go run ./gen -out patch_amd64.s

var available = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// wide chooses between two kernels that give the same bytes.
var wide = cpu.X86.HasAVX512F

// addPatch adds the product of two panels to a patch of a scratch's sums.
func addPatch(sums, a, b *float64, depth int) {
	if wide {
		addPatchAVX512(sums, a, b, depth)
	} else {
		addPatchAVX2(sums, a, b, depth)
	}
}

//go:noescape
func addPatchAVX512(sums, a, b *float64, depth int)

//go:noescape
func addPatchAVX2(sums, a, b *float64, depth int)

// packFour packs four lines that are a stride apart, and four values of each for every square.
//
//go:noescape
func packFour(panel, values *float64, width, stride, squares int)

// dotAndAdd gives row·x, and adds scale·row to the sums, for a multiple of 16 values.
//
//go:noescape
func dotAndAdd(row, x, sums *float64, scale float64, n int) float64
