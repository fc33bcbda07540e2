//go:build !linux && !darwin

package store

import (
	"io/fs"
	"os"
)

func identity(info fs.FileInfo) (changed int64, inode uint64) { return info.ModTime().UnixNano(), 0 }

func inMemory(string) bool { return false }

func processSpace() string { return "" }

// running is exact on Windows. Elsewhere it is always true, and the heartbeat decides.
func running(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return os.IsPermission(err)
	}
	_ = process.Release()
	return true
}
