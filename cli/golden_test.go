package cli

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/arrayfile"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/pipeline/store"
	"github.com/dcid/dcid/stages"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

const goldenFile = "testdata/golden.json"

var backend = flag.String("backend", "", "the backend that TestGolden trains on")

// How far numbers may move, as a share of their root mean square. Processors
// round differently, and training magnifies that.
const (
	tolerance        = 1e-5
	trainedTolerance = 2e-2
)

// A goldenStep is what a recipe gave. The recipe covers the versions of the
// step's kind and of all kinds above it.
type goldenStep struct {
	Recipe store.Key `json:"recipe"`
	// Sketches are by exported file, and by column in a table.
	Sketches map[string]sketch `json:"sketches"`
}

// A sketch stands for a list of words and numbers: a hash of the words, then the
// numbers' root mean square and two random projections. Unlike a hash of the
// numbers, it moves only as far as they do.
type sketch string

func sketchOf(words []string, numbers []float64) sketch {
	random := rand.New(rand.NewPCG(7, 8))
	var squares, first, second float64
	for _, x := range numbers {
		squares, first, second = squares+x*x, first+x*random.NormFloat64(), second+x*random.NormFloat64()
	}
	n := float64(max(len(numbers), 1))
	hash := store.NewHash().Add(words...).Add(strconv.Itoa(len(numbers))).Digest()
	return sketch(fmt.Sprintf("%.8s %.8g %.8g %.8g", hash, math.Sqrt(squares/n), first/math.Sqrt(n), second/math.Sqrt(n)))
}

func (s sketch) near(other sketch, tolerance float64) bool {
	var hashes [2]string
	var numbers [2][3]float64
	for i, text := range []sketch{s, other} {
		if _, err := fmt.Sscan(string(text), &hashes[i], &numbers[i][0], &numbers[i][1], &numbers[i][2]); err != nil {
			return false
		}
	}
	const floor = 1e-9 // for numbers that are nothing but rounding
	return hashes[0] == hashes[1] && slices.EqualFunc(numbers[0][:], numbers[1][:], func(a, b float64) bool {
		return math.Abs(a-b) <= tolerance*numbers[0][0]+floor
	})
}

var decimal = regexp.MustCompile(`-?\d+(\.\d+)?([eE][-+]?\d+)?`)

func sketchText(text string) sketch {
	var numbers []float64
	for _, written := range decimal.FindAllString(text, -1) {
		x, _ := strconv.ParseFloat(written, 64)
		numbers = append(numbers, x)
	}
	return sketchOf(decimal.Split(text, -1), numbers)
}

// unsteadyScores come from a long training on few rows, or count a few rows, so processors disagree on them.
var unsteadyScores = []string{"probe", "edits", "judge"}

// sketchFile adds an exported file's sketches. Of a format that it cannot read, only the name counts.
func sketchFile(t *testing.T, sketches map[string]sketch, file, content string) {
	switch name := path.Base(file); path.Ext(name) {
	case ".csv":
		rows, err := csv.NewReader(strings.NewReader(content)).ReadAll()
		must(t, err)
		for i, column := range rows[0] {
			if name == "dependence.csv" && slices.Contains(unsteadyScores, column) {
				continue
			}
			cells := make([]string, len(rows))
			for r, row := range rows[1:] {
				cells[r] = row[i]
			}
			sketches[name+" "+column] = sketchText(strings.Join(cells, "\n"))
		}
	case ".json":
		sketches[name] = sketchText(content)
	case ".onnx": // It is made from the stored weights, and so is in no store.
	case ".npy":
		f, err := arrayfile.Open(file)
		must(t, err)
		defer f.Close()
		a, err := arrayfile.Pick(f, "", func(*array.Array) bool { return true }, "numbers")
		must(t, err)
		numbers, err := array.Values[float64](t.Context(), a)
		must(t, err)
		sketches[name] = sketchOf([]string{fmt.Sprint(a.Shape)}, numbers)
	default:
		sketches[name] = sketchOf(nil, nil)
	}
}

// scoreGoldenModel runs the kind predict on a model that the study exported. The model's bytes
// differ between processors, so the recipe of the stage that made it stands in for them.
func scoreGoldenModel(t *testing.T, study *pipelinetest.Study, plan *pipeline.Plan) *pipeline.Step {
	result := study.Run(`stages:
  cohort: {run: load_nifti, images: "scans/{id}.nii", tables: people.csv}
  scored: {run: predict, model: out/common/model.dcid, data: cohort}`)
	must(t, export.Write(t.Context(), export.Request{Dir: filepath.Join(study.Dir, "scored"), Format: "csv", Outputs: []pipeline.Output{result.Output("scored")}}))
	step := result.Plan.Steps[1]
	maker := plan.Steps[slices.IndexFunc(plan.Steps, func(s *pipeline.Step) bool { return s.Stage == "common" })]
	step.Recipe = store.Key(store.NewHash().Add(maker.Recipe.String(), fmt.Sprint(step.Kind.Version)).Digest())
	return step
}

func runGoldenStudy(t *testing.T) (*pipeline.Plan, map[string]goldenStep) {
	study := pipelinetest.New(t, stages.Kinds)
	study.Backend = *backend
	f := folder(study.Dir)
	f.writeCohort(t, newCohort(200))
	text, err := os.ReadFile("testdata/golden.yaml")
	must(t, err)
	f.writeShapes(t)
	must(t, os.CopyFS(f.path("networks"), os.DirFS("../trainer/onnx/testdata/networks")))
	for _, s := range newCohort(4) {
		f.writePicture(t, s, true)
	}
	plan := study.Run(string(text)).Plan
	must(t, export.Write(t.Context(), export.Request{Dir: f.path("out"), Format: "csv", Outputs: plan.Outputs()}))
	plan.Steps = append(plan.Steps, scoreGoldenModel(t, study, plan))
	steps := map[string]goldenStep{}
	for _, step := range plan.Steps {
		steps[step.Stage] = goldenStep{step.Recipe, map[string]sketch{}}
		// A training's notes have the values that its defaults came to.
		for name, value := range step.Record.Origin.Notes {
			fromWeights := strings.HasPrefix(step.Stage, longTraining) && (name == "kept epochs" || name == "blend")
			if name != "backend" && name != "images/s" && !fromWeights {
				steps[step.Stage].Sketches["note "+name] = sketchText(value)
			}
		}
	}
	for _, out := range []string{"out", "scored"} {
		for name, content := range f.exports(t, out) {
			if stage, _, _ := strings.Cut(name, "/"); !strings.HasPrefix(stage, longTraining) {
				sketchFile(t, steps[stage].Sketches, f.path(out+"/"+name), content)
			}
		}
	}
	for _, step := range plan.Steps {
		if trains(step) {
			steps[step.Stage].Sketches["defaults at other sizes"] = sketchDefaults()
		}
	}
	return plan, steps
}

// longTraining starts the names of stages that take so many steps that processors
// disagree on the weights. Only the notes of their settings are compared.
const longTraining = "long_"

// sketchDefaults covers the training's defaults for more rows than a test can train on.
func sketchDefaults() sketch {
	var text strings.Builder
	for _, shape := range [][]int{{28, 28, 1}, {64, 64, 3}, {32, 32, 32, 1}, {96, 96, 96, 2}} {
		for _, rows := range []int{100, 1000, 35_000, 400_000} {
			for objective := trainer.Supervised; objective <= trainer.Generative; objective++ {
				options := trainer.Options{Objective: objective}
				training := options.Training(trainer.Data{Images: &images.Floats{Dims: shape}}, seq.UpTo(rows), nil)
				s := options.Spec(shape, 1)
				fmt.Fprintf(&text, "{%v %v %v %v %v %v %v} %v\n", s.Model, s.Version, s.Input, s.Width, s.Features, s.Outputs, s.Blend, training.Settings())
			}
		}
	}
	// As words of five digits, so that a change in a small number is not lost beside the large ones.
	rounded := decimal.ReplaceAllStringFunc(text.String(), func(written string) string {
		x, _ := strconv.ParseFloat(written, 64)
		return fmt.Sprintf("%.5g", x)
	})
	return sketchOf([]string{rounded}, nil)
}

func trains(step *pipeline.Step) bool {
	return slices.Contains(step.Kind.Exports, artifact.HistoryFile.Name)
}

func trained(step *pipeline.Step) bool {
	return trains(step) || step.Kind.Name == "predict" || slices.ContainsFunc(step.Inputs(), trained)
}

func changedSketches(before, now goldenStep, tolerance float64) (names []string) {
	for name, s := range before.Sketches {
		if !s.near(now.Sketches[name], tolerance) {
			names = append(names, fmt.Sprintf("%s: %s → %s", name, s, now.Sketches[name]))
		}
	}
	for name := range now.Sketches {
		if before.Sketches[name] == "" {
			names = append(names, name+" is new")
		}
	}
	slices.Sort(names)
	return names
}

// TestGolden fails when the same recipe comes to give other output, and -update
// does not help: stores would serve the old output under the new code.
func TestGolden(t *testing.T) {
	plan, steps := runGoldenStudy(t)
	golden := map[string]goldenStep{}
	if data, err := os.ReadFile(goldenFile); err == nil {
		must(t, json.Unmarshal(data, &golden))
	}
	for _, kind := range stages.Kinds {
		if !slices.ContainsFunc(plan.Steps, func(step *pipeline.Step) bool { return step.Kind.Name == kind.Name }) {
			t.Errorf("testdata/golden.yaml has no stage that runs %s", kind.Name)
		}
	}
	for _, name := range arch.Names() {
		if !slices.ContainsFunc(plan.Steps, func(step *pipeline.Step) bool { return step.Record.Settings["model"] == name }) {
			t.Errorf("testdata/golden.yaml has no stage that trains %s", name)
		}
	}
	for _, step := range plan.Steps {
		before, now, allowed := golden[step.Stage], steps[step.Stage], tolerance
		if trained(step) {
			allowed = trainedTolerance
		}
		if before.Recipe != now.Recipe {
			if !*update {
				t.Errorf("%s has a new recipe; run `just generate`", step)
			}
			continue
		}
		if changed := changedSketches(before, now, allowed); len(changed) > 0 {
			t.Errorf("%s gives other output; raise the Version of %s, or of the kind above it that changed:\n%s", step, step.Kind.Name, strings.Join(changed, "\n"))
		}
		steps[step.Stage] = before
	}
	if *update && !t.Failed() {
		data, err := json.MarshalIndent(steps, "", " ")
		must(t, err, os.WriteFile(goldenFile, append(data, '\n'), 0o666))
	}
}

func TestSketchesTellRoundingFromChange(t *testing.T) {
	base := sketchText("a 1.5, -2e3, 700")
	for text, want := range map[string]bool{
		"a 1.500001, -2000.001, 700": true, "a 1.5, -2001, 700": false, "a 1.5, 700, -2e3": false, "b 1.5, -2e3, 700": false, "a 1.5, -2e3, NaN": false,
	} {
		if base.near(sketchText(text), tolerance) != want {
			t.Errorf("%q: near is not %v", text, want)
		}
	}
}
