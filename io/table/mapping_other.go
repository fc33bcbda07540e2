//go:build !unix

package table

import (
	"os"

	"github.com/edsrzf/mmap-go"
)

// A mapping is a file's content, which need not fit in memory.
type mapping struct{ data []byte }

func mapFile(f *os.File, _ int64) (mapping, error) {
	data, err := mmap.Map(f, mmap.RDONLY, 0)
	return mapping{data}, err
}

func (m mapping) close() { _ = (*mmap.MMap)(&m.data).Unmap() }

// release leaves it to the system to take pages back.
func (mapping) release(string) {}
