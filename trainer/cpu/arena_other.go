//go:build !linux

package cpu

func newArena(size int) ([]byte, error) { return allocate(size), nil }

func freeArena([]byte) {}
