package store

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// ErrAbsent means that the store has no artifact for a key.
var ErrAbsent = errors.New("not in the store")

// A DamageError says why an artifact cannot be used.
type DamageError struct {
	Key Key
	Err error
	// blobs are the artifact's damaged items.
	blobs []string
}

func (e *DamageError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *DamageError) Unwrap() error { return e.Err }

// damage tells a fault of the artifact from a fault in reaching it, such as a
// missing permission, which is no reason to throw it away.
func damage(key Key, err error) error {
	var failed *fs.PathError
	if err == nil || errors.As(err, &failed) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return &DamageError{Key: key, Err: err}
}

// Path is the folder of the artifact with that key.
func (s *Store) Path(key Key) string { return s.sharded(artifactsDir, key.String()) }

// Lookup reads an artifact's record and checks its files' sizes. Among its
// errors are [ErrAbsent] and [DamageError].
func (s *Store) Lookup(key Key) (*Record, error) {
	dir := s.Path(key)
	data, err := os.ReadFile(filepath.Join(dir, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		s.revalidate(s.path(artifactsDir))
		if s.revalidate(filepath.Dir(dir)); !exists(dir) {
			return nil, ErrAbsent
		}
		data, err = os.ReadFile(filepath.Join(dir, recordFile)) // It may just have been committed.
	}
	if err != nil {
		return nil, damage(key, err)
	}
	record, err := decodeRecord(data)
	if err != nil {
		return nil, damage(key, err)
	}
	if record.Key != key {
		return nil, damage(key, errors.New("it holds the record of another artifact"))
	}
	for name, f := range record.allFiles {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || info.Size() != f.Size {
			return nil, damage(key, errors.Join(errors.New(name+" is missing or has the wrong size"), err))
		}
	}
	return record, nil
}

// Verify checks the content of an artifact's files and items. An artifact of up
// to budget bytes is hashed whole; of a larger one, the files whose stamps changed.
func (s *Store) Verify(ctx context.Context, r *Record, budget int64) error {
	rehash := r.Bytes()+r.ItemBytes <= budget
	for name, f := range r.allFiles {
		if err := f.Verify(filepath.Join(s.Path(r.Key), name), rehash); err != nil {
			return damage(r.Key, err)
		}
	}
	items, err := s.items(r)
	if err != nil {
		return damage(r.Key, err)
	}
	faults := make([]error, len(items))
	inParallel(ctx, len(items), func(i int) {
		faults[i] = damage(r.Key, items[i].Verify(s.BlobPath(items[i].Digest), rehash))
	})
	var first *DamageError
	for i, err := range faults {
		if damaged, ok := errors.AsType[*DamageError](err); ok {
			if first == nil {
				first = damaged
			}
			first.blobs = append(first.blobs, s.BlobPath(items[i].Digest))
		} else if err != nil {
			return err
		}
	}
	if first != nil {
		return first
	}
	return ctx.Err()
}

// items lists the items that an artifact holds.
func (s *Store) items(r *Record) ([]File, error) {
	data, err := s.list(r, itemsFile)
	var items []File
	for entry := range slices.Chunk(data, fileBytes) {
		items = append(items, decodeFile(entry))
	}
	return items, err
}

// Sources lists the source files that an artifact's step was given.
func (s *Store) Sources(r *Record) ([]Source, error) {
	data, err := s.list(r, sourcesFile)
	if data == nil {
		return nil, err
	}
	var sources []Source
	err = json.Unmarshal(data, &sources)
	return sources, err
}

// list reads one of a record's lists, or nothing if it has none of that name.
func (s *Store) list(r *Record, name string) ([]byte, error) {
	f, ok := r.Lists[name]
	if !ok {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(s.Path(r.Key), name))
	if err != nil {
		return nil, err
	}
	if Sum(data) != f.Digest {
		return nil, errors.New(name + " no longer has the same content")
	}
	return data, nil
}
