package store

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Whoever may write to the store's folder may write to all that dcid makes in
// it, whatever the umask of the member who made that.

// sharedAccess is the permissions of the group, and of others, as far as they may write to a folder.
func sharedAccess(dir string) (access fs.FileMode) {
	info, err := os.Stat(dir)
	if err != nil {
		return 0
	}
	for _, class := range []fs.FileMode{0o070, 0o007} {
		if info.Mode()&class&0o022 != 0 {
			access |= class
		}
	}
	return access
}

// Share opens a new file or folder of the store to the store's other users.
func (s *Store) Share(path string) {
	access := s.access()
	if access == 0 {
		return
	}
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	// They get what the owner has. This fails on another's file, and where there are no modes.
	own := info.Mode() >> 6 & 7
	if mode := info.Mode() | access&(own<<3|own); mode != info.Mode() {
		_ = os.Chmod(path, mode)
	}
}

// mkdir makes a folder of the store, unless it is there.
func (s *Store) mkdir(path string) error {
	defer s.Share(path)
	return os.MkdirAll(path, 0o777)
}

// writeTo opens a file of the store for writing with the further flags, and writes data.
func (s *Store) writeTo(path string, flags int, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return err
	}
	s.Share(path)
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

// replaceFile writes a file of the store atomically. It is drafted in its own
// folder, since one from TMPDIR would bring that folder's group along.
func (s *Store) replaceFile(path string, data []byte) error {
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text())
	defer os.Remove(draft)
	if err := s.writeTo(draft, os.O_CREATE|os.O_EXCL, data); err != nil {
		return err
	}
	if err := flush(draft); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// moveInto renames from to a sharded path, making the shard if need be.
func (s *Store) moveInto(from, to string) error {
	s.Share(from)
	err := os.Rename(from, to)
	if errors.Is(err, fs.ErrNotExist) {
		if err := s.mkdir(filepath.Dir(to)); err != nil {
			return err
		}
		return os.Rename(from, to)
	}
	return err
}
