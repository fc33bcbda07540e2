package cli

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/dcid/dcid/manifests"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/pipeline/reference"
	"github.com/dcid/dcid/stages"
)

//go:generate go test . -run=^(TestReferenceIsCurrent|TestGolden)$ -update

var update = flag.Bool("update", false, "write the reference, the schema and the golden outputs of new recipes")

const schemaFile = "../docs/manifest.schema.json"

func TestReferenceIsCurrent(t *testing.T) {
	var page bytes.Buffer
	reference.Markdown(&page, stages.Kinds)
	schema, err := reference.Schema(stages.Kinds)
	must(t, err)
	for path, want := range map[string][]byte{"../docs/stages.md": page.Bytes(), schemaFile: schema} {
		if *update {
			must(t, os.WriteFile(path, want, 0o666))
		} else if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run `just generate`", path)
		}
	}
}

func TestEverySettingHasHelp(t *testing.T) {
	for _, kind := range stages.Kinds {
		for _, setting := range kind.Describe() {
			if setting.Help == "" {
				t.Errorf("%s.%s has no help", kind.Name, setting.Name)
			}
		}
	}
}

// newValidator checks manifests against the schema.
func newValidator(t *testing.T) func(text string) error {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	must(t, err)
	return func(text string) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		must(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		must(t, err)
		return schema.Validate(value)
	}
}

func TestSchema(t *testing.T) {
	validate := newValidator(t)
	for _, name := range embeddedManifests() {
		text, err := fs.ReadFile(manifests.FS, name+".yaml")
		must(t, err)
		if err := validate(string(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	must(t, validate(editedStudy))
	for _, stage := range []string{
		"{run: splt}", "{run: split}", "{run: split, data: a, tset: 0.1}", "{run: split, data: a, test: 2}", "{run: split, data: a, seed: one}",
		"{run: downsample, data: a, normalize: loud}", "{run: downsample, data: a, shape: [1, 2, 3, 4]}", "{run: split, data: a, resources: {cpus: 0}}",
	} {
		if validate("stages: {s: "+stage+"}") == nil {
			t.Errorf("the schema takes %s", stage)
		}
	}
}

func TestTheManualsExamplePlans(t *testing.T) {
	plan, err := pipelinetest.New(t, stages.Kinds).Plan(readPage(t, "docs/manifests.md").manifests()[0])
	if must(t, err); len(plan.Steps) != 1+2+4+4 {
		t.Errorf("it has %d steps, unlike what the page says", len(plan.Steps))
	}
}
