package cpu

import (
	"golang.org/x/sys/unix"

	"github.com/dcid/dcid/internal/hugepage"
)

// newArena maps memory outside Go's heap, where gigabytes of activations do not
// raise the collector's target, and asks for huge pages.
func newArena(size int) ([]byte, error) {
	arena, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err == nil {
		hugepage.Advise(arena)
	}
	return arena, err
}

func freeArena(arena []byte) {
	_ = unix.Munmap(arena) // fails only for a nil arena
}
