package store

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// An Entry is an artifact as the store lists it.
type Entry struct {
	Key Key
	// Record is nil when Err says why the artifact cannot be used.
	Record *Record
	Err    error
	// Used is when a run last made or needed the artifact.
	Used time.Time
}

// List gives every artifact, the most recently used first.
func (s *Store) List() ([]Entry, error) {
	found, err := s.scan(artifactsDir, "??")
	entries := make([]Entry, 0, len(found))
	for _, f := range found {
		record, err := s.Lookup(f.hash)
		if f.info.IsDir() && !errors.Is(err, ErrAbsent) {
			entries = append(entries, Entry{f.hash, record, err, f.info.ModTime()})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Used.Compare(a.Used) })
	return entries, err
}

// VerifyAll hashes every artifact, and returns them with Err set on the damaged
// ones. It removes those if the store can be written, so that no run uses them.
func (s *Store) VerifyAll(ctx context.Context) ([]Entry, error) {
	entries, err := s.List()
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	inParallel(ctx, len(entries), func(i int) {
		if e := &entries[i]; e.Err == nil {
			e.Err = s.Verify(ctx, e.Record, math.MaxInt64)
		}
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// What a collector took away meanwhile is not damage.
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Err != nil && !exists(s.Path(e.Key)) })
	if session, err := s.Begin(); err == nil {
		defer session.End()
		for _, e := range entries {
			if e.Err != nil {
				session.discardIfDamaged(ctx, e.Key)
			}
		}
	}
	return entries, nil
}

// discardIfDamaged looks again under the lease, as a run may have mended the artifact.
func (s *Session) discardIfDamaged(ctx context.Context, key Key) {
	lease, err := s.Lease(key)
	if err != nil {
		return
	}
	defer lease.Release()
	record, err := s.Lookup(key)
	if err == nil {
		err = s.Verify(ctx, record, math.MaxInt64)
	}
	if damaged, ok := errors.AsType[*DamageError](err); ok {
		_ = s.Discard(damaged) // It is reported as damaged either way.
	}
}

// A hashNamed is a file or folder of the store that is named by a hash.
type hashNamed struct {
	hash [32]byte
	path string
	info fs.FileInfo
}

// scan lists what is named by a hash in a folder, or in its subfolders that
// match shards. Whatever else is there is not the store's.
func (s *Store) scan(folder, shards string) ([]hashNamed, error) {
	names, err := fs.Glob(os.DirFS(s.dir), filepath.ToSlash(filepath.Join(folder, shards, "*")))
	var found []hashNamed
	for _, name := range names {
		hash, err := ParseDigest(filepath.Base(name))
		if err != nil {
			continue
		}
		if info, err := os.Lstat(s.path(name)); err == nil {
			found = append(found, hashNamed{hash, s.path(name), info})
		}
	}
	return found, err
}
