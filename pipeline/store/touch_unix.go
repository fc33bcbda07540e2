//go:build unix

package store

import "golang.org/x/sys/unix"

// markUsed sets a path's time to now. Asked this way, it needs only the right to
// write, so it works on what another member of a group has made.
func markUsed(path string) { _ = unix.Utimes(path, nil) }
