//go:build !purego

package gemm

import "golang.org/x/sys/cpu"

//go:generate go run ./gen -out patch_amd64.s

var available = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// addPatch adds the product of two panels to a patch of a scratch's sums.
//
//go:noescape
func addPatch(sums, a, b *float64, depth int)
