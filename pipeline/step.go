package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/store"
)

// A State is how far a step has come.
type State string

// The states of a step. A survey gives the first three, and a run the others.
const (
	// Waiting means that the step's key is not known until a step above has run.
	Waiting State = "waiting"
	ToRun   State = "to run"
	Cached  State = "cached"
	Ran     State = "ran"
	Failed  State = "failed"
	// Skipped means that a step above failed.
	Skipped State = "skipped"
)

// A Step is one piece of work: a stage with its settings and inputs filled in.
// Stages and cells of a sweep that ask for the same work share one step.
type Step struct {
	Kind *Kind
	// Stage and Values name the first cell that asked for the step.
	Stage  string
	Values []AxisValue
	// Recipe identifies the step before anything has run.
	Recipe store.Key
	// Resources is what the step asks of a cluster.
	Resources Resources

	State State
	// Key is set once the step's inputs exist, and Record once it is done.
	Key    store.Key
	Record *store.Record
	// Err says why the step failed.
	Err error

	plan         *Plan
	stage        Stage
	written      *manifest.Value
	settings     map[string]string
	sources      []sourceSet
	edges        []edge
	descriptions []any // see [Describe]
	// pooled marks a step of a stage with `over`, and those below it.
	pooled bool

	digest Digest
	// extended holds the results of [Step.withLineage] for the present Record.
	extended sync.Map
	damage   *store.DamageError
	// verified is the largest budget that the artifact has been verified with.
	verified int64
}

// An edge is one input of a step.
type edge struct {
	setting *Setting
	*Input
}

// covers reports whether a part of the finished input is in the key of the edge's step.
func (e edge) covers(name string) bool {
	return len(e.reads) == 0 || slices.Contains(e.reads, name) || e.input().Parts == nil
}

// reference is the step's first edge of that name, if it is tagged refer:"true".
func (s *Step) reference(name string) (edge, bool) {
	for _, e := range s.edges {
		if e.setting.refer && e.setting.Name == name {
			return e, true
		}
	}
	return edge{}, false
}

// String is the step's stage, with its axis values in a sweep: "net seed=1".
func (s *Step) String() string {
	var label strings.Builder
	label.WriteString(s.Stage)
	for _, v := range s.Values {
		fmt.Fprintf(&label, " %s=%v", v.Axis, v.Value)
	}
	return label.String()
}

// Inputs lists the steps that this one reads. One may stand twice.
func (s *Step) Inputs() []*Step {
	inputs := make([]*Step, len(s.edges))
	for i, e := range s.edges {
		inputs[i] = e.from
	}
	return inputs
}

// Done reports whether the step's artifact is in the store.
func (s *Step) Done() bool { return s.Record != nil }

// Artifact is the step's result, or nil if it is not done.
func (s *Step) Artifact() *Artifact {
	if !s.Done() {
		return nil
	}
	return &Artifact{step: s}
}

func (s *Step) finish(state State, record *store.Record) {
	s.State, s.Record, s.digest, s.damage = state, record, wholeDigest(record), nil
	s.extended.Clear()
}

func (s *Step) inputsDone() bool {
	for _, e := range s.edges {
		if !e.from.Done() {
			return false
		}
	}
	return true
}

// locate gives an error that blames a setting the place where it was written.
func (s *Step) locate(err error) error {
	blamed, ok := errors.AsType[*SettingError](err)
	if !ok {
		return err
	}
	place := s.written.Place
	if v := s.written.Get(blamed.Setting); v != nil {
		place = v.Place
	}
	return &manifest.Error{Place: place, Err: err}
}

// withAncestors lists the targets and all that they depend on, in the plan's order.
func (p *Plan) withAncestors(targets []*Step) []*Step {
	wanted := make(map[*Step]bool, len(targets))
	for _, step := range targets {
		wanted[step] = true
	}
	for _, step := range slices.Backward(p.Steps) {
		if wanted[step] {
			for _, e := range step.edges {
				wanted[e.from] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Steps), func(step *Step) bool { return !wanted[step] })
}
