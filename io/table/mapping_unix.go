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

// release gives back the memory up to the end of some text, if it lies in the mapping. It can still be read.
// Linux maps a file in pieces of up to 2 MiB, and all of one again at a touch, so only whole pieces are worth it.
func (m mapping) release(text string) {
	const piece = 2 << 20
	start := uintptr(unsafe.Pointer(unsafe.StringData(text))) - uintptr(unsafe.Pointer(unsafe.SliceData(m.data)))
	if !m.mapped || start >= uintptr(len(m.data)) {
		return
	}
	// Another core may have gone back to the piece before.
	if first, end := int(start)/piece, (int(start)+len(text))/piece; first < end {
		_ = unix.Madvise(m.data[max(first-1, 0)*piece:end*piece], unix.MADV_DONTNEED)
	}
}
