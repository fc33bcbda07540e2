// Package pipelinetest runs manifests from Go tests.
package pipelinetest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/store"
)

// A Study is a temporary folder with a store that lasts from run to run.
type Study struct {
	// Dir is the folder that manifests' paths are relative to.
	Dir string
	// Cache is the store's folder.
	Cache string
	// Jobs, Memory, Backend and Observer are passed to each run.
	Jobs     int
	Memory   int64
	Backend  string
	Observer pipeline.Observer

	t     testing.TB
	kinds []pipeline.Kind
}

// New makes an empty study that knows the kinds.
func New(t testing.TB, kinds []pipeline.Kind) *Study {
	return &Study{Dir: t.TempDir(), Cache: t.TempDir(), t: t, kinds: kinds}
}

// Write puts a file into the study's folder and returns its path.
func (s *Study) Write(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		s.t.Fatal(err)
	}
	return path
}

// Plan plans a manifest, given as text, with "name=value" overrides.
func (s *Study) Plan(text string, sets ...string) (*pipeline.Plan, error) {
	m, err := manifest.Parse("study.yaml", []byte(text), s.Dir, sets)
	if err != nil {
		return nil, err
	}
	cache, err := store.Open(s.Cache)
	if err != nil {
		return nil, err
	}
	engine := &pipeline.Engine{Kinds: s.kinds, Store: cache, Jobs: s.Jobs, Memory: s.Memory, Backend: s.Backend, Observer: s.Observer}
	return engine.Plan(s.t.Context(), m)
}

// Run runs a manifest, given as text, with "name=value" overrides, and fails the
// test on any error.
func (s *Study) Run(text string, sets ...string) *Result {
	s.t.Helper()
	result, err := s.Try(text, sets...)
	if err != nil {
		s.t.Fatal(err)
	}
	return result
}

// Try is [Study.Run] for a manifest that may be wrong or fail. The result is nil
// if the manifest could not be planned.
func (s *Study) Try(text string, sets ...string) (*Result, error) {
	plan, err := s.Plan(text, sets...)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	faults := []error{plan.Run(s.t.Context(), plan.Steps)}
	result := &Result{Plan: plan, t: s.t}
	for _, step := range plan.Steps {
		if step.State == pipeline.Ran {
			result.Ran = append(result.Ran, step.Stage)
		}
		if step.Err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", step, step.Err))
		}
	}
	slices.Sort(result.Ran)
	return result, errors.Join(faults...)
}

// A Result is the outcome of one run.
type Result struct {
	// Ran names the stage of each step that was not cached, sorted.
	Ran  []string
	Plan *pipeline.Plan

	t testing.TB
}

// Output is what a stage gave over the whole sweep.
func (r *Result) Output(stage string) pipeline.Output {
	r.t.Helper()
	for _, output := range r.Plan.Outputs() {
		if output.Stage == stage {
			return output
		}
	}
	r.t.Fatalf("the manifest has no stage %q", stage)
	return pipeline.Output{}
}

// Artifact is a stage's result. In a sweep, "axis=value" words pick the cell.
func (r *Result) Artifact(stage string, where ...string) *pipeline.Artifact {
	r.t.Helper()
	var found []*pipeline.Artifact
	for _, cell := range r.Output(stage).Cells {
		agreeing := 0
		for _, v := range cell.Values {
			if slices.Contains(where, fmt.Sprintf("%s=%v", v.Axis, v.Value)) {
				agreeing++
			}
		}
		if agreeing == len(where) {
			found = append(found, cell.Artifact)
		}
	}
	if len(found) != 1 {
		r.t.Fatalf("%s has %d finished cells with %v, want 1", stage, len(found), where)
	}
	return found[0]
}

// Warnings lists what the steps of a stage told the user.
func (r *Result) Warnings(stage string) []string {
	var warnings []string
	for _, step := range r.Plan.Steps {
		if step.Stage == stage && step.Done() {
			warnings = append(warnings, step.Record.Warnings...)
		}
	}
	return warnings
}
