package volume

import "golang.org/x/sys/cpu"

//go:generate go run ./gen -out mix_amd64.s

// mixWide is [mixPortable] in vector instructions. It reports false if it cannot do the work.
func mixWide(dst, rows, weights []float32) bool {
	if !cpu.X86.HasAVX || len(dst) < 8 || len(weights) == 0 {
		return false
	}
	mixAVX(dst, rows, weights)
	return true
}

//go:noescape
func mixAVX(dst, rows, weights []float32)
