package picture

import "golang.org/x/sys/cpu"

//go:generate go run ./gen -out vector_amd64.s

var hasVectors = cpu.X86.HasAVX2

// doubleAVX2 is [double] for the samples that have two neighbours, of which there must be 16.
//
//go:noescape
func doubleAVX2(dst, near, far []uint8, rounding *[2]int16)

// convertAVX2 is [conversion.row] for 8 pixels or more.
//
//go:noescape
func convertAVX2(r, g, b, lumas, cbs, crs []uint8, k *conversion)
