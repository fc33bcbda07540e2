//go:build unix

package table

import (
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A mapping is a file's content, which need not fit in memory.
type mapping struct {
	data   []byte
	mapped bool
}

// mapFile maps privately, since FUSE mounts often refuse a shared mapping. Where
// there is no mapping at all, it reads the file.
func mapFile(f *os.File, size int64) (mapping, error) {
	if data, err := unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE); err == nil {
		return mapping{data, true}, nil
	}
	data, err := io.ReadAll(f)
	return mapping{data: data}, err
}

func (m mapping) close() {
	if m.mapped {
		_ = unix.Munmap(m.data)
	}
}

// release gives back the memory of some text, if it lies in the mapping. It can still be read.
func (m mapping) release(text string) {
	start := uintptr(unsafe.Pointer(unsafe.StringData(text))) - uintptr(unsafe.Pointer(unsafe.SliceData(m.data)))
	if m.mapped && start < uintptr(len(m.data)) {
		_ = unix.Madvise(m.data[int(start)&^(os.Getpagesize()-1):int(start)+len(text)], unix.MADV_DONTNEED)
	}
}
