package machine

import "golang.org/x/sys/unix"

// physicalMemory is lowered by `ulimit -v`.
func physicalMemory() int64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return unlimited
	}
	addresses := unix.Rlimit{Cur: unlimited}
	_ = unix.Getrlimit(unix.RLIMIT_AS, &addresses)
	return min(int64(info.Totalram)*int64(info.Unit), int64(min(addresses.Cur, unlimited)))
}
