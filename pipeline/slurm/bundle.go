package slurm

import (
	"cmp"
	"slices"

	"github.com/dcid/dcid/pipeline"
)

// bundleSize is the number of light steps after which a task takes no more,
// unless they depend on each other.
const bundleSize = 200

// A class is what the tasks of one array have in common. A step's inputs are in
// earlier phases, or else in its own task.
type class struct {
	phase     int
	heavy     bool
	resources pipeline.Resources
}

// A group is the tasks of one class. Each task is a list of steps.
type group struct {
	class
	tasks [][]*pipeline.Step
}

// bundle sorts steps, given after their inputs, into tasks: one for each heavy
// step, and few for the light ones. The groups come in the order of their phases.
func bundle(steps []*pipeline.Step, resourcesOf func(*pipeline.Step) pipeline.Resources) []group {
	classes := classify(steps, resourcesOf)
	members := map[class][]*pipeline.Step{}
	var groups []group
	for _, step := range steps {
		c := classes[step]
		if members[c] == nil {
			groups = append(groups, group{class: c})
		}
		members[c] = append(members[c], step)
	}
	for i := range groups {
		g := &groups[i]
		for _, linked := range components(members[g.class]) {
			if last := len(g.tasks) - 1; !g.heavy && last >= 0 && len(g.tasks[last])+len(linked) <= bundleSize {
				g.tasks[last] = append(g.tasks[last], linked...)
			} else {
				g.tasks = append(g.tasks, linked)
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.phase, b.phase) })
	return groups
}

func classify(steps []*pipeline.Step, resourcesOf func(*pipeline.Step) pipeline.Resources) map[*pipeline.Step]class {
	classes := make(map[*pipeline.Step]class, len(steps))
	for _, step := range steps {
		c := class{heavy: step.Kind.Heavy, resources: resourcesOf(step)}
		for _, input := range step.Inputs() {
			above, due := classes[input]
			if c.heavy || above.heavy || above.resources != c.resources {
				above.phase++
			}
			if due {
				c.phase = max(c.phase, above.phase)
			}
		}
		classes[step] = c
	}
	return classes
}

// components splits steps into the sets that edges among them join.
func components(steps []*pipeline.Step) [][]*pipeline.Step {
	parent := make(map[*pipeline.Step]*pipeline.Step, len(steps))
	root := func(step *pipeline.Step) *pipeline.Step {
		for parent[step] != step {
			parent[step] = parent[parent[step]]
			step = parent[step]
		}
		return step
	}
	for _, step := range steps {
		parent[step] = step
		for _, input := range step.Inputs() {
			if parent[input] != nil {
				parent[root(step)] = root(input)
			}
		}
	}
	var sets [][]*pipeline.Step
	index := map[*pipeline.Step]int{}
	for _, step := range steps {
		i, seen := index[root(step)]
		if !seen {
			i, index[root(step)], sets = len(sets), len(sets), append(sets, nil)
		}
		sets[i] = append(sets[i], step)
	}
	return sets
}
