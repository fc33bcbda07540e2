//go:build unix

package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAGroupsStoreIsOpenToItUnderAnyUmask(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o770))
	defer unix.Umask(unix.Umask(0o077))
	t.Setenv("TMPDIR", filepath.Join(dir, "nowhere"))
	s, err := Open(dir)
	must(t, err)
	session := begin(t, s)
	blob, err := session.WriteBlob(t.Context(), writing("item"))
	must(t, err, session.PublishItem(keyOf("item"), blob), session.SaveCheckpoint(keyOf("b"), writing("state")), s.SetNote("note", nil))
	commit(t, session, "a", "content", 0, func(d *Draft) { d.Items = []File{blob.File} })
	_, err = session.Lease(keyOf("b"))
	must(t, err, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if mode := info.Mode(); mode>>3&7 != mode>>6&7 || mode&7 != 0 {
			t.Errorf("%s has the mode %v", path, mode)
		}
		return err
	}))
}

func TestAStoreOutlivesAPurgeOfItsFormatFile(t *testing.T) {
	s, _ := stocked(t)
	must(t, os.Remove(s.path(formatFile)), os.Remove(s.path(jobsDir)))
	s, err := Open(s.dir)
	must(t, err)
	if begin(t, s); names(t, s) != "base new old recent" || !exists(s.path(formatFile)) {
		t.Errorf("the store holds %q", names(t, s))
	}
}

// As on NFS, the artifact shows only once its folder has been opened.
func TestALookupOutwitsACachedAbsence(t *testing.T) {
	s, _ := stocked(t)
	path := s.Path(keyOf("new"))
	must(t, os.Rename(path, s.path("hidden")))
	s.revalidate = func(dir string) {
		if dir == filepath.Dir(path) {
			must(t, os.Rename(s.path("hidden"), path))
		}
	}
	_, err := s.Lookup(keyOf("new"))
	must(t, err)
}

func TestALockHasOneHolder(t *testing.T) {
	dir := t.TempDir()
	unlock, err := Lock(t.Context(), dir)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*pollEvery)
	defer cancel()
	if _, err := Lock(ctx, dir); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second holder got %v", err)
	}
	unlock()
	unlock, err = Lock(t.Context(), dir)
	must(t, err)
	unlock()
}

func TestWhatIsCostlyToMakeStays(t *testing.T) {
	s := begin(t, newStore(t))
	content := strings.Repeat("x", 100_000)
	commit(t, s, "costly", content, 48*time.Hour, func(d *Draft) { d.Record.Origin.Seconds = 600 })
	commit(t, s, "cheap", content, 0, nil)
	commit(t, s, "large", content+content, 0, func(d *Draft) { d.Record.Origin.Seconds = 6000 })
	_, err := s.Collect(t.Context(), Policy{MaxBytes: new(int64(150_000))})
	if got := names(t, s.Store); err != nil || got != "costly" {
		t.Errorf("left %q, %v", got, err)
	}
}

func TestAWriteThroughAMemoryMapIsSeen(t *testing.T) {
	s, path := newStore(t), filepath.Join(t.TempDir(), "mapped")
	f, err := os.Create(path)
	must(t, err, f.Truncate(2*worthRemembering))
	defer f.Close()
	data, err := unix.Mmap(int(f.Fd()), 0, 2*worthRemembering, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	defer func() { must(t, unix.Munmap(data)) }()
	for range 2 {
		data[0]++
		time.Sleep(100 * time.Millisecond) // for the stamp to settle
		files, err := s.HashSources(t.Context(), "group", []string{path}, func(int64) func(int64) { return func(int64) {} })
		if err != nil || files[0].Digest != Sum(data) {
			t.Errorf("the digest is not that of write %d (%v)", data[0], err)
		}
	}
}
