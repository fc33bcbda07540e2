//go:build !amd64

package picture

var hasVectors = false

func doubleAVX2(_, _, _ []uint8, _ *[2]int16) {}

func convertAVX2(_, _, _, _, _, _ []uint8, _ *conversion) {}
