package machine

import "golang.org/x/sys/unix"

func physicalMemory() int64 {
	bytes, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return unlimited
	}
	return int64(bytes)
}
