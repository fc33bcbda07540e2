package hugepage

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

func advise(memory []byte) {
	toPage := -uintptr(unsafe.Pointer(&memory[0])) % uintptr(os.Getpagesize())
	_ = unix.Madvise(memory[toPage:], unix.MADV_HUGEPAGE) // small pages are only slower
}
