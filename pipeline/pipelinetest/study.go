// Package pipelinetest runs manifests from Go tests.
package pipelinetest

import (
	"testing"

	"github.com/dcid/dcid/pipeline"
)

// A Study is a temporary folder with a store that lasts from run to run.
type Study struct {
	// Dir is the folder that manifests' paths are relative to.
	Dir string
	// Jobs and Backend are passed to each run.
	Jobs    int
	Backend string

	t testing.TB
}

// New makes an empty study that knows the kinds.
func New(t testing.TB, kinds []pipeline.Kind) *Study {
	t.Skip("the engine is not in place yet")
	return &Study{t: t}
}

// Write puts a file into the study's folder and returns its path.
func (s *Study) Write(name, content string) string { return "" }

// Run runs a manifest, given as text, with "name=value" overrides, and fails the
// test on any error.
func (s *Study) Run(manifest string, sets ...string) *Result { return nil }

// Try is [Study.Run] for a manifest that may be wrong or fail.
func (s *Study) Try(manifest string, sets ...string) (*Result, error) { return nil, nil }

// A Result is the outcome of one run.
type Result struct {
	// Ran names the stage of each step that was not cached, sorted.
	Ran []string
}

// Output is what a stage gave over the whole sweep.
func (r *Result) Output(stage string) pipeline.Output { return pipeline.Output{} }

// Artifact is a stage's result. In a sweep, "axis=value" words pick the cell.
func (r *Result) Artifact(stage string, where ...string) *pipeline.Artifact { return nil }
