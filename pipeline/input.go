package pipeline

import (
	"slices"

	"github.com/dcid/dcid/pipeline/manifest"
)

// An Input is a setting that names another stage: an edge of the graph.
type Input struct {
	// Label is the input's key where [Inputs] was written as a mapping.
	Label string
	// Over holds the values of the stage's `over` axes that this member of
	// [Inputs] belongs to.
	Over []AxisValue

	written  *manifest.Value
	from     *Step
	reads    []string
	artifact *Artifact
}

// Inputs is a setting that names one stage, a list of stages, or a mapping from
// labels to stages. In a stage with `over`, it holds each of them for every
// combination of those axes, in the matrix's order, so that two such settings
// line up. Labels and axis values are in the key.
type Inputs []*Input

// An AxisValue is the value that an axis of the matrix takes.
type AxisValue struct {
	Axis string
	// Value is a bool, an int64, a float64 or a string. A list or a mapping is
	// given as a string of YAML.
	Value any
}

// Given reports whether an optional input was set.
func (in *Input) Given() bool { return in != nil && in.from != nil }

// Is reports whether the input is of the sort; see [Kind.Makes].
func (in *Input) Is(sort string) bool {
	return in.Given() && slices.Contains(in.from.Kind.Makes, sort)
}

// Reads adds, from Check, to the parts that the reads tag names. The
// step runs again only when one of those parts changes. An edge that names no
// part, or one that the artifact lacks, depends on the whole artifact.
//
// Each file of an artifact is a part under its own name, [Job.SetPart] adds
// others, and "ref/NAME" is what the artifact refers to through its edge NAME.
func (in *Input) Reads(parts ...string) { in.reads = append(in.reads, parts...) }

// Artifact is the input's result, from Memory and Run on. It is nil when an
// optional input was not set.
func (in *Input) Artifact() *Artifact {
	if !in.Given() {
		return nil
	}
	return in.artifact
}

// Ref is the input behind an edge of this input's step that is tagged
// refer:"true". It is not [Input.Given] if there is none. Check may call it too.
func (in *Input) Ref(edge string) *Input {
	if !in.Given() {
		return nil
	}
	e, ok := in.from.reference(edge)
	if !ok {
		return nil
	}
	ref := &Input{from: e.from}
	if in.artifact != nil {
		ref.artifact = in.artifact.Ref(edge)
	}
	return ref
}

// Everything is the part, for [Input.Reads], that stands for the whole artifact.
const Everything = "(everything)"

// Refs is [Input.Ref] for an edge of several inputs.
func (in *Input) Refs(edge string) (refs []*Input) {
	for _, e := range in.from.edges {
		if !e.setting.refer || e.setting.Name != edge {
			continue
		}
		ref := &Input{from: e.from}
		if in.artifact != nil {
			ref.artifact = in.artifact.follow(e)
		}
		refs = append(refs, ref)
	}
	return refs
}
