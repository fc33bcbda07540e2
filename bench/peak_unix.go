//go:build unix

package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
)

// resetPeak lowers this process's peak resident size to what it holds now. On Linux, a child starts with its parent's peak.
func resetPeak() {
	if runtime.GOOS == "linux" {
		debug.FreeOSMemory()
		check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	}
}

// peakMiB is the largest resident size of an ended process.
func peakMiB(process *os.ProcessState) float64 {
	peak := float64(process.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak / (1 << 20)
	}
	return peak / (1 << 10)
}
