package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// An Artifact is the finished, read-only result of a step.
type Artifact struct {
	step *Step
	// job is the running step that reads the artifact, if any.
	job *Job
	// via is the edge through which the job reaches the artifact: one of its
	// own, or a reference. It says which parts the job may read.
	via edge
}

// Input is the artifact as an input, for the [Typed] edges to read it.
func (a *Artifact) Input() *Input { return &Input{from: a.step, artifact: a} }

// read fails the job unless its key covers the part. The job learns of it when
// Run returns, so that no caller can overlook the error.
func (a *Artifact) read(part string) {
	if a.job == nil || a.via.covers(part) {
		return
	}
	a.job.mu.Lock()
	defer a.job.mu.Unlock()
	if a.job.undeclared == nil {
		a.job.undeclared = fmt.Errorf("the kind %s reads %q of a %s stage, and the edge %s declares only %s; its results would be cached wrongly, so declare that part too",
			a.job.step.Kind.Name, part, a.Kind(), a.via.setting.Name, strings.Join(a.via.reads, ", "))
	}
}

// Setting is one of the settings of the artifact's step, in canonical form.
func (a *Artifact) Setting(name string) string {
	a.read(Everything)
	return a.step.Record.Settings[name]
}

// Kind is the name of the kind that made the artifact.
func (a *Artifact) Kind() string { return a.step.Kind.Name }

// Is reports whether the artifact is of the sort; see [Kind.Makes].
func (a *Artifact) Is(sort string) bool { return slices.Contains(a.step.Kind.Makes, sort) }

// Digest is the hash of the artifact's files and of what it refers to.
func (a *Artifact) Digest() Digest {
	a.read(Everything)
	return a.step.digest
}

// Part is the digest of one of the artifact's files or other parts.
func (a *Artifact) Part(name string) (Digest, bool) {
	a.read(name)
	return part(a.step.Record, name)
}

// Has reports whether the artifact has a file of that name.
func (a *Artifact) Has(name string) bool {
	_, ok := a.Part(name)
	return ok
}

// Size is the length of one of the artifact's files, or 0. It is for estimates
// of memory, and so needs no declaration.
func (a *Artifact) Size(name string) int64 { return a.step.Record.Files[name].Size }

// Path is the path of one of the artifact's files. Of a file that holds several
// parts, such as a table's columns, the caller names those that it will read.
func (a *Artifact) Path(name string, parts ...string) string {
	if len(parts) == 0 {
		a.read(name)
	}
	for _, part := range parts {
		a.read(part)
	}
	return filepath.Join(a.step.plan.Engine.Store.Path(a.step.Key), name)
}

// ReadJSON decodes a file that [Job.WriteJSON] wrote. See [Artifact.Path] for parts.
func (a *Artifact) ReadJSON(name string, value any, parts ...string) error {
	data, err := os.ReadFile(a.Path(name, parts...))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// Item is the path of a file that the artifact's step got from [Job.Item].
func (a *Artifact) Item(digest Digest) string { return a.step.plan.Engine.Store.BlobPath(digest) }

// Source is the present path of the source file with that content.
func (a *Artifact) Source(digest Digest) (string, error) {
	if a.step.plan.finder == nil {
		return "", errors.New("it needs a source file of the study; export the stage with `dcid run --only`")
	}
	found, ok := a.step.plan.finder.byDigest()[digest]
	if !ok {
		return "", fmt.Errorf("no source file of the manifest has the digest %s", digest)
	}
	if a.job != nil {
		return found.path, a.job.watch(found)
	}
	_, err := found.refreshed()
	return found.path, err
}

// Ref is the artifact behind an edge of this artifact's step that is tagged
// refer:"true", or nil if there is none. Of it, only the parts that the edge
// reads may be used.
func (a *Artifact) Ref(edge string) *Artifact {
	e, ok := a.step.reference(edge)
	if !ok {
		return nil
	}
	return a.follow(e)
}

func (a *Artifact) follow(e edge) *Artifact {
	a.read("ref/" + e.setting.Name)
	return &Artifact{step: e.from, job: a.job, via: e}
}

// InputStage names the stage behind an edge of the artifact's step, or is empty. Names are
// in no key, so it is for exports and reports: a running step gets none.
func (a *Artifact) InputStage(edge string) string {
	for _, e := range a.step.edges {
		if a.job == nil && e.setting.Name == edge && e.Given() {
			return e.from.Stage
		}
	}
	return ""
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
	return Guard(func() error { return exporter.Export(ctx, a, dir) })
}
