package pipeline

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/pipeline/store"
)

// An artifact up to these sizes is hashed again before it is exported, or read by
// a step. A larger one is, where its files' stamps have changed.
const (
	exportBudget = 4 << 20
	inputBudget  = 1 << 30
)

// Survey asks the store which of the targets, and of the steps that they need,
// are cached, which are to run and which wait on others. It runs nothing.
func (p *Plan) Survey(ctx context.Context, targets []*Step) error {
	return p.survey(ctx, p.withAncestors(targets))
}

// survey looks the steps up, and verifies the artifacts that are going to be
// read. Damage makes more steps due, and so more artifacts to verify.
func (p *Plan) survey(ctx context.Context, steps []*Step) error {
	for {
		for _, step := range steps {
			if err := p.resolve(ctx, step); err != nil {
				return err
			}
		}
		if damaged, err := p.verifyNeeded(ctx, steps); err != nil || !damaged {
			return err
		}
	}
}

func (p *Plan) resolve(ctx context.Context, step *Step) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case step.State == Failed || step.State == Skipped:
		return nil
	case slices.ContainsFunc(step.edges, func(e edge) bool { return e.from.State == Failed || e.from.State == Skipped }):
		step.State = Skipped
		return nil
	case !step.inputsDone():
		step.State, step.Record = Waiting, nil
		return nil
	case step.Done():
		return nil
	}
	step.State, step.Key = ToRun, step.key()
	record, err := p.lookup(ctx, step.Key)
	if err == nil && step.damage != nil { // Another process may have mended it since.
		err = p.Engine.Store.Verify(ctx, record, inputBudget)
	}
	if err != nil {
		return step.noteDamage(err)
	}
	step.finish(Cached, record)
	return nil
}

func (p *Plan) lookup(ctx context.Context, key store.Key) (*store.Record, error) {
	if p.session == nil {
		return p.Engine.Store.Lookup(key)
	}
	return p.session.Use(ctx, key)
}

// noteDamage takes an absent or damaged artifact as work to do, and returns any other error.
func (s *Step) noteDamage(err error) error {
	damage, damaged := errors.AsType[*store.DamageError](err)
	if !damaged && !errors.Is(err, store.ErrAbsent) {
		return err
	}
	s.State, s.Record, s.damage, s.verified = ToRun, nil, damage, 0
	return nil
}

// verifyNeeded hashes the artifacts on all cores.
func (p *Plan) verifyNeeded(ctx context.Context, steps []*Step) (damaged bool, err error) {
	needed, budgets := p.needed(steps)
	faults := make([]error, len(needed))
	err = parallel.For(ctx, runtime.GOMAXPROCS(0), len(needed), func(_, i int) error {
		faults[i] = p.Engine.Store.Verify(ctx, needed[i].Record, budgets[needed[i]])
		return nil
	})
	for i := 0; i < len(needed) && err == nil; i++ {
		if step := needed[i]; faults[i] == nil {
			step.verified = budgets[step]
		} else {
			damaged, err = true, step.noteDamage(faults[i])
		}
	}
	return damaged, err
}

// needed lists the artifacts that are going to be read or exported, with the budget that each is yet to be verified with.
func (p *Plan) needed(steps []*Step) (needed []*Step, budgets map[*Step]int64) {
	budgets = map[*Step]int64{}
	var need func(step *Step, budget int64)
	need = func(step *Step, budget int64) {
		if !step.Done() || max(step.verified, budgets[step]) >= budget {
			return
		}
		if budgets[step] == 0 {
			needed = append(needed, step)
		}
		budgets[step] = budget
		for _, e := range step.edges {
			if e.setting.refer {
				need(e.from, budget)
			}
		}
	}
	for _, step := range steps {
		if !step.Done() {
			for _, e := range step.edges {
				need(e.from, inputBudget)
			}
		}
	}
	for _, n := range p.exported {
		for _, step := range n.steps {
			need(step, exportBudget)
		}
	}
	return needed, budgets
}
