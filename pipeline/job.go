package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/pipeline/machine"
	"github.com/dcid/dcid/pipeline/store"
)

// publishEvery is how much work on items a kill can lose.
const publishEvery = 10 * time.Second

// A Job is a running step's view of the engine. Its methods are safe for
// concurrent use.
type Job struct {
	step      *Step
	cores     int
	threads   atomic.Int64
	memory    func() int64
	spare     atomic.Int64 // its share of the bytes that no running step has asked for
	waiting   *Progress
	estimated bool // whether the scheduler has asked for its memory

	ctx      context.Context // of the step's Run
	draft    *store.Draft
	progress *Progress

	mu sync.Mutex
	// undeclared is the first read of a part that the key does not cover.
	undeclared error
	// watched are the step's source files, as they were before it could read them.
	watched []source
	// unpublished are new items that other steps cannot find yet.
	unpublished map[store.Key]store.Blob
	published   time.Time
}

// newJob readies a step whose inputs are done.
func newJob(step *Step, cores int) *Job {
	j := &Job{step: step, cores: cores}
	for _, e := range step.edges {
		e.artifact = &Artifact{step: e.from, job: j, via: e}
	}
	j.memory = sync.OnceValue(func() (bytes int64) {
		if sizer, ok := step.stage.(Sizer); ok {
			_ = Guard(func() error { bytes = sizer.Memory(); return nil }) // Run will meet the same fault.
		}
		return bytes
	})
	return j
}

// Path is where the step writes its file of that name. All that it leaves under
// Path("") becomes the artifact, if Run succeeds.
func (j *Job) Path(name string) string { return filepath.Join(j.draft.Dir, name) }

// WriteJSON writes a value as one of the step's files.
func (j *Job) WriteJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return os.WriteFile(j.Path(name), append(data, '\n'), 0o666)
}

// SetPart gives a part of the artifact a digest of its own, so that a step that
// reads only that part does not run again when the rest changes. Tables have
// "ids" and "column/NAME", and sets of images have "images".
func (j *Job) SetPart(name string, digest Digest) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.draft.Record.Parts[name] = digest
}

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
func (j *Job) Item(key string, write func(io.Writer) error) (Item, error) {
	return j.CommonItem(j.step.Kind.Name, j.step.Kind.Version, key, write)
}

// CommonItem is [Job.Item] for a file that several kinds need. They give it one name, which is no
// kind's, and a version that rises when its content changes.
func (j *Job) CommonItem(maker string, version int, key string, write func(io.Writer) error) (Item, error) {
	session := j.step.plan.session
	name := store.Key(store.NewHash().Add("item", maker, strconv.Itoa(version), key).Digest())
	file, found, err := session.Item(j.ctx, name)
	if err != nil {
		return Item{}, err
	}
	if !found {
		blob, err := session.WriteBlob(j.ctx, write)
		if err == nil && j.addUnpublished(name, blob) {
			err = j.publishItems()
		}
		if err != nil {
			return Item{}, err
		}
		file = blob.File
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.draft.Items = append(j.draft.Items, file)
	return Item{file.Digest, session.BlobPath(file.Digest)}, nil
}

// addUnpublished notes a new item, and reports whether it is time to publish.
func (j *Job) addUnpublished(key store.Key, blob store.Blob) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.unpublished == nil {
		j.unpublished = map[store.Key]store.Blob{}
	}
	j.unpublished[key] = blob
	due := time.Since(j.published) > publishEvery
	if due {
		j.published = time.Now()
	}
	return due
}

// publishItems lets other steps find the new items, once it is sure that they were
// made from the content that their keys name. It fails if a source has changed.
func (j *Job) publishItems() error {
	j.mu.Lock()
	items := j.unpublished
	j.unpublished = nil
	j.mu.Unlock()
	if err := j.sourcesUnchanged(); err != nil {
		return err
	}
	for key, blob := range items {
		if err := j.step.plan.session.PublishItem(key, blob); err != nil {
			return err
		}
	}
	if stored := j.step.plan.Engine.ItemsStored; stored != nil && len(items) > 0 {
		stored()
	}
	return nil
}

// watch makes sure that a source file is as planned, and has the step fail if it is written to from now on.
func (j *Job) watch(f source) error {
	f, err := f.refreshed()
	if err == nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.watched = append(j.watched, f)
	}
	return err
}

func (j *Job) sourcesUnchanged() error {
	j.mu.Lock()
	watched := j.watched
	j.mu.Unlock()
	for _, f := range watched {
		if err := f.untouched(); err != nil {
			return err
		}
	}
	return nil
}

// SaveCheckpoint replaces the step's checkpoint, atomically. It outlives an
// interrupt, a kill or a failure, and is removed when the step succeeds.
func (j *Job) SaveCheckpoint(write func(io.Writer) error) error {
	if err := j.sourcesUnchanged(); err != nil {
		return err
	}
	return j.step.plan.session.SaveCheckpoint(j.step.Key, write)
}

// Checkpoint is what an earlier attempt at this step last saved, or nil if there
// is nothing whole.
func (j *Job) Checkpoint() []byte { return j.step.plan.session.Checkpoint(j.step.Key) }

// Threads is the number of cores that the step may use now, at least 1. It
// changes as other steps start and end, and is cheap enough to ask every batch.
func (j *Job) Threads() int { return int(j.threads.Load()) }

// Room is how many times its [Sizer]'s estimate the step may take now, at least 1.
func (j *Job) Room() int { return 1 + int(min(j.spare.Load()/max(1, j.memory()), math.MaxInt16)) }

// ForEach calls do for 0 to n−1, on as many cores as [Job.Threads] allows from
// moment to moment. It stops at the first error, or when ctx ends.
func (j *Job) ForEach(ctx context.Context, n int, do func(i int) error) error {
	return parallel.Throttled(ctx, j.cores, j.Threads, n, func(_, i int) error {
		return Guard(func() error { return do(i) })
	})
}

// CheckMemory fails if the step's [Sizer] says that it would not fit even by itself.
func (j *Job) CheckMemory() error {
	limit := min(cmp.Or(j.step.plan.Engine.Memory, math.MaxInt64), machine.Memory())
	if need := j.memory(); need > limit {
		return fmt.Errorf("it needs about %s of memory, and has %s; give it more with --memory or a larger machine", humanize.Bytes(uint64(need)), humanize.Bytes(uint64(limit)))
	}
	return nil
}

// Backend is the backend that the run asked for, or empty. It is in no key.
func (j *Job) Backend() string { return j.step.plan.Engine.Backend }

// Note records how the step was run, such as the backend that it took, for
// provenance. Notes are in no digest.
func (j *Job) Note(name, value string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.draft.Record.Origin.Notes[name] = value
}

// Warnf tells the user something about the result, such as rows that were left
// out. It is kept with the artifact and shown again when that is reused. It reports
// whether the message is new: the step keeps each once.
func (j *Job) Warnf(format string, args ...any) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	message := fmt.Sprintf(format, args...)
	if slices.Contains(j.draft.Record.Warnings, message) {
		return false
	}
	j.draft.Record.Warnings = append(j.draft.Record.Warnings, message)
	return true
}

// Summarize adds a row to the stage's table in the printed result, from names
// and values in turn: Summarize("part", "test", "r2", 0.93). A name is a key in --json, of
// lower-case letters, digits and _. A value is a string, a bool or a number.
// In a sweep the rows are stacked, by axis.
func (j *Job) Summarize(namesAndValues ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.draft.Record.Summary = append(j.draft.Record.Summary, summaryRow(namesAndValues))
}

// Progress starts a count of work towards total, in a unit such as "images".
// It replaces the step's earlier count.
func (j *Job) Progress(total int64, unit string) *Progress { return j.progress.Reset(total, unit) }

// Context is that of the step's Run.
func (j *Job) Context() context.Context { return j.ctx }
