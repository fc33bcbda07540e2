//go:build !amd64 || purego

package gemm

const available = false

func addPatch(_, _, _ *float64, _ int) { panic("gemm has no kernel for this processor") }

var wide bool

func packFour(_, _ *float64, _, _, _ int) {}

func dotAndAdd(_, _, _ *float64, _ float64, _ int) float64 { return 0 }
