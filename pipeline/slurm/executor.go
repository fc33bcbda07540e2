// Package slurm runs a plan's steps as jobs on a Slurm cluster whose nodes share
// the store. The store says what is done and the queue what is under way; the
// executor keeps no other state, so it can be stopped and started at any time.
package slurm

import (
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
	// Log is given a line for each submission.
	Log func(line string)
}

// A ticket is a step's place in a job.
type ticket struct {
	batch *batch
	task  int
	job   string
	// ready is set if the step's inputs were done when it was submitted.
	ready bool
	// ended is when the task was first missed in the queue.
	ended time.Time
}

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
	progress  *pipeline.Progress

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
	if e.arraySize, err = maxArraySize(ctx); err != nil {
		return err
	}
	study := store.NewHash()
	for _, step := range e.plan.Steps {
		study.Add(step.Recipe.String())
	}
	e.study = study.Digest()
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
	tasks, err := queue(ctx)
	if err != nil {
		return &queueError{err}
	}
	live := e.attach(tasks)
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
					e.tickets[step] = &ticket{batch: b, task: task.index, job: task.job}
				}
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
	if t.ended.IsZero() {
		t.ended = time.Now()
		return // Its files get one more round to show.
	}
	var result report
	reported := readJSON(t.batch.reportPath(t.task), &result) == nil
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
	s := e.setbacks[step]
	if checkpoint := store.Sum(e.plan.Engine.Store.Checkpoint(step.Key)); checkpoint != s.checkpoint {
		s = setbacks{checkpoint: checkpoint}
	}
	if s.count++; s.count >= maxSetbacks {
		e.fail(step, t, fmt.Sprintf("%d jobs in a row ended without advancing it; it may need more time or memory", s.count))
	}
	e.setbacks[step] = s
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

// submit queues the steps that have no ticket.
func (e *executor) submit(ctx context.Context) error {
	steps := slices.DeleteFunc(slices.Clone(e.due), func(step *pipeline.Step) bool { return e.tickets[step] != nil })
	for _, g := range bundle(steps, e.resourcesOf) {
		for tasks := range slices.Chunk(g.tasks, max(e.arraySize, 1)) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err := e.submitArray(ctx, tasks, g.resources); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *executor) resourcesOf(step *pipeline.Step) pipeline.Resources {
	general := e.Resources.Or(e.plan.Resources)
	if !step.Kind.Heavy {
		general.GPUs = ""
	}
	return step.Resources.Or(general)
}

func (e *executor) submitArray(ctx context.Context, tasks [][]*pipeline.Step, resources pipeline.Resources) error {
	b := &batch{Study: e.study, Name: e.plan.Manifest.Name, Backend: e.plan.Engine.Backend, Tasks: make([][]store.Key, len(tasks))}
	after, stages := map[string]bool{}, map[string]bool{}
	for i, steps := range tasks {
		for _, step := range steps {
			b.Tasks[i], stages[step.Stage] = append(b.Tasks[i], step.Recipe), true
			for _, input := range step.Inputs() {
				if t := e.tickets[input]; t != nil && t.ended.IsZero() && !input.Done() {
					after[t.job] = true
				}
			}
		}
	}
	if err := b.write(e.plan.Engine.Store.JobsDir(), e.plan.Resolved()); err != nil {
		return err
	}
	e.batches[b.id()] = b
	job, err := sbatch(ctx, b, resources, e.arraySize > 0, slices.Sorted(maps.Keys(after)), e.Options)
	if err != nil {
		return err
	}
	for i, steps := range tasks {
		for _, step := range steps {
			e.tickets[step] = &ticket{batch: b, task: i, job: job, ready: step.State == pipeline.ToRun}
		}
	}
	e.Log(fmt.Sprintf("submitted job %s, an array of %d: %s", job, len(tasks), strings.Join(slices.Sorted(maps.Keys(stages)), ", ")))
	return nil
}

// cancel cancels this study's jobs, and no others.
func (e *executor) cancel(ctx context.Context) error {
	tasks, err := queue(ctx)
	jobs := map[string]bool{}
	for _, task := range tasks {
		if b := e.batch(task.batch); b != nil && b.Study == e.study {
			jobs[task.job] = true
		}
	}
	if len(jobs) == 0 {
		return err
	}
	ids := slices.Sorted(maps.Keys(jobs))
	if _, err := command(ctx, "scancel", ids...); err != nil {
		return err
	}
	e.Log("cancelled jobs " + strings.Join(ids, ", "))
	return nil
}
