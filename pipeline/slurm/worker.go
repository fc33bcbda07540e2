package slurm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/store"
)

// The notes that a job adds to the origin of what it makes.
const (
	batchNote = "slurm batch"
	jobNote   = "slurm job"
	nodeNote  = "slurm node"
)

// Work runs, inside a job, its task of the batch in dir. It needs only the
// engine's kinds and observer.
func Work(ctx context.Context, engine pipeline.Engine, dir string) error {
	b, err := readBatch(dir)
	if err != nil {
		return err
	}
	task, _ := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_ID")) // A job that is no array is task 0.
	if task < 0 || task >= len(b.Tasks) {
		return fmt.Errorf("the batch in %s has no task %d", dir, task)
	}
	engine.Backend = b.Backend
	engine.Notes = map[string]string{batchNote: b.id(), jobNote: os.Getenv("SLURM_JOB_ID"), nodeNote: os.Getenv("SLURMD_NODENAME")}
	engine.ItemsStored = func() { _ = os.WriteFile(b.taskPath(task, storedExtension), nil, 0o666) } // Without it the step has one try less.
	result := report{Failed: map[store.Key]string{}}
	if err := b.work(ctx, &engine, task, &result); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		for _, recipe := range b.Tasks[task] {
			result.Failed[recipe] = err.Error()
		}
	}
	data, err := json.Marshal(result)
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.taskPath(task, reportExtension), data, 0o666); err != nil || len(result.Failed) == 0 {
		return err
	}
	return fmt.Errorf("%d of the job's %d steps failed", len(result.Failed), len(b.Tasks[task]))
}

func (b *batch) work(ctx context.Context, engine *pipeline.Engine, task int, result *report) (err error) {
	if engine.Store, err = store.Open(filepath.Join(b.dir, "..", "..")); err != nil {
		return err
	}
	m, err := manifest.Load(filepath.Join(b.dir, manifestFile), nil)
	if err != nil {
		return err
	}
	m.Name = b.Name
	plan, err := engine.Plan(ctx, m)
	if err != nil {
		return err
	}
	defer plan.Close()
	steps := make([]*pipeline.Step, len(b.Tasks[task]))
	for i, recipe := range b.Tasks[task] {
		if steps[i] = plan.Step(recipe); steps[i] == nil {
			return errors.New("a source file, or dcid itself, changed after the job was submitted; run again")
		}
	}
	if err := plan.Hold(); err != nil {
		return err
	}
	if err := plan.Survey(ctx, steps); err != nil {
		return err
	}
	err = plan.Run(ctx, feasible(steps))
	for _, step := range steps {
		if step.Done() {
			result.Done = append(result.Done, step.Recipe)
		} else if step.Err != nil {
			result.Failed[step.Recipe] = step.Err.Error()
		}
	}
	return err
}

// feasible leaves out the steps that lack an input which another job was to make:
// that one may need a GPU, or more time, than this job has.
func feasible(steps []*pipeline.Step) []*pipeline.Step {
	chosen := map[*pipeline.Step]bool{}
	return slices.DeleteFunc(slices.Clone(steps), func(step *pipeline.Step) bool {
		chosen[step] = !slices.ContainsFunc(step.Inputs(), func(input *pipeline.Step) bool { return !input.Done() && !chosen[input] })
		return !chosen[step]
	})
}
