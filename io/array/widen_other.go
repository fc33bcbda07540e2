//go:build !amd64

package array

func widen([]float32, []byte, Type) bool { return false }

func allFiniteInVectors([]byte) (finite, ok bool) { return false, false }
