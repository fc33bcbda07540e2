package cli

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/dcid/dcid/io/table"
)

// crossFitted has traits with all that a model must keep of them: z, a condition, classes, and covariates of both sorts.
const crossFitted = `
matrix: {fold: [1, 2, 3]}
stages:
  cohort: {run: load_nifti, images: "scans/{id}.nii", tables: people.csv}
  data:   {run: downsample, data: cohort, shape: [6, 6, 6], normalize: none}
  split:  {run: split, data: data, folds: 3, fold: $fold, validation: 0}
  y1:     {run: target, data: data, split: split, value: z(z) + z(p1) + 0.02 * age, adjust: [age, class(age % 2)], where: z(p1) < 1.5}
  y2:     {run: target, data: data, split: split, value: 'y2 > 200 ? "high" : y2 > 120 ? "mid" : "low"', adjust: age}
  net1:   {run: train, data: data, split: split, target: y1, model: linear}
  net2:   {run: train, data: data, split: split, target: y2, model: linear}
  b1:     {run: extract, network: net1, data: data}
  b2:     {run: extract, network: net2, data: data}
  pairs:  {run: cca, a: b1, b: b2, split: split}
  z:      {run: shared, cca: pairs, y1: y1, y2: y2}
  psi:    {run: surrogate, shared: z, over: fold, tolerance: 1}
export: [z, psi]
`

// wantSameTable compares the columns that the first file has.
func (f folder) wantSameTable(t *testing.T, wanted, got string) {
	t.Helper()
	want, errWant := table.ReadParquet(f.path(wanted))
	all, errGot := table.ReadParquet(f.path(got))
	must(t, errWant, errGot)
	for _, w := range want.Columns() {
		g, err := all.Column(w.Name())
		if must(t, err); g.Len() != w.Len() {
			t.Fatalf("%s has %d rows, and %s %d", got, g.Len(), wanted, w.Len())
		}
		for row := range w.Len() {
			x, isNumber := w.Float(row)
			y, _ := g.Float(row)
			if g.String(row) != w.String(row) && !(isNumber && math.Abs(x-y) <= 1e-4*max(1, math.Abs(x))) {
				t.Fatalf("%s of row %d is %s in %s, and %s in %s", w.Name(), row, g.String(row), got, w.String(row), wanted)
			}
		}
	}
}

func TestAPooledModelScoresItsOwnCohortAsTheStudyDid(t *testing.T) {
	f, cohort := folder(t.TempDir()), newCohort(300)
	f.writeCohort(t, cohort[:180])
	f.write(t, "study.yaml", crossFitted)
	study := f.run(t)
	if study.Results["psi"][0]["verdict"] != "found" {
		t.Fatal(study.Results["psi"])
	}
	score := func(status int, model string, scans []subject, more ...string) *process {
		args := append([]string{"predict", "results/study/" + model + "/model.dcid", "--table", "people.csv", "--json"}, more...)
		for _, s := range scans {
			args = append(args, "scans/"+s.id+".nii")
		}
		return f.start(t, args...).exits(t, status)
	}
	score(0, "psi", cohort[:180], "--out", "own.parquet")
	for _, name := range []string{"verdict", "correlations", "variance", "surrogate"} {
		f.wantSameTable(t, "results/study/psi/"+name+".parquet", "own/psi/"+name+".parquet")
	}
	f.wantSameTable(t, "own/psi/predictions.parquet", "own.parquet")

	// One fold's model has learned from the other folds.
	p := score(0, "z/fold=2", cohort[:180])
	got, want := p.outcome(t).Results["psi"][0], study.Results["z"][1]
	if math.Abs(got["imaged"].(float64)-want["imaged"].(float64)) > 1e-4 || !strings.Contains(p.stderr.String(), "left out 120 with an image or a subject that a model has learned from") {
		t.Errorf("got %v, want %v; it said %s", got, want, &p.stderr)
	}

	f.writeCohort(t, cohort[180:])
	result := score(0, "psi", cohort[180:]).outcome(t)
	page, err := os.ReadFile(f.path(result.Report))
	must(t, err)
	if psi := result.Results["psi"][0]; psi["verdict"] != "found" || psi["r2_1"].(float64) < 0.9 || !strings.Contains(string(page), "from an earlier study (3 fits, averaged)") {
		t.Errorf("a second cohort gives %v", psi)
	}
	predicted, err := table.ReadParquet(f.path("results/predict/psi/predictions.parquet"))
	must(t, err)
	if ids := predicted.IDs(); ids[0] != "s180" || len(ids) != 120 || !predicted.Has("probability2_mid") {
		t.Errorf("the predictions have %d rows of %q", len(ids), predicted.Names())
	}

	people, err := os.ReadFile(f.path("people.csv"))
	must(t, err)
	f.write(t, "people.csv", strings.Replace(string(people), ",age", ",years", 1))
	if said := fmt.Sprint(&score(statusWrongCall, "psi", cohort[180:]).stderr); !strings.Contains(said, `"age"`) {
		t.Errorf("a table without a covariate gives %s", said)
	}
}

func TestTheStepsThatInitOffersRun(t *testing.T) {
	f := folder(t.TempDir())
	f.writeCohort(t, newCohort(90))
	text := f.start(t, "init", "--scans", "scans", "--table", "people.csv", "--trait", "y1", "--trait", "y2", "--out", "-").exits(t, 0).stdout.String()
	f.write(t, "study.yaml", regexp.MustCompile(`(?m)^  # (\w+: \{run:)`).ReplaceAllString(text, "  $1"))
	result := f.run(t, "--set", "net1.model=linear", "--set", "net2.model=linear", "--set", "scans.shape=[6, 6, 6]",
		"--set", "scans.normalize=none", "--set", "psi.tolerance=1", "--only", "screen,goes_with,gwas,maps")
	page, err := os.ReadFile(f.path(result.Report))
	must(t, err)
	for _, phrase := range []string{"We analysed 90 scans.", "5 folds, each of which", "We screened y1 against 5 measures", "ψ1 was associated with", "<td>age</td>"} {
		if !strings.Contains(string(page), phrase) {
			t.Errorf("the report does not say %q", phrase)
		}
	}
	command := regexp.MustCompile(`<pre>dcid (run .*)</pre>`).FindStringSubmatch(string(page))
	if command == nil {
		t.Fatal("the report has no command for the screen's hits")
	}
	words := append(strings.Fields(command[1]), "--json", "--set", "screen_net1.model=linear", "--set", "screen_net2.model=linear")
	hits := f.start(t, words...).exits(t, 0).outcome(t).Results["screen_psi"]
	if len(hits) != 3 || hits[0]["screen_hit"] != result.Results["screen"][0]["column"] {
		t.Errorf("the screen found %v, and its command gave %v", result.Results["screen"], hits)
	}
}
