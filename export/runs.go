package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dcid/dcid/pipeline/store"
)

// An earlier run has its files in runsDir/N, and its index beside that in N.json.
func runDir(number int) string { return path.Join(runsDir, strconv.Itoa(number)) }

func runIndex(number int) string { return runDir(number) + ".json" }

// A Run is one export to a folder.
type Run struct {
	Number int       `json:"run"`
	Time   time.Time `json:"time"`
	// Latest is set for the run that the folder shows.
	Latest bool `json:"latest"`
	// Folder holds its files.
	Folder string `json:"folder"`
	Bytes  int64  `json:"bytes"`
}

// Runs lists a folder's runs by their numbers.
func Runs(dir string) (runs []Run) {
	folder := os.DirFS(dir)
	latest := readIndex(folder, indexFile)
	names, _ := fs.Glob(folder, runsDir+"/*.json")
	for _, name := range append(names, indexFile) {
		i := readIndex(folder, name)
		run := Run{Number: i.Run, Time: i.Time, Latest: name == indexFile, Folder: filepath.Join(dir, runDir(i.Run))}
		if run.Latest {
			run.Folder = dir
		} else if i.Run == latest.Run {
			continue
		}
		for _, e := range i.Files {
			run.Bytes += e.Size
		}
		if len(i.Files) > 0 {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return a.Number - b.Number })
	return runs
}

func (f *folder) lastNumber() (last int) {
	for _, run := range Runs(f.root.Name()) {
		last = max(last, run.Number)
	}
	return last
}

// sameRun reports whether two exports have one identity and, but for the log, the same files.
func (i index) sameRun(other index, log string) bool {
	digests := func(i index) map[string]store.Digest {
		byPath := map[string]store.Digest{}
		for _, e := range i.Files {
			byPath[e.Path] = e.Digest
		}
		delete(byPath, log)
		return byPath
	}
	return i.Run > 0 && i.Identity == other.Identity && maps.Equal(digests(i), digests(other))
}

// putAway gives the last run a folder of its own. A large file is linked into it,
// so that runs share it. A small one is copied, since a user may edit it in place.
func (f *folder) putAway() error {
	const large = 16 << 20
	for _, e := range f.last.Files {
		kept := e
		if kept.Path = path.Join(runDir(f.last.Run), e.Path); !filepath.IsLocal(e.Path) || !f.holds(e) || f.holds(kept) {
			continue
		}
		if err := errors.Join(f.root.MkdirAll(path.Dir(kept.Path), 0o777), f.root.RemoveAll(kept.Path)); err != nil {
			return err
		}
		if e.Size < large || f.root.Link(e.Path, kept.Path) != nil {
			if err := f.copy(kept.Path, e.Path); err != nil {
				return err
			}
		}
	}
	if err := f.root.MkdirAll(runsDir, 0o777); err != nil {
		return err
	}
	return f.writeIndex(runIndex(f.last.Run), f.last)
}

func (f *folder) copy(to, from string) error {
	return copyFile(filepath.Join(f.root.Name(), to), filepath.Join(f.root.Name(), from))
}

// Restore makes an earlier run the one that the folder shows, and keeps the one
// that it showed. It lists the files that the user had changed or removed by the
// time that the run was put away, or since, which it cannot bring back.
func Restore(ctx context.Context, dir string, number int) (lacking []string, err error) {
	f, err := openFolder(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer f.close()
	run := readIndex(f.root.FS(), runIndex(number))
	if number == f.last.Run {
		return nil, nil
	} else if run.Run != number || len(run.Files) == 0 {
		return nil, noRunError(dir, number)
	}
	var entries []entry
	for _, e := range run.Files {
		draft, err := f.draftPath(e.Path)
		if err != nil {
			return nil, err
		}
		if err := copyFile(draft, filepath.Join(dir, runDir(number), e.Path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if copied, err := f.describeDraft(e.Path, e.Origin); err == nil && copied.Digest == e.Digest {
			entries = append(entries, copied)
		} else {
			lacking = append(lacking, e.Path)
		}
	}
	if run.Files = entries; lacking != nil {
		for i := range entries {
			entries[i].Origin = store.Digest{} // A later run must not take a stage for whole.
		}
	}
	return lacking, f.replace(run)
}

// Remove deletes earlier runs. Files that someone has added to their folders stay.
func Remove(ctx context.Context, dir string, numbers ...int) error {
	f, err := openFolder(ctx, dir)
	if err != nil {
		return err
	}
	defer f.close()
	var runs []index
	for _, number := range numbers {
		if runs = append(runs, readIndex(f.root.FS(), runIndex(number))); number == f.last.Run {
			return fmt.Errorf("run %d is the one that %s shows; restore another first", number, dir)
		} else if runs[len(runs)-1].Run != number || number < 1 {
			return noRunError(dir, number)
		}
	}
	for _, run := range runs {
		for _, e := range run.Files {
			if filepath.IsLocal(e.Path) {
				e.Path = path.Join(runDir(run.Run), e.Path)
				err = errors.Join(err, f.retire(e))
			}
		}
		if err = errors.Join(err, f.root.RemoveAll(runIndex(run.Run))); err != nil {
			return err
		}
	}
	return nil
}

func noRunError(dir string, number int) error { return fmt.Errorf("%s has no run %d", dir, number) }
