package pipeline_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/toy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/pipeline/store"
)

func newStudy(t *testing.T) *pipelinetest.Study {
	study := pipelinetest.New(t, toy.Kinds)
	study.Write("people.txt", "age=40 weight=70")
	study.Write("scans/a.txt", "first")
	study.Write("scans/b.txt", "second")
	return study
}

func mustPlan(t *testing.T, study *pipelinetest.Study, text string, sets ...string) *pipeline.Plan {
	t.Helper()
	plan, err := study.Plan(text, sets...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func wantRan(t *testing.T, result *pipelinetest.Result, stages ...string) {
	t.Helper()
	if !slices.Equal(result.Ran, stages) {
		t.Errorf("ran %v, want %v", result.Ran, stages)
	}
}

func wantText(t *testing.T, a *pipeline.Artifact, want string) {
	t.Helper()
	if got := toy.Text(a); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMistakesAreLocated(t *testing.T) {
	for _, c := range []struct{ stages, want string }{
		{`a: {run: txet}`, `study.yaml:2:12: no kind of stage "txet"; did you mean "text"?`},
		{`a: {run: text, valeu: x}`, `study.yaml:2:18: text: no setting "valeu"; did you mean "value"?`},
		{`a: {run: text}`, `study.yaml:2:3: text needs value`},
		{`a: {value: x}`, "study.yaml:2:3: the stage \"a\" needs `run: KIND`"},
		{`a: {run: text, value: x, times: 0}`, `study.yaml:2:35: times must be at least 1 and at most 1000000, and is 0`},
		{`a: {run: text, value: x, times: 1.5}`, `times must be a whole number, and is "1.5"`},
		{`a: {run: text, value: x, times: 64,000}`, `a stray 000; write numbers as`},
		{`a: {run: text, value: max(x, y)}`, `put a list in [brackets] and other commas in quotes`},
		{"a: {run: text, value: x}\nexport: a, b", `write a list as [a, b]`},
		{`a: {run: text, value: [x, y]}`, `value must be a single value, and is a list`},
		{`a: {run: text, value: x, case: uper}`, `case: no value "uper"; did you mean "upper"?`},
		{`a: {run: text, value: $nope}`, `study.yaml:2:25: no parameter or axis "nope"`},
		{`a: {run: sheet, path: peeple.txt}`, `did you mean "people.txt" for "peeple.txt"?`},
		{`a: {run: sheet, path: scans}`, `is a folder, not a file`},
		{`a: {run: shout, files: "scan/{id}.txt"}`, `did you mean "scans" for "scan"?`},
		{`a: {run: shout, files: "scans/{id}.nii"}`, `holds names such as "b.txt"`},
		{`a: {run: shout, files: scans/{id}.txt}`, `needs quotes`},
		{"data: {run: sheet, path: people.txt}\n  b: {run: pick, data: dta, column: age}", `study.yaml:3:24: data: no stage "dta"; did you mean "data"?`},
		{"data: {run: sheet, path: people.txt}\n  b: {run: pick, data: data, column: Age}", `study.yaml:3:38: column: no column "Age"; did you mean "age"?`},
		{"a: {run: text, value: x}\n  b: {run: pick, data: a, column: age}", `data takes a stage that runs sheet, and "a" runs text`},
		{"a: {run: grind, data: b}\n  b: {run: grind, data: a}", `study.yaml:2:3: the stages form a cycle: a reads b reads a`},
		{"a: {run: text, value: x}\n  b: {run: grind, data: a, rate: .nan}", `rate must be a number`},
		{"a: {run: text, value: x}\n  b: {run: grind, data: a, rounds: -1}", `rounds must be a whole number, at least 0`},
		{`../a: {run: text, value: x}`, `may have only letters, digits, _ and -`},
		{"a: {run: text, value: x}\n  A: {run: text, value: x}", `would share a folder`},
		{"a: {run: text, value: x}\nexport: [b]", `study.yaml:3:10: export: no stage "b"`},
		{"a: {run: text, value: x, resources: {gpu: 1}}", `resources: no setting "gpu"; did you mean "gpus"?`},
		{"a: {run: text, value: x, over: k}\nmatrix: {k: [1, 2]}", "cannot have `over`"},
		{"a: {run: text, value: $k}\n  b: {run: join, parts: a, over: kk}\nmatrix: {k: [1, 2]}", `over: no axis "kk"; did you mean "k"?`},
		{"a: {run: text, value: $k}\n  b: {run: join, parts: a, aside: a, over: k}\nmatrix: {k: [1, 2]}", `aside takes one input, and "a" differs across`},
	} {
		_, err := newStudy(t).Plan("stages:\n  " + c.stages)
		if _, ok := errors.AsType[*manifest.Error](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s:\n got %v\nwant %s", c.stages, err, c.want)
		}
	}
}

func TestEveryStagesMistakeIsReported(t *testing.T) {
	_, err := newStudy(t).Plan("stages:\n  a: {run: text, value: x, times: 0}\n  b: {run: sheet, path: nowhere}")
	if err == nil || !strings.Contains(err.Error(), "times must") || !strings.Contains(err.Error(), "no file") {
		t.Errorf("got %v, want both mistakes", err)
	}
}

const sweep = `
matrix: {word: [a, b, c], seed: [1, 2]}
stages:
  fixed: {run: text, value: x}
  word:  {run: text, value: $word}
  net:   {run: grind, data: fixed, rounds: $seed}
  same:  {run: grind, data: fixed, rounds: $seed, rate: 1e-3, pause: 1}
  both:  {run: join, parts: [word, net]}
  pool:  {run: join, parts: word, over: [word]}
`

func TestEqualStepsAreOneStep(t *testing.T) {
	result := newStudy(t).Run(sweep)
	wantRan(t, result, "both", "both", "both", "both", "both", "both", "fixed", "net", "net", "pool", "word", "word", "word")
	if got := result.Output("same"); !slices.Equal(got.Axes, []string{"seed"}) || len(got.Cells) != 2 {
		t.Errorf("same has axes %v and %d cells", got.Axes, len(got.Cells))
	}
	wantText(t, result.Artifact("pool"), "worda(a) wordb(b) wordc(c)")
}

func TestWhereAndOver(t *testing.T) {
	result := newStudy(t).Run(`
params: {most: 3}
matrix: {i: [1, 2, 3], count: [1, 2, 3]}
where: i < $count && count <= most
stages:
  cell: {run: text, value: $i$count}
  row:  {run: join, parts: {is: cell}, over: count}`)
	wantText(t, result.Artifact("row", "i=1"), "iscount2(12) iscount3(13)")
	wantText(t, result.Artifact("row", "i=2"), "iscount3(23)")
	if n := len(result.Output("row").Cells); n != 2 {
		t.Errorf("row has %d cells, want 2", n)
	}
}

func TestAnAxisChoosesAnEdge(t *testing.T) {
	result := newStudy(t).Run(`
matrix: {case: [{from: a, aside: b}, {from: b, aside: null}]}
stages:
  a: {run: text, value: one}
  b: {run: text, value: two}
  j: {run: join, parts: $case.from, aside: $case.aside}
  t: {run: trace, join: j}`)
	wantText(t, result.Artifact("t", "case={from: a, aside: b}"), "two")
	wantText(t, result.Artifact("t", "case={from: b, aside: null}"), "no aside")
}

func TestTooLargeASweepIsRefused(t *testing.T) {
	axis := func(n int) string {
		values := make([]string, n)
		for i := range values {
			values[i] = fmt.Sprint(i)
		}
		return "[" + strings.Join(values, ",") + "]"
	}
	for want, matrix := range map[string]string{
		"more than 1000000 combinations": fmt.Sprintf("{a: %s, b: %[1]s}", axis(1001)),
		"more than 500000 steps":         fmt.Sprintf("{a: %s, b: %[1]s}", axis(710)),
	} {
		_, err := newStudy(t).Plan("stages: {x: {run: text, value: $a-$b}}\nmatrix: " + matrix)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %s", err, want)
		}
	}
}

func recipes(plan *pipeline.Plan) (list []store.Key) {
	for _, step := range plan.Steps {
		list = append(list, step.Recipe)
	}
	return list
}

func TestResolvedManifestPlansTheSameSteps(t *testing.T) {
	study, elsewhere := newStudy(t), t.TempDir()
	for name, content := range map[string]string{"co$t/x.txt": "other", "p.txt": "age=1", "q.txt": "age=2"} {
		path := filepath.Join(elsewhere, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(elsewhere)
	plan := mustPlan(t, study, `
params: {dir: scans, tail: x, limit: 8}
matrix: {table: [people.txt], n: ["007", "7", 7.5, 8]}
where: n != limit
stages:
  here:  {run: sheet, path: people.txt}
  there: {run: sheet, path: $table}
  loud:  {run: shout, files: "$dir/{id}.txt"}
  odd:   {run: text, value: "$n$tail costs $$5: \"é\"\n"}`, "dir=co$t", "table=p.txt,q.txt", "tail=$HOME")
	t.Chdir(t.TempDir())
	again := mustPlan(t, pipelinetest.New(t, toy.Kinds), string(plan.Resolved()))
	if len(plan.Steps) != 7 || !slices.Equal(recipes(plan), recipes(again)) {
		t.Errorf("%d steps became %d others:\n%s", len(plan.Steps), len(again.Steps), plan.Resolved())
	}
	if a, b := string(plan.Resolved()), string(again.Resolved()); a != b {
		t.Errorf("resolving again gives\n%s\nfrom\n%s", b, a)
	}
}

// A change of these hashes makes every step in every store run again.
func TestKeysAreStable(t *testing.T) {
	result := newStudy(t).Run(`
matrix: {k: [1]}
stages:
  data: {run: sheet, path: people.txt}
  age:  {run: pick, data: data, column: age}
  loud: {run: shout, files: "scans/{id}.txt"}
  net:  {run: grind, data: age, rounds: $k}
  all:  {run: join, parts: {n: net, l: loud}, aside: age, over: k}
  last: {run: trace, join: all}`)
	last := result.Plan.Steps[len(result.Plan.Steps)-1]
	if got, want := fmt.Sprintf("%.16s %.16s", last.Recipe, last.Key), "3a4541f007bd7750 443fb874687225d5"; got != want {
		t.Errorf("the recipe and key are %s, and were %s", got, want)
	}
}
