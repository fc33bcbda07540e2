// Package slurm runs a plan's steps as jobs on a Slurm cluster whose nodes share
// the store. The store says what is done and the queue what is under way; the
// executor keeps no other state, so it can be stopped and started at any time.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

const (
	// The pause between looks at the queue grows from the first of these to the
	// second, while nothing happens.
	firstPause, longestPause = 500 * time.Millisecond, 15 * time.Second
	// maxSetbacks is how many jobs in a row may end without advancing a step.
	maxSetbacks = 3
	// showsLate is how long NFS may hide what a job says it has stored.
	showsLate = 2 * time.Minute
	// outage is how long Slurm's controller may stay out of reach.
	outage = 10 * time.Minute
)

// ErrDetach leaves the jobs running when it is the cause of the context's end. Any
// other cause cancels them.
var ErrDetach = errors.New("the jobs go on; the same command attaches to them again")

// Options say how to submit.
type Options struct {
	// Worker is the command that calls [Work] on a node. A batch's folder is added to it.
	Worker []string
	// Resources rank below a stage's own, and above the manifest's.
	Resources pipeline.Resources
	// Extra are further options for sbatch.
	Extra []string
	// GPUBackend is the backend of a job that asks for GPUs, unless the run names one.
	GPUBackend string
	// Log is given a line for each submission.
	Log func(line string)
}

// A ticket is a step's place in a job.
type ticket struct {
	batch *batch
	task  int
	// job has no id while it is open whether sbatch, which got no answer, has submitted it.
	job       job
	submitted time.Time
	// ready is set if the step's inputs were done when it was submitted.
	ready bool
	// ended is when the task was first missed in the queue.
	ended time.Time
}

// isOpen reports whether nothing shows yet that the task exists.
func (t *ticket) isOpen() bool { return t.job.id == "" && !t.batch.taskHas(t.task, logExtension) }

// setbacks counts the jobs that ended with a step's checkpoint still at this digest.
type setbacks struct {
	count      int
	checkpoint store.Digest
}

type executor struct {
	Options
	plan      *pipeline.Plan
	study     store.Digest
	arraySize int
	clusters  []string // whose queues are read; "" is the usual one
	usual     string   // its name, for which Slurm's programs would need an accounting database
	quota     quota
	// unanswered counts the submissions in a row that got no answer.
	unanswered int
	progress   *pipeline.Progress

	// due are the steps that are neither done nor given up, each after its inputs.
	due      []*pipeline.Step
	batches  map[string]*batch
	tickets  map[*pipeline.Step]*ticket
	setbacks map[*pipeline.Step]setbacks
}

// Run submits the steps that are not cached and waits for them, taking over any
// that are in the queue already. As with [pipeline.Plan.Run], a step that fails
// is no error of Run.
func Run(ctx context.Context, plan *pipeline.Plan, options Options) error {
	held := plan.Hold()
	if err := plan.Survey(ctx, plan.Steps); err != nil {
		return err
	}
	e := &executor{
		Options: options, plan: plan, due: slices.DeleteFunc(slices.Clone(plan.Steps), (*pipeline.Step).Done),
		batches: map[string]*batch{}, tickets: map[*pipeline.Step]*ticket{}, setbacks: map[*pipeline.Step]setbacks{},
	}
	if len(e.due) > 0 {
		if held != nil {
			return held
		}
		if err := e.run(ctx); err != nil {
			return err
		}
	}
	return plan.Run(ctx, nil)
}

func (e *executor) run(ctx context.Context) (err error) {
	e.clusters = namedClusters(e.Extra)
	first := cmp.Or(slices.DeleteFunc(slices.Clone(e.clusters), func(name string) bool { return name == "all" })...)
	name, arraySize, err := configuration(ctx, first)
	if err != nil {
		return err
	}
	if e.arraySize = arraySize; len(e.clusters) == 0 {
		e.clusters, e.usual = []string{""}, name
	}
	study := store.NewHash()
	for _, step := range e.plan.Steps {
		study.Add(step.Recipe.String())
	}
	e.study = study.Digest()
	e.clusters = append(e.clusters, usedClusters(e.plan.Engine.Store, e.study)...)
	e.progress = e.plan.Engine.Begin("slurm").Reset(int64(len(e.due)), "") // Steps differ too much for a rate.
	defer e.progress.End()

	err = e.watch(ctx)
	switch {
	case errors.Is(context.Cause(ctx), ErrDetach):
		e.Log(ErrDetach.Error())
	case ctx.Err() != nil:
		return errors.Join(ctx.Err(), e.cancel(context.WithoutCancel(ctx)))
	case err != nil && len(e.tickets) > 0:
		return fmt.Errorf("%w\n%w", err, ErrDetach)
	}
	return err
}

func (e *executor) watch(ctx context.Context) error {
	pause, reached := firstPause, time.Now()
	for first := true; ; first = false {
		before := len(e.due)
		err := e.round(ctx)
		if _, unreachable := errors.AsType[*queueError](err); err == nil {
			reached = time.Now()
		} else if !unreachable || first || time.Since(reached) > outage {
			return err
		}
		if len(e.due) == 0 {
			return nil
		}
		if pause = min(pause*11/10, longestPause); len(e.due) < before {
			pause = max(pause/2, firstPause)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// A queueError is a failure to read the queue, which may pass.
type queueError struct{ error }

// round reads the queue, then the store, and submits what neither has. The lease
// keeps two runs of one study from both submitting it.
func (e *executor) round(ctx context.Context) error {
	lease, err := e.plan.Session().AwaitLease(ctx, store.Key(e.study))
	if err != nil {
		return err
	}
	defer lease.Release()
	tasks, err := e.queue(ctx)
	if err != nil {
		return &queueError{err}
	}
	live := e.attach(tasks)
	e.quota.queued = len(tasks)
	if err := e.plan.Survey(ctx, e.plan.Steps); err != nil {
		return err
	}
	for _, step := range e.due {
		if t := e.tickets[step]; t != nil && !live[step] && !step.Done() && step.State != pipeline.Skipped {
			e.review(step, t)
		}
	}
	if err := e.plan.Survey(ctx, e.plan.Steps); err != nil { // This skips the steps below new failures.
		return err
	}
	e.due = slices.DeleteFunc(e.due, e.retire)
	return e.submit(ctx)
}

// queue lists the tasks of all clusters that the study may have jobs on.
func (e *executor) queue(ctx context.Context) (all []queued, err error) {
	e.clusters = slices.Compact(slices.Sorted(slices.Values(e.clusters)))
	// The usual cluster may be among the others too, under its name, which is then the one to go by.
	seen := map[string]string{}
	for _, cluster := range slices.Backward(e.clusters) {
		tasks, failure := queue(ctx, cluster)
		err = errors.Join(err, failure)
		for _, task := range tasks {
			if first, ok := seen[task.batch]; !ok || first == cluster {
				all, seen[task.batch] = append(all, task), cluster
			}
		}
	}
	return all, err
}

// attach gives a ticket to each step that a queued task is going to run.
func (e *executor) attach(tasks []queued) (live map[*pipeline.Step]bool) {
	live = map[*pipeline.Step]bool{}
	var own []queued
	for _, task := range tasks {
		b := e.batch(task.batch)
		if b == nil || task.index >= len(b.Tasks) {
			continue
		}
		for _, recipe := range b.Tasks[task.index] {
			if step := e.plan.Step(recipe); step != nil && !live[step] {
				if live[step] = true; e.tickets[step] == nil || e.tickets[step].batch != b {
					e.tickets[step] = &ticket{batch: b, task: task.index}
				}
				e.tickets[step].job = task.job
			}
		}
		if b.Study == e.study {
			own = append(own, task)
		}
	}
	e.progress.Statusf("%s", describe(own))
	return live
}

func describe(tasks []queued) string {
	running, reasons := 0, map[string]bool{}
	for _, task := range tasks {
		if task.running {
			running++
		} else {
			reasons[task.reason] = true
		}
	}
	status := fmt.Sprintf("jobs: %d running, %d pending", running, len(tasks)-running)
	if len(reasons) > 0 {
		status += " (" + strings.Join(slices.Sorted(maps.Keys(reasons)), ", ") + ")"
	}
	return status
}

// batch finds a batch of this store, or is nil.
func (e *executor) batch(id string) *batch {
	if e.batches[id] == nil {
		if b, err := readBatch(filepath.Join(e.plan.Engine.Store.JobsDir(), filepath.Base(id))); err == nil {
			e.batches[id] = b
		}
	}
	return e.batches[id]
}

// review decides about a step whose task has left the queue without storing it.
// Taking the ticket away has the step submitted again.
func (e *executor) review(step *pipeline.Step, t *ticket) {
	if t.isOpen() {
		if time.Since(t.submitted) > lateAnswer {
			delete(e.tickets, step)
		}
		return
	}
	if t.ended.IsZero() {
		t.ended = time.Now()
		return // Its files get one more round to show.
	}
	var result report
	reported := readJSON(t.batch.taskPath(t.task, reportExtension), &result) == nil
	if cause, failed := result.Failed[step.Recipe]; failed {
		e.fail(step, t, cause)
		return
	}
	if slices.Contains(result.Done, step.Recipe) && time.Since(t.ended) < showsLate {
		return
	}
	delete(e.tickets, step)
	if step.State == pipeline.Waiting || reported && !t.ready {
		return // It never had its inputs.
	}
	if e.advanced(t) {
		delete(e.setbacks, step)
		return
	}
	s := e.setbacks[step]
	if checkpoint := store.Sum(e.plan.Engine.Store.Checkpoint(step.Key)); checkpoint != s.checkpoint {
		s = setbacks{checkpoint: checkpoint}
	}
	if s.count++; s.count >= maxSetbacks {
		e.fail(step, t, fmt.Sprintf("%d jobs in a row ended without advancing it; it may need more time or memory", s.count))
	}
	e.setbacks[step] = s
}

// advanced reports whether a task that has ended stored an item, such as a scan, or finished one of its steps.
func (e *executor) advanced(t *ticket) bool {
	return t.batch.taskHas(t.task, storedExtension) || slices.ContainsFunc(t.batch.Tasks[t.task], func(recipe store.Key) bool {
		step := e.plan.Step(recipe)
		return step != nil && step.Done() && step.Record.Origin.Notes[batchNote] == t.batch.id()
	})
}

func (e *executor) fail(step *pipeline.Step, t *ticket, cause string) {
	step.State, step.Err = pipeline.Failed, fmt.Errorf("%s\n%s", cause, t.batch.logTail(t.task))
}

// retire reports whether a step has come to an end, and then tells the observer.
func (e *executor) retire(step *pipeline.Step) bool {
	if step.State == pipeline.ToRun || step.State == pipeline.Waiting {
		return false
	}
	if step.Done() && e.batches[step.Record.Origin.Notes[batchNote]] != nil && step.Record.Origin.Step == step.String() {
		step.State = pipeline.Ran
	}
	e.progress.Add(1)
	if step.State != pipeline.Skipped {
		e.plan.Engine.Finished(step)
	}
	return true
}

// cancel cancels this study's jobs, and no others.
func (e *executor) cancel(ctx context.Context) error {
	tasks, err := e.queue(ctx)
	jobs := map[string][]job{} // by cluster
	for _, task := range tasks {
		if b := e.batch(task.batch); b != nil && b.Study == e.study {
			jobs[task.job.cluster] = append(jobs[task.job.cluster], task.job)
		}
	}
	for cluster, own := range jobs {
		if _, err := command(ctx, cluster, "scancel", jobIDs(own)...); err != nil {
			return err
		}
		e.Log("cancelled jobs " + strings.Join(jobIDs(own), ", "))
	}
	return err
}
