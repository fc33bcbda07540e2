// Package pipeline turns a manifest into a plan of steps and runs the steps
// that the store does not hold yet.
//
// # Writing a kind of stage
//
// A kind is a [Kind] value and a struct of settings with a Run method:
//
//	var countKind = pipeline.Kind{
//		Name: "count", Version: 1, Settings: &count{},
//		Help:  "Counts the lines of a text.",
//		Makes: []string{"text"}, Exports: []string{"lines.json"},
//	}
//
//	type count struct {
//		Text  pipeline.Input `yaml:"text" accepts:"text" reads:"text.txt" help:"the text"`
//		Blank bool           `yaml:"blank" default:"false" help:"count blank lines too"`
//	}
//
//	func (s *count) Run(ctx context.Context, job *pipeline.Job) error {
//		text, err := os.ReadFile(s.Text.Artifact().Path("text.txt"))
//		…
//		return job.WriteJSON("lines.json", lines)
//	}
//
// dcid's own kinds take their inputs as the [Typed] edges of the package
// stages/artifact, and cli has an example of a whole program.
//
// The struct may also be a [Checker], a [Sizer], an [Exporter] or a
// [SummaryAmender]. Each step has a struct of its own, so Check
// can leave things in unexported fields for Run.
//
// # Settings
//
// A setting is an exported field with a yaml tag. Its type is bool, string, an
// integer, float64, [Input], [Inputs], a [Typed] edge, [File], [Pattern], an
// [encoding.TextUnmarshaler] (which must also be [Canonical]), a struct of
// settings, or a pointer to, slice of or string-keyed map of those. One value
// stands for a slice of one. An embedded struct adds its settings. The tags:
//
//	yaml      the name in manifests
//	help      a phrase for the reference, starting in lower case
//	default   the value when none is given, in YAML
//	optional  "true": may be left out though it has no default, and is then zero or nil
//	min, max  inclusive bounds of a number, or of each number in a slice
//	above, below  exclusive bounds
//	enum      the allowed values, separated by commas; see also [Enumerated]
//	length    the length of a slice: "3", "2-3" or "1-"
//	key       "false": cannot change the result, and so is in no key
//
// and for edges, which are top-level settings:
//
//	accepts   the sorts it takes, separated by commas; see [Kind.Makes]
//	reads     the parts it reads, separated by commas; see [Input.Reads]
//	refer     "true": later steps may reach the input through [Artifact.Ref]
//
// # What a step may depend on
//
// A step's files must follow, byte for byte, from its settings, the content of
// its source files and the parts of its inputs that it says it reads: never
// from a path, a stage's name, the time or the number of threads. A step that
// reads any other part of an input fails, and stores nothing.
package pipeline

import "context"

// A Kind is a sort of job that a stage can run.
type Kind struct {
	// Name is what follows `run:` in a manifest.
	Name string
	// Version is in every key. Raise it whenever the same settings and inputs
	// come to give other files.
	Version int
	// Help says what the kind does. Its first sentence stands alone in lists.
	Help string
	// Settings is a pointer to an empty settings struct.
	Settings Stage
	// Makes lists the sorts that the artifact is, such as "table" and "images".
	// An edge takes an artifact that is any of the sorts it accepts.
	Makes []string
	// Exports lists the files that users get, as [path.Match] patterns: those of
	// the artifact, and those that the kind's [Exporter] writes.
	Exports []string
	// Headings are printed in place of some of the names that [Job.Summarize] was given. A name that
	// ends in "low" and has a heading is printed together with the next column, as an interval.
	Headings map[string]string
	// Heavy marks work of minutes or more, such as training. Heavy steps start
	// after the light ones that are ready, and on a cluster each is its own job.
	Heavy bool
}

// A Stage is a kind's settings, with the work that they describe.
type Stage interface {
	// Run writes the step's files under [Job.Path]. When ctx ends it saves a
	// checkpoint, if it keeps any, and soon returns ctx's error.
	Run(ctx context.Context, job *Job) error
}

// A Checker is a stage that takes part in planning. Check is called for every
// step, cached or not, before any step runs, so it reads headers at most. It
// may refuse settings (see [Errorf] and [Unknown]), look at what is
// [Described] of its inputs, [Describe] its own output, and call [Input.Reads]. The
// settings are hashed afterwards, so it may also put them in a normal form.
type Checker interface {
	Check(c *Check) error
}

// A Sizer is a stage that needs enough memory to matter. Memory is called when
// the inputs' artifacts exist, and estimates the step's peak in bytes. The step
// waits until it fits in the budget, or is the only one running.
type Sizer interface {
	Memory() int64
}

// An Exporter is a stage with files that exist only as exports, such as all
// images in one array. Export writes them into dir, an empty folder. It reads
// only the artifact and what that refers to.
type Exporter interface {
	Export(ctx context.Context, a *Artifact, dir string) error
}

// Canonical is a setting that can be spelt in several ways. Settings with the
// same canonical form are the same setting: `a + b` is `b + a`.
type Canonical interface {
	Canonical() string
}

// A Check is a step's view of planning.
type Check struct {
	step    *Step
	decoder *decoder
}

// Describe tells the checks of later steps something of this step's artifact,
// before that exists. A step has one description of each type.
func Describe[T any](c *Check, description T) {
	c.step.descriptions = append(c.step.descriptions, description)
}

// Described is the description of that type that the input's Check gave, or
// the zero value.
func Described[T any](in *Input) (description T) {
	if in.Given() {
		for _, d := range in.from.descriptions {
			if typed, ok := d.(T); ok {
				description = typed
			}
		}
	}
	return description
}

// AddFile makes the step depend on a source file that no setting names, such
// as the .img beside a .hdr. The order of calls is part of the key.
func (c *Check) AddFile(path string) (File, error) {
	files, err := c.AddFiles([]string{path})
	if err != nil {
		return File{}, err
	}
	return files[0], nil
}

// AddFiles is [Check.AddFile] for many files, which it hashes in parallel.
func (c *Check) AddFiles(paths []string) ([]File, error) { return c.decoder.addFiles(paths) }

// Enumerated is a setting of text whose allowed values are not known until the
// program runs, such as the names in a registry.
type Enumerated interface {
	Enum() []string
}
