package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/dcid/dcid/pipeline/store"
)

// execute finds the step's artifact or makes it. It returns [store.ErrBusy] if
// another process is making it.
func (j *Job) execute(ctx context.Context) (State, *store.Record, error) {
	plan, key := j.step.plan, j.step.Key
	if record, err := j.find(ctx, plan.lookup); err == nil {
		j.setWaiting(false)
		return Cached, record, nil
	}
	if plan.session == nil {
		return Failed, nil, plan.readOnly
	}
	lease, err := plan.session.Lease(key)
	j.setWaiting(errors.Is(err, store.ErrBusy))
	if err != nil {
		return Failed, nil, j.advise(err)
	}
	defer lease.Release()

	// The lease's last holder may have finished in between.
	record, err := j.find(ctx, func(context.Context, store.Key) (*store.Record, error) { return plan.session.Lookup(key) })
	if err == nil {
		return Cached, record, nil
	}
	if damage, ok := errors.AsType[*store.DamageError](err); ok {
		err = plan.session.Discard(damage)
	}
	if err != nil && !errors.Is(err, store.ErrAbsent) {
		return Failed, nil, j.advise(err)
	}
	record, err = j.make(ctx)
	return Ran, record, j.advise(err)
}

// setWaiting shows, or stops showing, that the step is in other hands.
func (j *Job) setWaiting(waiting bool) {
	if waiting && j.waiting == nil {
		j.waiting = j.step.plan.Engine.Begin(j.step.String())
		j.waiting.Statusf("waiting: %v", store.ErrBusy)
	} else if !waiting && j.waiting != nil {
		j.waiting.End()
		j.waiting = nil
	}
}

func (j *Job) find(ctx context.Context, lookup func(context.Context, store.Key) (*store.Record, error)) (*store.Record, error) {
	record, err := lookup(ctx, j.step.Key)
	if err != nil {
		return nil, err
	}
	return record, j.step.plan.Engine.Store.Verify(ctx, record, inputBudget)
}

// make runs the stage and commits what it wrote.
func (j *Job) make(ctx context.Context) (_ *store.Record, err error) {
	step, session := j.step, j.step.plan.session
	if j.draft, err = session.Draft(step.Key); err != nil {
		return nil, err
	}
	defer j.draft.Discard()
	j.ctx, j.published = ctx, time.Now()
	record := &j.draft.Record
	record.Kind, record.Version, record.Settings = step.Kind.Name, step.Kind.Version, step.settings
	record.Parts, record.Lineage = map[string]Digest{}, step.inheritedLineage()
	record.Origin = store.Origin{Step: step.String(), Build: Build(), Host: session.Host(), Started: time.Now(), Notes: map[string]string{}}
	maps.Copy(record.Origin.Notes, step.plan.Engine.Notes)
	for _, e := range step.edges {
		record.Inputs = append(record.Inputs, e.input())
	}

	for _, set := range step.sources {
		for _, f := range set.files {
			if err := j.watch(f); err != nil {
				return nil, err
			}
		}
	}

	j.progress = step.plan.Engine.Begin(step.String())
	err = Guard(func() error { return step.stage.Run(ctx, j) })
	j.progress.End()
	if j.undeclared != nil {
		return nil, j.undeclared
	}
	if changed := j.publishItems(); err == nil {
		err = changed
	}
	if err != nil {
		return nil, err
	}
	record.Origin.Seconds = time.Since(record.Origin.Started).Seconds()
	j.draft.Sources = step.listSources()
	return j.draft.Commit()
}

func (j *Job) advise(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w; make room with `dcid cache gc`, or choose another folder with --cache", err)
	}
	return err
}

// Build names this program's version, as the Go toolchain recorded it.
func Build() string { return build }

var build = func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}()
