//go:build !purego

package dcor

import "golang.org/x/sys/cpu"

//go:generate go run ./gen -out vector_amd64.s

// vectorKernels lists the sets that this processor runs, fastest first.
func vectorKernels() []kernelSet {
	var sets []kernelSet
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		sets = append(sets, kernelSet{
			name: "avx512", rows: 8, columns: 16,
			squares: squaresAVX512, roots: rootsAVX512, margins: marginsAVX512, dot: dotAVX512,
		})
	}
	return append(sets, kernelSet{
		name: "avx2", rows: 4, columns: 8,
		squares: squaresAVX2, roots: rootsAVX2, margins: marginsAVX2, dot: dotAVX2,
	})
}

func squaresAVX512(dst, src, a, b *float64, stride, count int)
func rootsAVX512(t *tile, left, top *[side]float64)
func marginsAVX512(t *tile, across, down *[side]float64)
func dotAVX512(a, b *tile) float64

func squaresAVX2(dst, src, a, b *float64, stride, count int)
func rootsAVX2(t *tile, left, top *[side]float64)
func marginsAVX2(t *tile, across, down *[side]float64)
func dotAVX2(a, b *tile) float64
