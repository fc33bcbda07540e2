package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dcid/dcid/pipeline/store"
)

// What dcid keeps for itself in an export folder.
const (
	ownDir    = ".dcid-export"
	indexFile = ownDir + "/index.json"
	runsDir   = ownDir + "/runs"
	draftsDir = ownDir + "/drafts"

	indexFormat = 1
)

// An index lists the files that one run put into a folder.
type index struct {
	Format   int          `json:"format"`
	Run      int          `json:"run"` // from 1
	Time     time.Time    `json:"time"`
	Identity store.Digest `json:"identity"`
	Files    []entry      `json:"files"`
}

// An entry is an exported file as it was written.
type entry struct {
	Path     string       `json:"path"`   // in the folder, with forward slashes
	Origin   store.Digest `json:"origin"` // the same for all files of a stage
	Digest   store.Digest `json:"digest"`
	Size     int64        `json:"size"`
	Modified int64        `json:"modified"` // nanoseconds since 1970

	isDraft bool
}

// A folder is an export folder that this process has locked. New files are
// drafted out of sight, so a failure leaves the last run's as they were.
type folder struct {
	root   *os.Root // no path or link leads out of it
	unlock func()
	last   index
}

func openFolder(ctx context.Context, dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{root: root, unlock: func() {}}
	if err := f.begin(ctx); err != nil {
		f.unlock()
		_ = root.Close()
		return nil, err
	}
	return f, nil
}

func (f *folder) begin(ctx context.Context) error {
	if err := f.root.MkdirAll(ownDir, 0o777); err != nil {
		return err
	}
	unlock, err := store.Lock(ctx, filepath.Join(f.root.Name(), ownDir))
	if err != nil {
		return err
	}
	// Without a readable index no file is known to be ours, which loses nothing.
	f.unlock, f.last = unlock, readIndex(f.root.FS(), indexFile)
	if f.last.Format > indexFormat {
		return errors.New("a newer dcid wrote this folder; upgrade, or choose another with --out")
	}
	return f.root.RemoveAll(draftsDir)
}

// readIndex gives an index without files if there is none that can be read.
func readIndex(folder fs.FS, name string) (i index) {
	if data, err := fs.ReadFile(folder, name); err != nil || json.Unmarshal(data, &i) != nil {
		return index{}
	}
	if i.Run == 0 && len(i.Files) > 0 { // The first version did not number or date its runs.
		i.Run, i.Time = 1, time.Unix(0, i.Files[len(i.Files)-1].Modified)
	}
	return i
}

func (f *folder) close() {
	_ = f.root.RemoveAll(draftsDir) // What is left goes with the next run.
	f.unlock()
	_ = f.root.Close()
}

// intact is the last run's files of that origin, if all are as they were written.
func (f *folder) intact(origin store.Digest) ([]entry, bool) {
	var entries []entry
	for _, e := range f.last.Files {
		if e.Origin != origin {
			continue
		}
		if !f.holds(e) {
			return nil, false
		}
		entries = append(entries, e)
	}
	return entries, len(entries) > 0
}

// holds reports whether the file at the entry's path has the entry's content.
func (f *folder) holds(e entry) bool {
	info, err := f.root.Lstat(e.Path)
	if err != nil || !info.Mode().IsRegular() || info.Size() != e.Size {
		return false
	}
	if !e.isDraft && info.ModTime().UnixNano() == e.Modified {
		return true
	}
	now, err := f.describe(e.Path)
	return err == nil && now.Digest == e.Digest
}

func (f *folder) describe(name string) (entry, error) {
	file, err := f.root.Open(name)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return entry{}, err
	}
	hash := store.NewHash()
	_, err = io.Copy(hash, file)
	return entry{Path: name, Digest: hash.Digest(), Size: info.Size(), Modified: info.ModTime().UnixNano()}, err
}

// draftPath is where to draft the file or folder of that name.
func (f *folder) draftPath(name string) (string, error) {
	if !filepath.IsLocal(name) || strings.HasPrefix(name, ".") {
		return "", fmt.Errorf("%q cannot be the name of an export", name)
	}
	return filepath.Join(f.root.Name(), draftsDir, name), nil
}

// draft drafts one file.
func (f *folder) draft(name string, content []byte, origin store.Digest) (entry, error) {
	path, err := f.draftPath(name)
	if err != nil {
		return entry{}, err
	}
	err = createFile(path, func(file *os.File) error {
		_, err := file.Write(content)
		return err
	})
	if err != nil {
		return entry{}, err
	}
	return f.describeDraft(name, origin)
}

// drafted lists the files that were drafted in a folder of that name.
func (f *folder) drafted(dir string, origin store.Digest) ([]entry, error) {
	var entries []entry
	err := fs.WalkDir(f.root.FS(), path.Join(draftsDir, dir), func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		e, err := f.describeDraft(strings.TrimPrefix(name, draftsDir+"/"), origin)
		entries = append(entries, e)
		return err
	})
	return entries, err
}

func (f *folder) describeDraft(name string, origin store.Digest) (entry, error) {
	e, err := f.describe(path.Join(draftsDir, name))
	e.Path, e.Origin, e.isDraft = name, origin, true
	return e, err
}

// withInputs adds the last run's files that the new one has read.
func (f *folder) withInputs(entries []entry, inputs []string) ([]entry, error) {
	names := map[string][]string{} // A path may lead here through links, but seldom under another name.
	for _, input := range inputs {
		names[filepath.Base(input)] = append(names[filepath.Base(input)], input)
	}
	for _, e := range f.last.Files {
		own, err := f.root.Stat(e.Path)
		if err != nil || !slices.ContainsFunc(names[path.Base(e.Path)], func(input string) bool {
			info, err := os.Stat(input)
			return err == nil && os.SameFile(own, info)
		}) {
			continue
		}
		switch i := slices.IndexFunc(entries, func(other entry) bool { return other.Path == e.Path }); {
		case i >= 0 && !f.holds(entries[i]):
			return nil, fmt.Errorf("the run has read %s, and would now replace it; choose another folder with --out", e.Path)
		case i < 0 && f.holds(e):
			e.Origin = store.Digest{} // It is no longer all of its stage.
			entries = append(entries, e)
		case i < 0: // It is the user's now, and stays like any other of theirs.
			f.last.Files = slices.DeleteFunc(slices.Clone(f.last.Files), func(other entry) bool { return other.Path == e.Path })
		}
	}
	return entries, nil
}

// replace makes a run's files the folder's. The old files go before the index
// changes, and the new ones come after. So whenever the process is killed, the
// index lists every file of ours, and they are all of one run.
func (f *folder) replace(next index) error {
	entries := next.Files
	if err := f.checkFree(entries); err != nil {
		return err
	}
	if next.Run != f.last.Run && len(f.last.Files) > 0 {
		if err := f.putAway(); err != nil {
			return err
		}
	}
	staying := map[string]bool{}
	for _, e := range entries {
		staying[e.Path] = !e.isDraft
	}
	for _, e := range f.last.Files {
		if !staying[e.Path] {
			if err := f.retire(e); err != nil {
				return err
			}
		}
	}
	if err := f.writeIndex(indexFile, next); err != nil {
		return err
	}
	for _, e := range entries {
		if !e.isDraft {
			continue
		}
		if err := f.root.MkdirAll(path.Dir(e.Path), 0o777); err != nil {
			return err
		}
		if err := f.root.Rename(path.Join(draftsDir, e.Path), e.Path); err != nil {
			return err
		}
	}
	return nil
}

// checkFree refuses to put a draft where someone else's file is, unless that is a copy of it.
func (f *folder) checkFree(entries []entry) error {
	ours := map[string]bool{}
	for _, e := range f.last.Files {
		ours[e.Path] = true
	}
	for _, e := range entries {
		if ours[e.Path] {
			continue
		}
		if _, err := f.root.Lstat(e.Path); !errors.Is(err, fs.ErrNotExist) && !f.holds(e) {
			return fmt.Errorf("a file that dcid did not write is in the way of %s; move it, or choose another folder with --out", e.Path)
		}
	}
	return nil
}

// retire removes one of the last run's files, and the folders that this leaves
// empty. A file that was changed since is the user's work, and is set aside.
func (f *folder) retire(e entry) error {
	if _, err := f.root.Lstat(e.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !f.holds(e) {
		return f.setAside(e.Path)
	}
	err := f.root.Remove(e.Path)
	for dir := path.Dir(e.Path); dir != "."; dir = path.Dir(dir) {
		if info, err := f.root.Lstat(dir); err != nil || !info.IsDir() || f.root.Remove(dir) != nil {
			break
		}
	}
	return err
}

func (f *folder) setAside(name string) error {
	for n := 1; ; n++ {
		aside := fmt.Sprint(name, ".edited", n)
		if _, err := f.root.Lstat(aside); err != nil {
			return f.root.Rename(name, aside)
		}
	}
}

func (f *folder) writeIndex(name string, i index) error {
	data, err := json.Marshal(i)
	if err != nil {
		return err
	}
	if err := f.root.WriteFile(name+".new", data, 0o666); err != nil {
		return err
	}
	return f.root.Rename(name+".new", name)
}
