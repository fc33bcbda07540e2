package pipeline

import (
	"context"
	"slices"
)

// RunShard runs block i of n, counted from 1, of the sweep's combinations. Steps
// that pool the sweep with `over` belong to no block: the shard that finds all
// blocks done runs them, and reports that the study is complete.
func (p *Plan) RunShard(ctx context.Context, i, n int) (complete bool, err error) {
	if err := p.Run(ctx, p.shard(i, n)); err != nil {
		return false, err
	}
	if err := p.Survey(ctx, p.Steps); err != nil {
		return false, err
	}
	if slices.ContainsFunc(p.Steps, func(step *Step) bool { return !step.Done() && !step.pooled }) {
		return false, nil
	}
	return true, p.Run(ctx, p.Steps)
}

func (p *Plan) shard(i, n int) []*Step {
	sweep := p.graph.sweep
	total := len(sweep.Combinations)
	edge := func(i int) int { return (total*i + n - 1) / n }
	var steps []*Step
	for _, c := range sweep.Combinations[edge(i-1):edge(i)] {
		for _, node := range p.nodes {
			if step := node.steps[sweep.Project(c, node.axes)]; !step.pooled {
				steps = append(steps, step)
			}
		}
	}
	return steps
}
