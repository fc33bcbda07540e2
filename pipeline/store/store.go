// Package store keeps artifacts in a folder of plain files that several
// processes, on several hosts, can share. docs/store.md states the format.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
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
	// access is the permissions that the folder's other users get to what is made in it.
	access func() fs.FileMode
	// revalidate makes a network file system forget which names a folder lacks.
	revalidate func(dir string)
}

func newAt(dir string) *Store {
	return &Store{dir: dir, access: sync.OnceValue(func() fs.FileMode { return sharedAccess(dir) }), revalidate: reopen}
}

// reopen opens a folder. An NFS client remembers for up to a minute that a name is
// absent, unless it sees that the folder has changed, which it asks on opening it: see nfs(5).
func reopen(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Close()
	}
}

// Open opens the store in dir, which need not exist yet. It writes nothing.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := newAt(dir)
	s.create = sync.OnceValue(s.makeFolders)
	return s, s.checkFormat()
}

// Dir is the store's folder, as an absolute path.
func (s *Store) Dir() string { return s.dir }

// JobsDir is where an executor keeps the scripts and logs of a cluster's jobs.
func (s *Store) JobsDir() string { return s.path(jobsDir) }

// Exists reports whether anything was ever written to the store.
func (s *Store) Exists() bool { return exists(s.path(formatFile)) || exists(s.path(artifactsDir)) }

func (s *Store) checkFormat() error {
	text, err := os.ReadFile(s.path(formatFile))
	switch {
	case errors.Is(err, fs.ErrNotExist): // The store is new, or a purge of old files took this one.
		if i := slices.IndexFunc(folders, s.isForeign); i >= 0 {
			return fmt.Errorf("%s is not a dcid store, and already has a folder %q; choose another folder with --cache", s.dir, folders[i])
		}
		return nil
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

// ownName matches what dcid puts in a store's folders: shards, hashes, leases, sessions, jobs and drafts.
var ownName = regexp.MustCompile(`^([0-9a-f]{2}|([0-9a-f]{64}|collector)(\.\d+)?|\.?[A-Z2-7]{26,}(\.dead)?|[a-z2-7]{12})$`)

// isForeign reports whether one of the store's folders is there, with mostly other things in it.
func (s *Store) isForeign(folder string) bool {
	entries, err := os.ReadDir(s.path(folder))
	others := slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool { return ownName.MatchString(e.Name()) })
	return err != nil && !errors.Is(err, fs.ErrNotExist) || 2*len(others) > len(entries)
}

func (s *Store) makeFolders() error {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	if markUsed(s.path(formatFile)); !exists(s.path(formatFile)) {
		if err := s.replaceFile(s.path(formatFile), fmt.Appendf(nil, formatLine, Format)); err != nil {
			return err
		}
	}
	for _, name := range folders {
		if err := s.mkdir(s.path(name)); err != nil {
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
