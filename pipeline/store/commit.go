package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Draft is an artifact in the making. No other process can see it.
type Draft struct {
	// Dir is where the step writes its files.
	Dir string
	// Record is to be filled in, except for its files and lists.
	Record  Record
	Sources []Source
	Items   []File

	session *Session
}

// Draft starts an artifact. The caller must Discard it, even after Commit.
func (s *Session) Draft(key Key) (*Draft, error) {
	d := &Draft{Dir: s.temporary(), Record: Record{Key: key}, session: s}
	return d, s.mkdir(d.Dir)
}

// Discard removes the draft, unless it was committed.
func (d *Draft) Discard() { _ = os.RemoveAll(d.Dir) }

// Commit makes the artifact appear, whole and read-only, and returns its record.
// If another process was first, it returns the record of that one.
func (d *Draft) Commit() (*Record, error) {
	if err := d.seal(); err != nil {
		return nil, err
	}
	key := d.Record.Key
	path := d.session.Path(key)
	if err := d.session.moveInto(d.Dir, path); err != nil {
		if first, errFirst := d.session.Lookup(key); !errors.Is(errFirst, ErrAbsent) {
			return first, errFirst
		}
		return nil, err
	}
	syncFolder(filepath.Dir(path))
	_ = os.Remove(d.session.checkpointPath(key))
	return &d.Record, nil
}

// seal hashes the draft's files and writes its lists and record, all the way to the disk.
func (d *Draft) seal() error {
	r := &d.Record
	r.Files, r.Lists = map[string]File{}, map[string]File{}
	err := filepath.WalkDir(d.Dir, func(path string, entry fs.DirEntry, err error) error {
		if d.session.Share(path); err != nil || entry.IsDir() {
			return err
		}
		name := filepath.ToSlash(path[len(d.Dir)+1:])
		if strings.HasPrefix(name, "record.") || !entry.Type().IsRegular() {
			return fmt.Errorf("an artifact cannot hold %s: it is a link, or its name is the store's", name)
		}
		r.Files[name], err = sealFile(path)
		return err
	})
	if err != nil {
		return err
	}
	if err := d.writeLists(); err != nil {
		return err
	}
	data, err := r.encode()
	if err != nil {
		return err
	}
	if _, err := d.writeSealed(recordFile, data); err != nil {
		return err
	}
	syncFolder(d.Dir)
	return nil
}

func (d *Draft) writeLists() (err error) {
	r := &d.Record
	if len(d.Items) > 0 {
		var data []byte
		for _, item := range d.Items {
			data = item.append(data)
			r.ItemBytes += item.Size
		}
		if r.Lists[itemsFile], err = d.writeSealed(itemsFile, data); err != nil {
			return err
		}
	}
	if len(d.Sources) > 0 {
		data, err := json.Marshal(d.Sources)
		if err != nil {
			return err
		}
		r.Lists[sourcesFile], err = d.writeSealed(sourcesFile, data)
		return err
	}
	return nil
}

func (d *Draft) writeSealed(name string, data []byte) (File, error) {
	path := filepath.Join(d.Dir, name)
	if err := d.session.writeTo(path, os.O_CREATE|os.O_TRUNC, data); err != nil {
		return File{}, err
	}
	return sealFile(path)
}

// sealFile flushes a file to the disk, makes it read-only and hashes it.
func sealFile(path string) (File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return File{}, err
	}
	makeReadOnly(f)
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return File{}, err
	}
	return hashFile(path)
}

// Discard removes a damaged artifact, and those of its items that are damaged,
// so that it can be made again. The caller holds the key's lease.
func (s *Session) Discard(damaged *DamageError) error {
	for _, blob := range damaged.blobs {
		if err := os.Remove(blob); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	trash := s.temporary()
	if err := os.Rename(s.Path(damaged.Key), trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(trash)
}
