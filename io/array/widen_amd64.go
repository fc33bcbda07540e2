package array

import "golang.org/x/sys/cpu"

//go:generate go run ./gen -out widen_amd64.s

// widen is [Decode] in vector instructions, for the types that most pictures and scans have. It reports false if it cannot do the work.
func widen(dst []float32, raw []byte, t Type) bool {
	if !cpu.X86.HasAVX2 || len(dst) < 8 {
		return false
	}
	switch raw = raw[:len(dst)*t.Size]; t {
	case Uint8:
		widenUint8(dst, raw)
	case Type{Kind: Uint, Size: 2}:
		widenUint16(dst, raw)
	case Type{Kind: Int, Size: 2}:
		widenInt16(dst, raw)
	default:
		return false
	}
	return true
}

//go:noescape
func widenUint8(dst []float32, raw []byte)

//go:noescape
func widenUint16(dst []float32, raw []byte)

//go:noescape
func widenInt16(dst []float32, raw []byte)

// allFiniteInVectors is [AllFinite], if it is ok.
func allFiniteInVectors(floats []byte) (finite, ok bool) {
	if !cpu.X86.HasAVX2 || len(floats) < 64 {
		return false, false
	}
	return nonFiniteLanes(floats) == 0, true
}

//go:noescape
func nonFiniteLanes(floats []byte) uint32
