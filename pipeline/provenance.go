package pipeline

import (
	"runtime"
	"time"

	"github.com/dcid/dcid/pipeline/store"
)

// Provenance says how a run's results came about.
type Provenance struct {
	// Build, Go and System describe the program that ran the plan. Each step's
	// origin tells of the one that made it.
	Build  string `json:"build"`
	Go     string `json:"go"`
	System string `json:"system"`
	// Backend is the one that was asked for. A step's notes have the one it took.
	Backend  string           `json:"backend"`
	Command  []string         `json:"command,omitempty"`
	Finished time.Time        `json:"finished"`
	Steps    []StepProvenance `json:"steps"`
	Index
	// Sources has the digest of each source file, by its path.
	Sources map[string]Digest `json:"sources"`
}

// StepProvenance is one step's part of [Provenance].
type StepProvenance struct {
	Step     string            `json:"step"`
	Kind     string            `json:"kind"`
	Version  int               `json:"version"`
	State    State             `json:"state"`
	Settings map[string]string `json:"settings"`
	Key      store.Key         `json:"key,omitzero"`
	Digest   Digest            `json:"digest,omitzero"`
	Inputs   []store.Input     `json:"inputs,omitempty"`
	Origin   store.Origin      `json:"origin,omitzero"`
	Warnings []string          `json:"warnings,omitempty"`
	Error    string            `json:"error,omitempty"`
}

// Provenance describes the plan as it stands.
func (p *Plan) Provenance() Provenance {
	provenance := Provenance{
		Build: Build(), Go: runtime.Version(), System: runtime.GOOS + "/" + runtime.GOARCH,
		Backend: p.Engine.Backend, Index: p.Index(), Finished: time.Now(), Sources: map[string]Digest{},
	}
	for _, s := range p.Steps {
		step := StepProvenance{Step: s.String(), Kind: s.Kind.Name, Version: s.Kind.Version, State: s.State, Settings: s.settings}
		if s.Done() {
			step.Key, step.Digest, step.Inputs = s.Key, s.digest, s.Record.Inputs
			step.Origin, step.Warnings = s.Record.Origin, s.Record.Warnings
		}
		if s.Err != nil {
			step.Error = s.Err.Error()
		}
		provenance.Steps = append(provenance.Steps, step)
	}
	for _, files := range p.finder.groups {
		for _, f := range files {
			provenance.Sources[f.path] = f.Digest
		}
	}
	return provenance
}
