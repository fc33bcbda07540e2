//go:build !linux && !darwin && !windows

package machine

func physicalMemory() int64 { return unlimited }
