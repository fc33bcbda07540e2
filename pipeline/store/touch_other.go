//go:build !unix

package store

import (
	"os"
	"time"
)

// markUsed sets a path's time to now.
func markUsed(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }
