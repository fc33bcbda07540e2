//go:build !amd64

package jpeg

const hasVectors = false

func inverseDCTAVX2(*uint8, int, *block, *quantizer) {}
