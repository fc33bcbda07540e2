package pipeline

import "context"

// An Artifact is the finished, read-only result of a step.
type Artifact struct{}

// Kind is the name of the kind that made the artifact.
func (a *Artifact) Kind() string { panic(pending) }

// Is reports whether the artifact is of the sort; see [Kind.Makes].
func (a *Artifact) Is(sort string) bool { panic(pending) }

// Digest is the hash of the artifact's files and of what it refers to.
func (a *Artifact) Digest() Digest { panic(pending) }

// Part is the digest of one of the artifact's files or other parts.
func (a *Artifact) Part(name string) (Digest, bool) { panic(pending) }

// Has reports whether the artifact has a file of that name.
func (a *Artifact) Has(name string) bool { panic(pending) }

// Path is the path of one of the artifact's files.
func (a *Artifact) Path(name string) string { panic(pending) }

// ReadJSON decodes a file that [Job.WriteJSON] wrote.
func (a *Artifact) ReadJSON(name string, value any) error { panic(pending) }

// Item is the path of a file that the artifact's step got from [Job.Item].
func (a *Artifact) Item(digest Digest) string { panic(pending) }

// Source is the present path of the source file with that content.
func (a *Artifact) Source(digest Digest) (string, error) { panic(pending) }

// Ref is the artifact behind an edge of this artifact's step that is tagged
// refer:"true", or nil if there is none. Of it, only the parts that the edge
// reads may be used.
func (a *Artifact) Ref(edge string) *Artifact { panic(pending) }

// Refs is [Artifact.Ref] for an edge of type [Inputs].
func (a *Artifact) Refs(edge string) []*Artifact { panic(pending) }

// Exports lists the artifact's stored files that users get.
func (a *Artifact) Exports() []string { panic(pending) }

// Export writes the files that exist only as exports into dir, an empty folder.
// For most kinds there are none.
func (a *Artifact) Export(ctx context.Context, dir string) error { panic(pending) }
