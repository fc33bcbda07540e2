package cpu

import (
	"os"

	"golang.org/x/sys/unix"
)

// newArena maps memory outside Go's heap, where gigabytes of activations do not
// raise the collector's target, and asks for huge pages.
func newArena(size int) ([]byte, error) {
	arena, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err == nil {
		adviseHugePages(arena)
	}
	return arena, err
}

func adviseHugePages(memory []byte) {
	toPage := -uintptr(start(memory)) % uintptr(os.Getpagesize())
	_ = unix.Madvise(memory[toPage:], unix.MADV_HUGEPAGE) // small pages are only slower
}

func freeArena(arena []byte) {
	_ = unix.Munmap(arena) // fails only for a nil arena
}
