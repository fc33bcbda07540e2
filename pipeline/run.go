package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dcid/dcid/pipeline/machine"
	"github.com/dcid/dcid/pipeline/store"
)

// retryEvery is the pause before asking again for a step that another process holds.
const retryEvery = 100 * time.Millisecond

// Run runs the targets and what they need, as far as the store lacks them. A
// step that fails stops only those below it, and is no error of Run: see
// [Plan.Failures]. From now until [Plan.Close], no collector removes what the
// plan uses.
func (p *Plan) Run(ctx context.Context, targets []*Step) error {
	_ = p.Hold() // A step that needs to write will say why it cannot.
	steps := p.withAncestors(targets)
	if err := p.survey(ctx, steps); err != nil {
		return err
	}
	newScheduler(p, steps).run(ctx)
	p.remember()
	return ctx.Err()
}

// Hold makes surveys pin what they find, until [Plan.Close]. It returns why that
// cannot be done, as on a read-only store, which still serves what it has.
func (p *Plan) Hold() error {
	if p.session != nil || p.readOnly != nil {
		return p.readOnly
	}
	p.session, p.readOnly = p.Engine.Store.Begin()
	for _, step := range p.Steps { // What an earlier survey found is not pinned.
		step.State, step.Record, step.verified = Waiting, nil, 0
	}
	return p.readOnly
}

// Session is what [Plan.Hold] began, or nil.
func (p *Plan) Session() *store.Session { return p.session }

// Close lets go of the store.
func (p *Plan) Close() {
	if p.session != nil {
		p.session.End()
		p.session = nil
	}
}

// Failures lists the steps that failed.
func (p *Plan) Failures() []*Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(step *Step) bool { return step.State != Failed })
}

// A scheduler starts steps as their inputs, cores and memory allow. Only its own
// goroutine changes the steps' states.
type scheduler struct {
	plan   *Plan
	cores  int
	memory int64

	consumers map[*Step][]*Step
	// missing counts each step's inputs that are not done.
	missing map[*Step]int
	// light and heavy are ready to start, and busy are held by other processes.
	light, heavy, busy []*Job
	running            []*Job
	finished           chan outcome
	estimating         sync.WaitGroup
}

type outcome struct {
	job    *Job
	state  State
	record *store.Record
	err    error
}

func newScheduler(p *Plan, steps []*Step) *scheduler {
	s := &scheduler{
		plan: p, cores: cmp.Or(p.Engine.Jobs, machine.Cores()), memory: cmp.Or(p.Engine.Memory, machine.Memory()/5*4),
		consumers: map[*Step][]*Step{}, missing: map[*Step]int{}, finished: make(chan outcome),
	}
	for _, step := range steps {
		if step.State != ToRun && step.State != Waiting {
			continue
		}
		for _, e := range step.edges {
			if !e.from.Done() {
				s.missing[step]++
				s.consumers[e.from] = append(s.consumers[e.from], step)
			}
		}
		if s.missing[step] == 0 {
			s.enqueue(s.ready(step))
		}
	}
	return s
}

func (s *scheduler) ready(step *Step) *Job {
	step.State, step.Key = ToRun, step.key()
	return newJob(step, s.cores)
}

func (s *scheduler) enqueue(jobs ...*Job) {
	for _, job := range jobs {
		if job.step.Kind.Heavy {
			s.heavy = append(s.heavy, job)
		} else {
			s.light = append(s.light, job)
		}
	}
}

func (s *scheduler) run(ctx context.Context) {
	retry := time.NewTicker(retryEvery)
	defer retry.Stop()
	defer s.estimating.Wait()
	for {
		if ctx.Err() != nil {
			s.light, s.heavy, s.busy = nil, nil, nil
		}
		s.start(ctx)
		if len(s.running)+len(s.busy) == 0 {
			return
		}
		select {
		case result := <-s.finished:
			s.running = slices.DeleteFunc(s.running, func(job *Job) bool { return job == result.job })
			s.settle(ctx, result)
		case <-retry.C:
			s.enqueue(s.busy...)
			s.busy = nil
		}
	}
}

// start fills the free cores, and shares all cores among the running steps
// before any new one can ask for its share.
func (s *scheduler) start(ctx context.Context) {
	before := len(s.running)
	for _, queue := range []*[]*Job{&s.light, &s.heavy} {
		s.estimate(*queue)
		for len(*queue) > 0 && len(s.running) < s.cores && s.fits((*queue)[0]) {
			s.running, *queue = append(s.running, (*queue)[0]), (*queue)[1:]
		}
	}
	spare := s.memory
	for _, job := range s.running {
		spare -= job.memory()
	}
	for i, job := range s.running {
		job.spare.Store(max(0, spare) / int64(len(s.running)))
		job.threads.Store(int64((s.cores + len(s.running) - 1 - i) / len(s.running)))
	}
	for _, job := range s.running[before:] {
		go func() {
			state, record, err := job.execute(ctx)
			s.finished <- outcome{job, state, record, err}
		}()
	}
}

// estimate starts to work out the memory of the next jobs, so that [scheduler.fits] need not: a training builds its graph for that.
func (s *scheduler) estimate(queue []*Job) {
	for _, job := range queue[:min(len(queue), s.cores)] {
		if _, sized := job.step.stage.(Sizer); sized && !job.estimated {
			job.estimated = true
			s.estimating.Go(func() { job.memory() })
		}
	}
}

func (s *scheduler) fits(job *Job) bool {
	total := job.memory()
	for _, other := range s.running {
		total += other.memory()
	}
	return len(s.running) == 0 || total <= s.memory
}

func (s *scheduler) settle(ctx context.Context, result outcome) {
	step := result.job.step
	switch {
	case errors.Is(result.err, store.ErrBusy):
		s.busy = append(s.busy, result.job)
		return
	case result.err != nil && ctx.Err() != nil:
		return
	case result.err != nil:
		step.State, step.Err = Failed, step.locate(result.err)
		s.skipBelow(step)
	default:
		step.finish(result.state, result.record)
		step.verified = inputBudget
		for _, consumer := range s.consumers[step] {
			if s.missing[consumer]--; s.missing[consumer] == 0 {
				s.enqueue(s.ready(consumer))
			}
		}
	}
	s.plan.Engine.Finished(step)
}

func (s *scheduler) skipBelow(step *Step) {
	for _, consumer := range s.consumers[step] {
		if consumer.State != Skipped {
			consumer.State = Skipped
			s.skipBelow(consumer)
		}
	}
}
