package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// An Artifact is the finished, read-only result of a step.
type Artifact struct {
	step *Step
	// job is the running step that reads the artifact, if any.
	job *Job
}

// Kind is the name of the kind that made the artifact.
func (a *Artifact) Kind() string { return a.step.Kind.Name }

// Is reports whether the artifact is of the sort; see [Kind.Makes].
func (a *Artifact) Is(sort string) bool { return slices.Contains(a.step.Kind.Makes, sort) }

// Digest is the hash of the artifact's files and of what it refers to.
func (a *Artifact) Digest() Digest { return a.step.digest }

// Part is the digest of one of the artifact's files or other parts.
func (a *Artifact) Part(name string) (Digest, bool) { return part(a.step.Record, name) }

// Has reports whether the artifact has a file of that name.
func (a *Artifact) Has(name string) bool {
	_, ok := a.step.Record.Files[name]
	return ok
}

// Path is the path of one of the artifact's files.
func (a *Artifact) Path(name string) string {
	return filepath.Join(a.step.plan.Engine.Store.Path(a.step.Key), name)
}

// ReadJSON decodes a file that [Job.WriteJSON] wrote.
func (a *Artifact) ReadJSON(name string, value any) error {
	data, err := os.ReadFile(a.Path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// Item is the path of a file that the artifact's step got from [Job.Item].
func (a *Artifact) Item(digest Digest) string { return a.step.plan.Engine.Store.BlobPath(digest) }

// Source is the present path of the source file with that content.
func (a *Artifact) Source(digest Digest) (string, error) {
	found, ok := a.step.plan.finder.byDigest()[digest]
	if !ok {
		return "", fmt.Errorf("no source file of the manifest has the digest %s", digest)
	}
	if a.job != nil {
		a.job.mu.Lock()
		a.job.opened = append(a.job.opened, found)
		a.job.mu.Unlock()
	}
	return found.path, found.unchanged()
}

// Ref is the artifact behind an edge of this artifact's step that is tagged
// refer:"true", or nil if there is none. Of it, only the parts that the edge
// reads may be used.
func (a *Artifact) Ref(edge string) *Artifact {
	if refs := a.Refs(edge); len(refs) > 0 {
		return refs[0]
	}
	return nil
}

// Refs is [Artifact.Ref] for an edge of type [Inputs].
func (a *Artifact) Refs(edge string) []*Artifact {
	var refs []*Artifact
	for _, e := range a.step.edges {
		if e.setting.refer && e.setting.Name == edge {
			refs = append(refs, &Artifact{step: e.from, job: a.job})
		}
	}
	return refs
}

// Exports lists the artifact's stored files that users get.
func (a *Artifact) Exports() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(a.step.Record.Files)) {
		if slices.ContainsFunc(a.step.Kind.Exports, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		}) {
			names = append(names, name)
		}
	}
	return names
}

// Export writes the files that exist only as exports into dir, an empty folder.
// For most kinds there are none.
func (a *Artifact) Export(ctx context.Context, dir string) error {
	exporter, ok := a.step.stage.(Exporter)
	if !ok {
		return nil
	}
	return guard(func() error { return exporter.Export(ctx, a, dir) })
}
