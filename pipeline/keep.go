package pipeline

import (
	"maps"
	"slices"

	"github.com/dcid/dcid/pipeline/store"
)

// Protect adds to a collection's policy, after a survey, all that the plan may need.
func (p *Plan) Protect(policy *store.Policy) {
	undone := map[string][]*Step{} // by kind
	for _, step := range p.Steps {
		if policy.Keep = append(policy.Keep, step.Key); !step.Done() {
			undone[step.Kind.Name] = append(undone[step.Kind.Name], step)
		}
	}
	others := policy.Needs
	policy.KeepUnfinished = policy.KeepUnfinished || len(undone) > 0
	policy.Needs = func(r *store.Record) bool {
		return others != nil && others(r) || slices.ContainsFunc(undone[r.Kind], func(step *Step) bool { return step.mayNeed(r) })
	}
}

// mayNeed reports whether a step that is not done could reuse the items of an
// artifact of its kind or, once its inputs are there, turn out to be that one.
func (s *Step) mayNeed(r *store.Record) bool {
	sameSettings := maps.Equal(s.settings, r.Settings)
	if r.ItemBytes > 0 && (sameSettings || len(s.edges) == 0) {
		return true
	}
	if s.State != Waiting || !sameSettings || len(r.Inputs) != len(s.edges) {
		return false
	}
	for i, e := range s.edges {
		if e.from.Done() && e.input().Read != r.Inputs[i].Read {
			return false
		}
	}
	return true
}
