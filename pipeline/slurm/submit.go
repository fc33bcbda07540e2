package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

const (
	// maxUnanswered is how many submissions in a row may get no answer.
	maxUnanswered = 20
	// lateAnswer is how long a job whose sbatch got no answer has to show in the queue. It is Slurm's usual MessageTimeout.
	lateAnswer = 10 * time.Second
)

// A quota is what refusals have taught of a limit such as MaxSubmitJobs, against
// which each task of an array counts. Users cannot always read the limit itself.
type quota struct {
	// queued counts dcid's tasks in the queue, and most how many there were room for, once reached is set.
	queued, most int
	reached      bool
	learnt       time.Time
}

// room is how many tasks to try now. The user's other jobs come and go, so what was learnt lasts only a while.
func (q *quota) room(wanted int) int {
	const lasts = 10 * time.Minute
	if !q.reached || time.Since(q.learnt) > lasts {
		return wanted
	}
	return min(wanted, max(q.most, 1)-q.queued)
}

// errLater ends a round's submissions. The next round takes up the rest.
var errLater = errors.New("nothing more can be submitted now")

// submit queues the steps that have no ticket, as far as there is room.
func (e *executor) submit(ctx context.Context) error {
	if slices.ContainsFunc(e.due, func(step *pipeline.Step) bool { return e.tickets[step] != nil && e.tickets[step].isOpen() }) {
		return nil
	}
	steps := slices.DeleteFunc(slices.Clone(e.due), func(step *pipeline.Step) bool { return e.tickets[step] != nil })
	for _, g := range bundle(steps, e.resourcesOf) {
		if err := e.submitGroup(ctx, g); errors.Is(err, errLater) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// submitGroup halves an array that a limit refuses, until not even one task is taken.
func (e *executor) submitGroup(ctx context.Context, g group) error {
	for size := max(e.arraySize, 1); len(g.tasks) > 0; {
		n := e.quota.room(min(size, len(g.tasks)))
		if n < 1 || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), errLater)
		}
		err := e.submitArray(ctx, g.tasks[:n], g.resources)
		switch said := fmt.Sprint(err); {
		case err == nil:
			g.tasks, e.quota.queued = g.tasks[n:], e.quota.queued+n
		case !queueFull.MatchString(said) && (!againstPolicy.MatchString(said) || n == 1 && e.quota.queued == 0):
			return err
		case n > 1:
			size = n / 2
		default:
			if !e.quota.reached {
				e.Log("the cluster's limit on submitted jobs is reached; keep this command running, and it submits the rest as jobs end")
			}
			e.quota.reached, e.quota.most, e.quota.learnt = true, e.quota.queued, time.Now()
			return errLater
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

// awaited lists the jobs that make the tasks' inputs. A job can wait only for those of its own cluster.
func (e *executor) awaited(tasks [][]*pipeline.Step) (jobs []job, err error) {
	for _, step := range slices.Concat(tasks...) {
		for _, input := range step.Inputs() {
			if t := e.tickets[input]; t != nil && t.job.id != "" && t.ended.IsZero() && !input.Done() {
				if jobs = append(jobs, t.job); t.job.cluster != jobs[0].cluster {
					return nil, errLater
				}
			}
		}
	}
	return jobs, nil
}

func (e *executor) submitArray(ctx context.Context, tasks [][]*pipeline.Step, resources pipeline.Resources) error {
	after, err := e.awaited(tasks)
	if err != nil {
		return err
	}
	b, stages := e.newBatch(tasks, resources)
	if err := b.write(e.plan.Engine.Store, e.plan.Resolved()); err != nil {
		return err
	}
	j, err := sbatch(ctx, b, resources, e.arraySize > 0, after, e.Options)
	if err != nil && !noAnswer.MatchString(err.Error()) {
		return errors.Join(err, os.RemoveAll(b.dir))
	}
	if e.batches[b.id()] = b; j.cluster == e.usual {
		j.cluster = ""
	}
	for i, steps := range tasks {
		for _, step := range steps {
			e.tickets[step] = &ticket{batch: b, task: i, job: j, submitted: time.Now(), ready: step.State == pipeline.ToRun}
		}
	}
	if err != nil {
		if e.unanswered++; e.unanswered >= maxUnanswered {
			return err
		}
		e.Log("sbatch got no answer; the queue will tell whether it has submitted " + stages)
		return errLater
	}
	e.unanswered = 0
	e.Log(fmt.Sprintf("submitted job %s, an array of %d: %s", j.id, len(tasks), stages))
	if j.cluster == "" {
		return nil
	}
	e.clusters = append(e.clusters, j.cluster)
	return b.writeFile(e.plan.Engine.Store, clusterFile, []byte(j.cluster))
}

// newBatch also names the batch's stages.
func (e *executor) newBatch(tasks [][]*pipeline.Step, resources pipeline.Resources) (*batch, string) {
	b := &batch{Study: e.study, Name: e.plan.Manifest.Name, Backend: e.plan.Engine.Backend, Tasks: make([][]store.Key, len(tasks))}
	if resources.GPUs != "" && resources.GPUs != "0" {
		b.Backend = cmp.Or(b.Backend, e.GPUBackend)
	} else if b.Backend == e.GPUBackend && len(tasks) > 0 && !tasks[0][0].Kind.Heavy {
		b.Backend = "" // A light step may train too, and is given no GPU unless its stage asks for one.
	}
	stages := map[string]bool{}
	for i, steps := range tasks {
		for _, step := range steps {
			b.Tasks[i], stages[step.Stage] = append(b.Tasks[i], step.Recipe), true
		}
	}
	return b, strings.Join(slices.Sorted(maps.Keys(stages)), ", ")
}
