package pipeline

import (
	"bytes"
	"slices"

	"github.com/dcid/dcid/pipeline/store"
)

// Lineage lists the items that say which rows the step's result has learned
// from. It starts as the union of the inputs' lineages, so a kind that does
// nothing about it passes it on. It is in the key of every step that reads the
// artifact, whatever parts that step declares.
func (j *Job) Lineage() []Item {
	j.mu.Lock()
	defer j.mu.Unlock()
	items := make([]Item, len(j.draft.Record.Lineage))
	for i, digest := range j.draft.Record.Lineage {
		items[i] = Item{digest, j.step.plan.session.BlobPath(digest)}
	}
	return items
}

// SetLineage replaces the step's lineage by items from [Job.Lineage] and [Job.Item].
func (j *Job) SetLineage(items ...Item) {
	digests := make([]Digest, len(items))
	for i, item := range items {
		digests[i] = item.Digest
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.draft.Record.Lineage = distinct(digests)
}

// Job is the running step that reads the artifact. It is nil outside a step's Run.
func (a *Artifact) Job() *Job {
	if a.job == nil || a.job.draft == nil {
		return nil
	}
	return a.job
}

func (s *Step) inheritedLineage() (digests []Digest) {
	seen := map[*Step]bool{}
	for _, e := range s.edges {
		if !seen[e.from] {
			seen[e.from], digests = true, append(digests, e.from.Record.Lineage...)
		}
	}
	return distinct(digests)
}

func distinct(digests []Digest) []Digest {
	slices.SortFunc(digests, func(a, b Digest) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(digests)
}

// withLineage extends the digest of what is read of an artifact. One without a lineage leaves it as it is.
// A step that pools a sweep has a long lineage, and can be read once for each cell, so the result is kept.
func (s *Step) withLineage(read Digest) Digest {
	if len(s.Record.Lineage) == 0 {
		return read
	}
	if known, ok := s.extended.Load(read); ok {
		return known.(Digest)
	}
	extended := read
	for _, digest := range s.Record.Lineage {
		extended = store.NewHash().Add("lineage", string(extended[:]), string(digest[:])).Digest()
	}
	s.extended.Store(read, extended)
	return extended
}
