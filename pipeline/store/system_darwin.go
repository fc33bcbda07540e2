package store

import (
	"io/fs"
	"syscall"
)

func identity(info fs.FileInfo) (changed int64, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ctimespec.Nano(), stat.Ino
}

func inMemory(string) bool { return false }

func processSpace() string { return "" }

func running(pid int) bool { return syscall.Kill(pid, 0) != syscall.ESRCH }
