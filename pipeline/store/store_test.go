package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *Store {
	s, err := Open(t.TempDir())
	must(t, err)
	return s
}

func begin(t *testing.T, s *Store) *Session {
	session, err := s.Begin()
	must(t, err)
	t.Cleanup(session.End)
	return session
}

func keyOf(name string) Key { return Key(Sum([]byte(name))) }

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

// commit stores an artifact that was last used so long ago.
func commit(t *testing.T, s *Session, name, content string, age time.Duration, change func(*Draft)) *Record {
	t.Helper()
	draft, err := s.Draft(keyOf(name))
	must(t, err, os.WriteFile(filepath.Join(draft.Dir, "data"), []byte(content), 0o666))
	defer draft.Discard()
	draft.Record.Origin.Step = name
	if change != nil {
		change(draft)
	}
	record, err := draft.Commit()
	must(t, err, os.Chtimes(s.Path(keyOf(name)), time.Time{}, time.Now().Add(-age)))
	return record
}

func TestTheFirstCommitWinsAndIsReadOnly(t *testing.T) {
	s := begin(t, newStore(t))
	commit(t, s, "a", "first", 0, nil)
	if got := commit(t, s, "a", "second", 0, nil).Files["data"].Digest; got != Sum([]byte("first")) {
		t.Errorf("the second commit gave the digest %v", got)
	}
	if info, err := os.Stat(filepath.Join(s.Path(keyOf("a")), "data")); err != nil || info.Mode()&0o222 != 0 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestOtherFoldersAreRefusedUntouched(t *testing.T) {
	for name, want := range map[string]string{formatFile: "has format 2", artifactsDir: "is not a dcid store"} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("dcid store 2\n"), 0o666))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("the folder now holds %v", entries)
		}
	}
}

// The record is as format 1 wrote it. It must open in every later release.
func TestFormatOneRecord(t *testing.T) {
	data, err := os.ReadFile("testdata/record-format-1.json")
	must(t, err)
	r, err := decodeRecord(data)
	must(t, err)
	if r.Kind != "target" || r.Files["target.parquet"].Size == 0 || len(r.Inputs) != 2 || !r.Inputs[1].Refer || len(r.Summary) != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestLeases(t *testing.T) {
	exited := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
	must(t, exited.Run())
	for name, c := range map[string]struct {
		host   string
		pid    int
		silent time.Duration
		held   bool
	}{
		"alive here":       {"", os.Getpid(), 0, true},
		"dead here":        {"", exited.Process.Pid, 0, false},
		"stopped here":     {"", os.Getpid(), 2 * leaseTimeout, false},
		"alive elsewhere":  {"other", exited.Process.Pid, leaseTimeout / 2, true},
		"silent elsewhere": {"other", os.Getpid(), 2 * leaseTimeout, false},
	} {
		s := newStore(t)
		holder, first, second := begin(t, s), begin(t, s), begin(t, s)
		holder.stop()
		holder.owner.Host += c.host
		holder.owner.PID = c.pid
		holder.encoded, _ = json.Marshal(holder.owner)
		_, err := holder.Lease(keyOf("a"))
		must(t, err, os.Chtimes(holder.own(ownerFile), time.Time{}, time.Now().Add(-c.silent)))

		lease, err := first.Lease(keyOf("a"))
		if errors.Is(err, ErrBusy) != c.held {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := second.Lease(keyOf("a")); !errors.Is(err, ErrBusy) {
			t.Errorf("%s: a third session got %v", name, err)
		}
		if lease != nil {
			lease.Release()
			if left, _ := os.ReadDir(s.path(leasesDir)); len(left) > 0 {
				t.Errorf("%s: %v is left", name, left)
			}
		}
	}
}

// Holders that end their sessions look dead to one who has just read their lease.
func TestALeaseHasOneHolderWhileSessionsComeAndGo(t *testing.T) {
	s := newStore(t)
	var holders, overlaps atomic.Int32
	var sessions sync.WaitGroup
	for range 8 {
		sessions.Go(func() {
			for turn := range 60 {
				session, err := s.Begin()
				if err != nil {
					t.Error(err)
					return
				}
				lease, err := session.lease("a")
				for errors.Is(err, ErrBusy) {
					time.Sleep(10 * time.Microsecond)
					lease, err = session.lease("a")
				}
				if err != nil {
					t.Error(err)
					return
				}
				overlaps.Add(holders.Add(1) - 1)
				time.Sleep(100 * time.Microsecond)
				holders.Add(-1)
				if turn%3 > 0 { // The others die with it.
					lease.Release()
				}
				session.End()
			}
		})
	}
	sessions.Wait()
	if overlaps.Load() > 0 {
		t.Errorf("the lease had a second holder %d times", overlaps.Load())
	}
}

// stocked has four artifacts of about 100 kB, a day apart. The newest refers to
// the oldest, and "old" has an item.
func stocked(t *testing.T) (s *Store, blob string) {
	s = newStore(t)
	session := begin(t, s)
	defer session.End()
	const day = 24 * time.Hour
	content := strings.Repeat("x", 100_000)
	item, err := session.WriteBlob(t.Context(), writing("item"))
	must(t, err, session.PublishItem(keyOf("item"), item), os.Chtimes(s.BlobPath(item.Digest), time.Time{}, time.Now().Add(-3*day)))
	commit(t, session, "base", content, 4*day, nil)
	commit(t, session, "old", content, 3*day, func(d *Draft) { d.Items = []File{item.File} })
	commit(t, session, "recent", content, 2*day, nil)
	commit(t, session, "new", content, day, func(d *Draft) { d.Record.Inputs = []Input{{Key: keyOf("base"), Refer: true}, {Key: keyOf("old")}} })
	must(t, session.SaveCheckpoint(keyOf("unfinished"), writing("state")))
	return s, s.BlobPath(item.Digest)
}

func names(t *testing.T, s *Store) string {
	entries, err := s.List()
	must(t, err)
	var names []string
	for _, e := range entries {
		names = append(names, e.Record.Origin.Step)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestCollect(t *testing.T) {
	for _, c := range []struct {
		policy     Policy
		want       string
		checkpoint bool
	}{
		{Policy{}, "base new old recent", true},
		{Policy{MaxAge: 60 * time.Hour}, "base new recent", true},
		{Policy{MaxAge: time.Hour, DryRun: true}, "base new old recent", true},
		{Policy{MaxBytes: new(int64(250_000))}, "base new", true},
		{Policy{MaxBytes: new(int64(0))}, "", false},
		{Policy{MaxBytes: new(int64(150_000))}, "recent", true},
		{Policy{MaxBytes: new(int64(150_000)), Dear: func(r *Record) bool { return r.Origin.Step == "old" }}, "old", true},
		{Policy{Keep: []Key{}, Needs: func(r *Record) bool { return r.Origin.Step == "recent" }, KeepUnfinished: true}, "recent", true},
		{Policy{Keep: []Key{keyOf("old")}}, "old", false},
		{Policy{Keep: []Key{keyOf("old"), keyOf("unfinished")}, MaxAge: 36 * time.Hour}, "base new old", true},
	} {
		s, blob := stocked(t)
		collection, err := s.Collect(t.Context(), c.policy)
		must(t, err)
		got := names(t, s)
		if got != c.want || c.policy.MaxBytes == nil && exists(blob) != strings.Contains(got, "old") || s.HasCheckpoint(keyOf("unfinished")) != c.checkpoint {
			t.Errorf("%+v left %q, item %v, checkpoint %v; want %q", c.policy, got, exists(blob), s.HasCheckpoint(keyOf("unfinished")), c.want)
		}
		if c.policy.DryRun && (len(collection.Removed) != 4 || collection.FreedBytes < 400_000) {
			t.Errorf("a dry run would remove %d artifacts of %d bytes", len(collection.Removed), collection.FreedBytes)
		}
	}
}

func TestCollectRemovesTheLogsOfEndedJobs(t *testing.T) {
	for _, c := range []struct {
		policy Policy
		want   string
	}{
		{Policy{}, "new old queued"},
		{Policy{MaxAge: time.Hour}, "new queued"},
		{Policy{MaxAge: time.Hour, DryRun: true}, "new old queued"},
		{Policy{MaxBytes: new(int64(0))}, "queued"},
		{Policy{Keep: []Key{}}, "queued"},
	} {
		s := begin(t, newStore(t)).Store
		for name, age := range map[string]time.Duration{"new": 0, "old": 2 * time.Hour, "queued": 2 * time.Hour} {
			log := s.path(jobsDir, name, "0.log")
			must(t, os.Mkdir(filepath.Dir(log), 0o777), os.WriteFile(log, []byte("log"), 0o666), os.Chtimes(log, time.Time{}, time.Now().Add(-age)))
		}
		c.policy.JobEnded = func(dir string, _ time.Duration) bool { return filepath.Base(dir) != "queued" }
		_, err := s.Collect(t.Context(), c.policy)
		left, _ := fs.Glob(os.DirFS(s.JobsDir()), "*")
		if got := strings.Join(left, " "); err != nil || got != c.want {
			t.Errorf("%+v left %q, %v; want %q", c.policy, got, err, c.want)
		}
	}
}

func TestCollectSparesWhatIsInUseOrNotItsOwn(t *testing.T) {
	s, blob := stocked(t)
	foreign := []string{
		s.path("notes.txt"), s.path(artifactsDir, "notes.txt"), filepath.Join(filepath.Dir(blob), "notes.txt"), s.path(checkpointsDir, "notes.txt"),
		s.path(leasesDir, "notes.txt"), s.path(sessionsDir, "notes.txt"), filepath.Join(s.Path(keyOf("recent")), "notes.txt"),
	}
	for _, path := range foreign {
		must(t, os.WriteFile(path, nil, 0o666), os.Chtimes(path, time.Time{}, time.Unix(0, 0)))
	}
	run := begin(t, s)
	_, err := run.Use(t.Context(), keyOf("new"))
	must(t, err)
	_, found, err := run.Item(t.Context(), keyOf("item"))
	must(t, err)
	_, err = s.Collect(t.Context(), Policy{MaxBytes: new(int64(0))})
	must(t, err)
	if got := names(t, s); got != "base new recent" || !found {
		t.Errorf("left %q", got)
	}
	for _, path := range append(foreign, blob) {
		if !exists(path) {
			t.Errorf("%s is gone", path)
		}
	}
}

func TestARunWaitsForACollector(t *testing.T) {
	s, _ := stocked(t)
	lease, err := begin(t, s).lease(collectorLease)
	must(t, err)
	run := begin(t, s)
	ctx, cancel := context.WithTimeout(t.Context(), 5*pollEvery)
	defer cancel()
	if _, err := run.Use(ctx, keyOf("new")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v while the collector works", err)
	}
	lease.Release()
	_, err = run.Use(t.Context(), keyOf("new"))
	must(t, err)
}

func TestVerifyAllTakesOutDamage(t *testing.T) {
	s, blob := stocked(t)
	must(t, os.Chmod(blob, 0o666), os.WriteFile(blob, []byte("meti"), 0o666))
	entries, err := s.VerifyAll(t.Context())
	must(t, err)
	damaged := slices.DeleteFunc(entries, func(e Entry) bool { return e.Err == nil })
	if len(damaged) != 1 || names(t, s) != "base new recent" || exists(blob) {
		t.Errorf("found %v, left %q", damaged, names(t, s))
	}
}

func TestUnchangedSourcesAreNotRead(t *testing.T) {
	s, dir := newStore(t), t.TempDir()
	paths := make([]string, 100)
	for i := range paths {
		paths[i] = filepath.Join(dir, fmt.Sprint(i))
		must(t, os.WriteFile(paths[i], []byte("12345"), 0o666))
	}
	bytesRead := func(want string) (read int64) {
		files, err := s.HashSources(t.Context(), "group", paths, func(total int64) func(int64) {
			read = total
			return func(int64) {}
		})
		must(t, err)
		if files[7].Digest != Sum([]byte(want)) {
			t.Errorf("the digest is not that of %q", want)
		}
		return read
	}
	// Files are remembered only once their stamps have settled.
	for try := 0; bytesRead("12345") > 0; try++ {
		if time.Sleep(100 * time.Millisecond); try > 50 {
			t.Fatal("the files are read every time")
		}
	}
	info, err := os.Stat(paths[7])
	must(t, err, os.WriteFile(paths[7], []byte("54321"), 0o666), os.Chtimes(paths[7], time.Time{}, info.ModTime()))
	if read := bytesRead("54321"); read != 5 {
		t.Errorf("%d bytes were read, want 5", read)
	}
}
