// Package store keeps artifacts in a folder of plain files that several
// processes, on several hosts, can share. docs/store.md states the format.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// Format is the version of the stored format that this package reads and writes.
const Format = 1

const (
	formatFile = "format"
	formatLine = "dcid store %d\n"

	artifactsDir   = "artifacts"
	blobsDir       = "blobs"
	checkpointsDir = "checkpoints"
	itemsDir       = "items"
	leasesDir      = "leases"
	notesDir       = "notes"
	sessionsDir    = "sessions"
	jobsDir        = "jobs"
)

var folders = []string{artifactsDir, blobsDir, checkpointsDir, itemsDir, jobsDir, leasesDir, notesDir, sessionsDir}

// A Store is a folder of artifacts. It can be read directly; writing takes a [Session].
type Store struct {
	dir string
	// create makes the folder on the first write, so that looking leaves no trace.
	create func() error
}

// Open opens the store in dir, which need not exist yet. It writes nothing.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir}
	s.create = sync.OnceValue(s.makeFolders)
	return s, s.checkFormat()
}

// Dir is the store's folder, as an absolute path.
func (s *Store) Dir() string { return s.dir }

// JobsDir is where an executor keeps the scripts and logs of a cluster's jobs.
func (s *Store) JobsDir() string { return s.path(jobsDir) }

// Exists reports whether anything was ever written to the store.
func (s *Store) Exists() bool { return exists(s.path(formatFile)) }

func (s *Store) checkFormat() error {
	// The format file is made before the folders, so it is read after them.
	occupied := ""
	for _, name := range folders {
		if exists(s.path(name)) {
			occupied = name
		}
	}
	text, err := os.ReadFile(s.path(formatFile))
	switch {
	case errors.Is(err, fs.ErrNotExist) && occupied == "":
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not a dcid store, and already has a folder %q; choose another folder with --cache", s.dir, occupied)
	case err != nil:
		return fmt.Errorf("opening the store: %w", err)
	}
	var format int
	if _, err := fmt.Sscanf(string(text), formatLine, &format); err != nil {
		return fmt.Errorf("%s should read %q; mend it, or choose another folder with --cache", s.path(formatFile), fmt.Sprintf(formatLine, Format))
	}
	if format != Format {
		return fmt.Errorf("the store %s has format %d and this dcid knows format %d; upgrade dcid, or choose another folder with --cache", s.dir, format, Format)
	}
	return nil
}

func (s *Store) makeFolders() error {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	if !s.Exists() {
		if err := replaceFile(s.path(formatFile), fmt.Appendf(nil, formatLine, Format)); err != nil {
			return err
		}
	}
	for _, name := range folders {
		if err := os.MkdirAll(s.path(name), 0o777); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) path(elem ...string) string {
	return filepath.Join(append([]string{s.dir}, elem...)...)
}

// sharded spreads the names of a folder over 256 subfolders.
func (s *Store) sharded(folder, name string) string { return s.path(folder, name[:2], name) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// moveInto renames from to a sharded path, making the shard if need be.
func moveInto(from, to string) error {
	err := os.Rename(from, to)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return err
		}
		return os.Rename(from, to)
	}
	return err
}

// flush makes a file, or a folder's entries, survive a power cut.
func flush(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// syncFolder is flush for a folder, which some network file systems refuse and do not need.
func syncFolder(dir string) { _ = flush(dir) }

func makeReadOnly(f *os.File) {
	if info, err := f.Stat(); err == nil {
		_ = f.Chmod(info.Mode().Perm() &^ 0o222) // Some file systems have no modes.
	}
}
