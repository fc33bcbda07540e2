package stages_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/manifests"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

const gridStudy = importedStudy + `
  cuts:  {run: shared_thresholds, cca: pairs, thresholds: [1, 0.98, 0.5]}
  grid:  {run: icm, shared: cuts, data: rows, z: [z], private: [z1, z2]}
  sum:   {run: shared_sum, y1: y1, y2: y2}
  floor: {run: icm, shared: sum, data: rows, z: [z(y1) + z(y2)], private: [z1, z2]}
`

func TestAGridScoresAsItsPointsDoAlone(t *testing.T) {
	study := newImported(t)
	for row, threshold := range []string{"0.5", "0.98", "1"} {
		result := study.Run(gridStudy, "threshold="+threshold)
		grid := readResult(t, result.Artifact("grid").Path("scores.parquet"))
		alone := readResult(t, result.Artifact("score").Path("scores.parquet"))
		for _, name := range alone.Names() {
			if got, want := grid.numbers(name)[row], alone.numbers(name)[0]; !(math.Abs(got-want) < 1e-9) {
				t.Errorf("%s at %s: the grid has %v, want %v", name, grid.column("setting").String(row), got, want)
			}
		}
	}
}

func TestTheFloorIsTheSumOfTheStandardisedTraits(t *testing.T) {
	result := newImported(t).Run(gridStudy)
	readResult(t, result.Artifact("floor").Path("scores.parquet")).wantWithin("informativeness", 1-1e-9, 1+1e-9)
}

func TestAGridExportsEachEstimate(t *testing.T) {
	result, dir := newImported(t).Run(gridStudy, "threshold=0.98"), t.TempDir()
	if err := result.Artifact("cuts").Export(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	all, want := readResult(t, filepath.Join(dir, "shared.parquet")), readResult(t, result.Artifact("z").Path("shared.parquet")).numbers("z1")
	first := slices.Index(all.column("setting").Strings(), "threshold=0.98")
	if first < 0 || !slices.EqualFunc(all.numbers("z1")[first:], want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("the export has %d rows, and those from %d on are not the %d of the shared stage", all.Len(), first, len(want))
	}
}

// In the scenario truth=z a high threshold is best, and in the other a low one.
var summaryStudy = "matrix: {truth: [z, nuisance], t: [0.5, 0.98], again: [1, 2], unused: [1, 2]}" + strings.ReplaceAll(importedStudy, "$threshold", "$t") + `
  known: {run: load_features, path: a.csv}
  cuts:  {run: shared_thresholds, cca: pairs, thresholds: [0.5, 0.98]}
  axis:  {run: icm, shared: z, <<: &truth {data: known, z: "('$truth' == 'z') * f2 + ('$truth' != 'z') * f3", private: f1 - f2}}
  grid:  {run: icm, shared: cuts, <<: *truth}
  table: {run: summary, scores: {axis: axis, grid: grid}, over: [truth, t, again, unused], scenario: truth, repeats: again, tune: truth == "z"}
`

func TestASummaryTunesOnOneHalfAndReportsTheOther(t *testing.T) {
	study := newImported(t)
	for _, c := range []struct {
		set, axis, grid string
		runs            float64
		icm             [2]float64
	}{
		{"table.swap=false", "t=0.98", "threshold=0.98", 2, [2]float64{0, 0.02}},
		{`table.tune=truth != "z"`, "t=0.5", "threshold=0.5", 2, [2]float64{0.4, 0.55}},
		{"table.swap=true", "t=0.98; t=0.5", "threshold=0.98; threshold=0.5", 4, [2]float64{0.2, 0.3}},
	} {
		got := readResult(t, study.Run(summaryStudy, c.set).Artifact("table").Path("summary.parquet"))
		if settings := got.column("setting").Strings(); !slices.Equal(settings, []string{c.axis, c.grid}) {
			t.Errorf("%s: chose %q", c.set, settings)
		}
		if runs, icm := got.numbers("runs"), got.numbers("icm"); runs[0] != c.runs || runs[1] != c.runs || math.Abs(icm[0]-icm[1]) > 1e-9 {
			t.Errorf("%s: the same estimates score %v in %v runs", c.set, icm, runs)
		}
		got.wantWithin("icm", c.icm[0], c.icm[1])
	}
	along := study.Run(summaryStudy, "table.along=t").Artifact("table")
	if got := readResult(t, along.Path("summary.parquet")).numbers("t"); !slices.Equal(got, []float64{0.5, 0.5, 0.98, 0.98}) {
		t.Errorf("along t, the rows are at %v", got)
	}
}

func TestASummaryRefusesAxesThatCannotWork(t *testing.T) {
	study := newImported(t)
	for set, want := range map[string]string{
		"table.scenario=truht":       `"truth"`,
		"table.along=again":          "two roles",
		"table.scores=grid":          "must name each method",
		"truth=z":                    "there is one scenario",
		`table.tune=truth != "none"`: "true of 2 of the 2 scenarios",
	} {
		if _, err := study.Plan(summaryStudy, set); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", set, err, want)
		}
	}
}

func readManifest(t *testing.T, name string) string {
	t.Helper()
	text, err := manifests.FS.ReadFile(name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestThePapersStudiesShareTheirTrainings(t *testing.T) {
	for _, c := range []struct {
		name, size    string
		single, joint int
	}{
		{"table1", "full", 15 * 3, 60 * 3}, {"table1", "reduced", 15, 12},
		{"tau", "full", 2 * 17 * 30 * 3, 17 * 15 * 3}, {"tau", "reduced", 2 * 5 * 6, 5 * 3},
	} {
		// One point of the adversarial grid keeps the plans small.
		plan, err := pipelinetest.New(t, stages.Kinds).Plan(readManifest(t, c.name), "size="+c.size, "gamma=1", "lambda=1", "discriminator_rate=0.001")
		if err != nil {
			t.Fatal(err)
		}
		steps := map[string]int{}
		for _, step := range plan.Steps {
			steps[step.Kind.Name]++
		}
		if plan.Close(); steps["train"] != c.single || steps["train_multitask"] != c.joint {
			t.Errorf("%s at %s size has %v", c.name, c.size, steps)
		}
	}
}

func TestThePapersStudiesRun(t *testing.T) {
	// The floor's ICM is R⁴(1 − leak), which follows from the traits' definitions.
	for name, c := range map[string]struct {
		sets  []string
		floor float64
	}{
		"table1": {[]string{"only=[scale floor_hue shape, scale floor_hue wall_hue]"}, 10.0 / 27},
		"tau":    {[]string{"only=[floor_hue scale, scale shape]", "tau=10"}, 0.885},
		"kappa":  {[]string{"only=[scale floor_hue shape, scale floor_hue wall_hue]", "kappa=0.28"}, 0.166},
	} {
		t.Run(name, func(t *testing.T) {
			// Narrow networks on few rows: only the floor's score means anything.
			text := strings.NewReplacer("features: 16", "features: 16\n      width: 0.125", "&own {", "&own {width: 0.125, epochs: 1, features: 8, ",
				"held: 0.1\n", "held: 0.4\n").Replace(readManifest(t, name))
			study, sets := pipelinetest.New(t, stages.Kinds), slices.Concat(c.sets, []string{"size=reduced", "count=2000"})
			got := readResult(t, study.Run(text, sets...).Artifact("summary").Path("summary.parquet"))
			if methods := fmt.Sprint(got.column("method").Strings()); methods != "[default DCID MTL MTFL Adv. MTL Y1 + Y2]" {
				t.Fatalf("the summary has %s", methods)
			}
			if floor := got.numbers("icm")[5]; math.Abs(floor-c.floor) > 0.05 {
				t.Errorf("the floor is %v, want %v", floor, c.floor)
			}
			for _, stage := range study.Run(text, append(sets, "thresholds=[0.3, 0.6]")...).Ran {
				if !slices.Contains([]string{"paper", "mtl", "mtfl", "adversarial", "summary"}, strings.TrimPrefix(stage, "score_")) {
					t.Errorf("other thresholds ran %s", stage)
				}
			}
		})
	}
}

func TestTheBaselinesRefuseWhatTheyCannotFit(t *testing.T) {
	const study = `
stages:
  scenes: {run: render_shapes, count: 100}
  split:  {run: split, data: scenes}
  y1:     {run: target, data: scenes, split: split, value: scale}
  y2:     {run: target, data: scenes, split: split, value: shape}
  rivals: {run: train_adversarial, data: scenes, split: split, y1: y1, y2: y2, width: 0.125, epochs: 1}
  z:      {run: shared_multitask, model: rivals}`
	for set, want := range map[string]string{
		"rivals.features=5": "even number", "split.validation=0": "0 validation", "y2.value=class(shape)": "has classes",
		"z.gammas=1": "method: mtfl", "z.thresholds=[0.5, 0.500001]": "remove one",
	} {
		if _, err := pipelinetest.New(t, stages.Kinds).Try(study, set); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", set, err, want)
		}
	}
}
