//go:build !amd64 || purego

package gemm

const available = false

func addPatch(_, _, _ *float64, _ int) { panic("gemm has no kernel for this processor") }

var wide bool

func packFour(_, _ *float64, _, _, _ int) {}
