package machine

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func physicalMemory() int64 {
	var kibibytes uint64
	call := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetPhysicallyInstalledSystemMemory")
	if ok, _, _ := call.Call(uintptr(unsafe.Pointer(&kibibytes))); ok == 0 {
		return unlimited
	}
	return int64(kibibytes) << 10
}
