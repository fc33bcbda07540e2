// Package manifest reads a study's YAML: its parameters, its sweep and its
// stages. It knows nothing of what the stages do. docs/manifests.md describes the language.
package manifest

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dcid/dcid/pipeline/suggest"
)

// A Manifest is a study with its overrides applied and its parameters written
// out. Only references to axes are left in it.
type Manifest struct {
	// Name is the file's name without its extension.
	Name string
	// Folder is what the manifest's relative paths start from.
	Folder string
	Params []Field
	Axes   []Axis
	// Where is the expression that drops combinations of the axes, or nil.
	Where *Value
	// Resources is what every stage asks of a cluster, or nil.
	Resources *Value
	Stages    []Stage
	// Export names the stages to export, or is nil for the default.
	Export *Value
	// Warnings tell of what is allowed, and is probably a mistake.
	Warnings []string
}

// An Axis is a name that takes each of its values in turn.
type Axis struct {
	Name   string
	Place  Place
	Values []*Value
}

// A Stage is an entry under `stages`.
type Stage struct {
	Name  string
	Place Place
	// Run names the kind.
	Run *Value
	// Over names the axes that the stage pools.
	Over []*Value
	// Resources is what the stage asks of a cluster, or nil.
	Resources *Value
	// Settings is the mapping of all its other fields.
	Settings *Value
}

var sections = []string{"params", "matrix", "where", "stages", "export", "resources", "folder"}

// stageName keeps a name fit for a folder on every system.
// The length is checked apart: in the pattern it would take milliseconds of every start.
var stageName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]*$`)

// Load reads a manifest from a file; see [Parse].
func Load(path string, overrides []string) (*Manifest, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, &Error{Err: err}
	}
	defer f.Close()
	return Read(path, f, filepath.Dir(path), overrides)
}

// Read is [Parse] for a stream.
func Read(name string, r io.Reader, folder string, overrides []string) (*Manifest, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, &Error{Err: err}
	}
	return Parse(name, data, folder, overrides)
}

// Parse reads a manifest whose relative paths start from folder. Each override
// is "name=value" for a parameter or an axis, or "stage.setting=value", and a
// path in it starts from the working folder.
func Parse(name string, data []byte, folder string, overrides []string) (*Manifest, error) {
	root, err := parseFile(name, data, folder)
	if err != nil {
		return nil, err
	}
	for _, override := range overrides {
		if root, err = apply(root, override); err != nil {
			return nil, err
		}
	}
	m := &Manifest{Name: strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), Folder: root.Folder}
	return m, m.fill(root)
}

func parseFile(name string, data []byte, folder string) (*Value, error) {
	file := Place{source: &source{name: name}}
	if len(data) > MaxBytes {
		return nil, file.Errorf("a manifest may have at most %d bytes", MaxBytes)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, file.Errorf("%w", err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(data))
	file.source.text = text
	if folder, err = filepath.Abs(folder); err != nil {
		return nil, err
	}
	root, err := (&reader{source: file.source, folder: folder}).parse(text)
	if err != nil {
		return nil, err
	}
	if err := checkSections(root); err != nil {
		return nil, err
	}
	switch other := section(root, "folder"); other.Shape {
	case Null:
		return root, nil
	case Scalar:
		return (&reader{source: file.source, folder: other.Absolute()}).parse(text)
	default:
		return nil, other.Place.Errorf("folder must be one path, and is %s", other.Describe())
	}
}

func checkSections(root *Value) error {
	if root.Shape != Mapping {
		return root.Place.Errorf("a manifest is a YAML mapping with a `stages` section; `dcid init` writes one")
	}
	for _, f := range root.Fields {
		if !slices.Contains(sections, f.Name) {
			return f.Place.Errorf("%w", suggest.Unknown("section", f.Name, sections))
		}
		mapping := f.Name == "params" || f.Name == "matrix" || f.Name == "stages"
		if mapping && f.Value.Shape != Mapping && f.Value.Shape != Null {
			return f.Place.Errorf("%s must be a mapping of `name: …` lines, and is %s", f.Name, f.Value.Describe())
		}
	}
	if len(section(root, "stages").Fields) == 0 {
		return root.Place.Errorf("the manifest has no stages; `dcid init` writes an example")
	}
	return nil
}

// section is a top-level value, or null.
func section(root *Value, name string) *Value {
	if v := root.Get(name); v != nil {
		return v
	}
	return &Value{}
}

func (m *Manifest) fill(root *Value) error {
	params, err := newParams(section(root, "params"), section(root, "matrix"))
	if err != nil {
		return err
	}
	if m.Params, err = params.all(); err != nil {
		return err
	}
	for _, f := range section(root, "matrix").Fields {
		axis, err := params.axis(f)
		if err != nil {
			return err
		}
		m.Axes = append(m.Axes, axis)
	}
	if where := section(root, "where"); where.Shape != Null {
		m.Where = where
	}
	var errs [2]error
	m.Resources, errs[0] = params.constant(section(root, "resources"))
	m.Export, errs[1] = params.constant(section(root, "export"))
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if err := m.fillStages(section(root, "stages"), params); err != nil {
		return err
	}
	m.Warnings = params.warnings(m)
	return nil
}

func (m *Manifest) fillStages(stages *Value, params *params) error {
	folded := map[string]string{}
	for _, f := range stages.Fields {
		if !stageName.MatchString(f.Name) || utf8.RuneCountInString(f.Name) > 64 {
			return f.Place.Errorf("the stage name %q may have only letters, digits, _ and -, and at most 64", f.Name)
		}
		if other, taken := folded[strings.ToLower(f.Name)]; taken {
			return f.Place.Errorf("the stages %q and %q would share a folder where case is ignored; rename one", other, f.Name)
		}
		folded[strings.ToLower(f.Name)] = f.Name
		stage, err := params.stage(f)
		if err != nil {
			return err
		}
		m.Stages = append(m.Stages, stage)
	}
	return nil
}
