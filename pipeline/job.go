package pipeline

import (
	"io"
)

// A Job is a running step's view of the engine. Its methods are safe for
// concurrent use.
type Job struct{}

// Path is where the step writes its file of that name. All that it leaves under
// Path("") becomes the artifact, if Run succeeds.
func (j *Job) Path(name string) string { panic(pending) }

// WriteJSON writes a value as one of the step's files.
func (j *Job) WriteJSON(name string, value any) error { panic(pending) }

// SetPart gives a part of the artifact a digest of its own, so that a step that
// reads only that part does not run again when the rest changes. Tables have
// "ids" and "column/NAME", and sets of images have "images".
func (j *Job) SetPart(name string, digest Digest) { panic(pending) }

// An Item is a file that a step made and that later steps of its kind reuse.
type Item struct {
	// Digest is what the artifact keeps, to find the file through [Artifact.Item].
	Digest Digest
	// Path is where the file can be read now.
	Path string
}

// Item returns the file that this kind and version made for the key, and calls
// write only if there is none. The key names all that the content follows from,
// such as a scan's digest and a grid. The item stays as long as the artifact.
func (j *Job) Item(key string, write func(io.Writer) error) (Item, error) { panic(pending) }

// SaveCheckpoint replaces the step's checkpoint, atomically. It outlives an
// interrupt, a kill or a failure, and is removed when the step succeeds.
func (j *Job) SaveCheckpoint(write func(io.Writer) error) error { panic(pending) }

// Checkpoint is what an earlier attempt at this step last saved, or nil if there
// is nothing whole.
func (j *Job) Checkpoint() []byte { panic(pending) }

// Threads is the number of cores that the step may use now, at least 1. It
// changes as other steps start and end, and is cheap enough to ask every batch.
func (j *Job) Threads() int { panic(pending) }

// Backend is the backend that the run asked for, or empty. It is in no key.
func (j *Job) Backend() string { panic(pending) }

// Note records how the step was run, such as the backend that it took, for
// provenance. Notes are in no digest.
func (j *Job) Note(name, value string) { panic(pending) }

// Warnf tells the user something about the result, such as rows that were left
// out. It is kept with the artifact and shown again when that is reused.
func (j *Job) Warnf(format string, args ...any) { panic(pending) }

// Summarize adds a row to the stage's table in the printed result, from names
// and values in turn: Summarize("part", "test", "r2", 0.93). A value is a
// string, a bool or a number. In a sweep the rows are stacked, by axis.
func (j *Job) Summarize(namesAndValues ...any) { panic(pending) }

// Progress starts a count of work towards total, in a unit such as "images".
// It replaces the step's earlier count.
func (j *Job) Progress(total int64, unit string) *Progress { panic(pending) }

// Progress counts a step's work, for a bar with its rate and the time left.
type Progress struct{}

// Add counts n more units as done.
func (p *Progress) Add(n int64) { panic(pending) }

// Skip counts n units that an earlier attempt did, which say nothing of the rate.
func (p *Progress) Skip(n int64) { panic(pending) }

// Statusf sets a few words to show beside the bar, such as the latest loss.
func (p *Progress) Statusf(format string, args ...any) { panic(pending) }
