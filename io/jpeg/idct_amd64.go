package jpeg

import "golang.org/x/sys/cpu"

//go:generate go run ./gen -out idct_amd64.s

var hasVectors = cpu.X86.HasAVX2

// inverseDCTAVX2 gives the same bytes as [inverseDCT].
//
//go:noescape
func inverseDCTAVX2(dst *uint8, stride int, b *block, q *quantizer)
