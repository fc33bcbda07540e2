package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dcid/dcid/internal/stub"
	"github.com/dcid/dcid/pipeline/glob"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/store"
	"github.com/dcid/dcid/pipeline/suggest"
)

// addedFiles stands among a step's settings for what [Check.AddFiles] added.
const addedFiles = "(files)"

// A source is a file outside the store, as it was when the plan was made.
type source struct {
	path string
	// name is the end of the path, which stays the same when a project moves.
	name string
	store.File
}

// A sourceSet is the files that a setting names.
type sourceSet struct {
	setting string
	files   []source
}

// refreshed checks that the file still has the content that the keys were made from, and takes its present stamp.
func (s source) refreshed() (_ source, err error) {
	if !s.isBrokenLink() {
		s.File, err = s.Refresh(s.path)
	}
	return s, changedSource(err)
}

// untouched checks that nothing has written to the file since it was refreshed.
func (s source) untouched() error {
	if s.isBrokenLink() {
		return nil
	}
	return changedSource(s.Untouched(s.path))
}

func (s source) isBrokenLink() bool { return s.Digest == Digest{} && stub.IsBrokenLink(s.path) }

func changedSource(err error) error {
	if err != nil {
		return fmt.Errorf("a source file changed during the run; run again: %w", err)
	}
	return nil
}

// A finder finds and hashes a plan's source files, each once.
type finder struct {
	ctx      context.Context // of planning
	engine   *Engine
	groups   map[string][]source
	patterns map[[2]string]foundPattern
	// byDigest may be called once planning is over.
	byDigest func() map[Digest]source
}

type foundPattern struct {
	Pattern
	files []source
}

func newFinder(ctx context.Context, engine *Engine) *finder {
	f := &finder{ctx: ctx, engine: engine, groups: map[string][]source{}, patterns: map[[2]string]foundPattern{}}
	f.byDigest = sync.OnceValue(func() map[Digest]source {
		index := map[Digest]source{}
		for _, files := range f.groups {
			for _, s := range files {
				if other, ok := index[s.Digest]; !ok || s.path < other.path {
					index[s.Digest] = s
				}
			}
		}
		return index
	})
	return f
}

// hash hashes a group of files, and names each by its path below root, or else by its last name.
// A broken link has the zero digest: it is a fault only for a step that opens it.
func (f *finder) hash(group, root string, paths []string) ([]source, error) {
	if known, ok := f.groups[group]; ok && slices.EqualFunc(known, paths, func(s source, path string) bool { return s.path == path }) {
		return known, nil
	} else if ok {
		return f.hash(group+"+", root, paths)
	}
	var progress *Progress
	hashed, err := f.engine.Store.HashSources(f.ctx, group, paths, func(total int64) func(int64) {
		progress = f.engine.Begin("hashing "+filepath.Base(group)).Reset(total, UnitBytes)
		return progress.Add
	})
	if progress != nil {
		progress.End()
	}
	if err != nil {
		return nil, err
	}
	files := make([]source, len(paths))
	var faults []error
	for i, path := range paths {
		name, below := strings.CutPrefix(path, root+string(filepath.Separator))
		if !below || root == "" {
			name = filepath.Base(path)
		}
		files[i] = source{path, filepath.ToSlash(name), hashed[i].File}
		if hashed[i].Err != nil && !stub.IsBrokenLink(path) {
			faults = append(faults, hashed[i].Err)
		}
	}
	if len(faults) > 0 {
		return nil, listFaults(faults)
	}
	f.groups[group] = files
	return files, nil
}

func listFaults(faults []error) error {
	const shown = 50
	if len(faults) == 1 {
		return faults[0]
	}
	return fmt.Errorf("%d files cannot be read:\n%w", len(faults), errors.Join(faults[:min(len(faults), shown)]...))
}

func (d *decoder) file(s *Setting, v *manifest.Value) (File, error) {
	path := v.Absolute()
	if err := stub.Check(path); err != nil {
		return File{}, v.Place.Errorf("%s: %s: %w", s.Name, path, err)
	}
	files, err := d.finder.hash(path, "", []string{path})
	if errors.Is(err, fs.ErrNotExist) {
		err = missingFile(s, fmt.Sprintf("there is no file %s", path), path)
	}
	if err != nil {
		return File{}, v.Place.Errorf("%s: %w", s.Name, err)
	}
	d.sources = append(d.sources, sourceSet{s.Name, files})
	return File{path, files[0].Digest}, nil
}

// missingFile adds to a complaint the part of the path that is wrong, and the setting's advice.
func missingFile(s *Setting, complaint, path string) error {
	name := ""
	entries, err := os.ReadDir(path)
	for err != nil && filepath.Dir(path) != path {
		path, name = filepath.Dir(path), filepath.Base(path)
		entries, err = os.ReadDir(path)
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	switch near, ok := suggest.Nearest(name, names); {
	case name == "" && len(names) > 0:
		complaint += fmt.Sprintf("; %s holds names such as %q", path, names[len(names)/2])
	case ok && near != name:
		complaint += fmt.Sprintf("; did you mean %q for %q?", near, name)
	case !ok && name != "":
		complaint += fmt.Sprintf("; %s holds no %q", path, name)
	}
	if s.missing != "" {
		complaint += "\n" + s.missing
	}
	return errors.New(complaint)
}

func (d *decoder) pattern(s *Setting, v *manifest.Value) (Pattern, error) {
	folder, text := v.Path()
	found, ok := d.finder.patterns[[2]string{folder, text}]
	if !ok {
		var err error
		if found, err = d.finder.pattern(s, folder, text); err != nil {
			return Pattern{}, v.Place.Errorf("%s: %w", s.Name, err)
		}
		d.finder.patterns[[2]string{folder, text}] = found
	}
	d.sources = append(d.sources, sourceSet{s.Name, found.files})
	return found.Pattern, nil
}

func (f *finder) pattern(s *Setting, folder, text string) (foundPattern, error) {
	parsed, err := glob.Parse(text)
	if err != nil {
		return foundPattern{}, err
	}
	matches, err := parsed.Find(f.ctx, folder)
	if err != nil {
		return foundPattern{}, err
	}
	whole, root := filepath.Join(folder, text), filepath.Join(folder, parsed.Prefix)
	if len(matches) == 0 {
		return foundPattern{}, missingFile(s, "no file matches "+whole, root)
	}
	paths := make([]string, len(matches))
	for i, match := range matches {
		paths[i] = match.Path
	}
	files, err := f.hash(whole, root, paths)
	if err != nil {
		return foundPattern{}, err
	}
	pattern := Pattern{Text: whole, Fields: parsed.Fields, Matches: make([]Match, len(matches))}
	for i, match := range matches {
		pattern.Matches[i] = Match{File{match.Path, files[i].Digest}, match.Readings[0], match.Readings[1:]}
	}
	slices.SortFunc(pattern.Matches, func(a, b Match) int {
		return cmp.Or(slices.Compare(a.Values, b.Values), slices.CompareFunc(a.Others, b.Others, slices.Compare), bytes.Compare(a.Digest[:], b.Digest[:]))
	})
	hash := store.NewHash().Add(strings.Join(pattern.Fields, "/"))
	for _, match := range pattern.Matches {
		hash.Add(match.Values...).Add(match.identity())
		for _, values := range match.Others {
			hash.Add(values...)
		}
	}
	pattern.identity = hash.Digest()
	return foundPattern{pattern, files}, nil
}

func (d *decoder) addFiles(paths []string) ([]File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	group := paths[0]
	if len(paths) > 1 {
		group += " and others"
	}
	found, err := d.finder.hash(group, "", paths)
	if err != nil {
		return nil, err
	}
	d.sources = append(d.sources, sourceSet{addedFiles, found})
	files := make([]File, len(found))
	for i, s := range found {
		files[i] = File{s.path, s.Digest}
	}
	return files, nil
}

// addedIdentity is what a key holds of the files that Check added, if it added any.
func (d *decoder) addedIdentity() (string, bool) {
	var hash *store.Hash
	for _, set := range d.sources {
		if set.setting != addedFiles {
			continue
		}
		if hash == nil {
			hash = store.NewHash()
		}
		for _, s := range set.files {
			hash.Add(File{s.path, s.Digest}.identity())
		}
	}
	if hash == nil {
		return "", false
	}
	return hash.Digest().String(), true
}

// listSources lists a step's source files as the store keeps them.
func (s *Step) listSources() []store.Source {
	var list []store.Source
	for _, set := range s.sources {
		for _, f := range set.files {
			list = append(list, store.Source{Setting: set.setting, Name: f.name, Digest: f.Digest})
		}
	}
	return list
}
