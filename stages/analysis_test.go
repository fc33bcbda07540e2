package stages_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

// importedStudy runs on features that a test writes, and trains nothing.
const importedStudy = `
params: {trait: y1, threshold: null, adjust: null}
stages:
  rows:  {run: load_table, path: rows.csv}
  a:     {run: load_features, path: a.csv}
  b:     {run: load_features, path: b.csv}
  split: {run: split, data: rows, test: 0.3}
  y1:    {run: target, data: rows, split: split, value: $trait, adjust: $adjust}
  y2:    {run: target, data: rows, split: split, value: y2, adjust: $adjust}
  pairs: {run: cca, a: a, b: b, split: split}
  z:     {run: shared, cca: pairs, y1: y1, y2: y2, threshold: $threshold}
  score: {run: icm, shared: z, data: rows, z: [z], private: [z1, z2]}
  psi:   {run: surrogate, shared: z}
`

// newImported writes 1,000 rows: traits y1 and y2 that share z, a trait that is
// unrelated to y2, and one that no feature shows. b.csv has them in reverse order.
func newImported(t *testing.T) *pipelinetest.Study {
	t.Helper()
	study := pipelinetest.New(t, stages.Kinds)
	rows, a, b := []string{"id,z,z1,z2,y1,y2,unrelated,unseen"}, []string{"id,f1,f2,f3"}, []string{"id,f1,f2,f3"}
	for i := range 1000 {
		id, normal := fmt.Sprint("s", i), rand.New(rand.NewPCG(uint64(i), 0)).NormFloat64
		z, z1, z2, nuisance, hidden := normal(), normal(), normal(), normal(), normal()
		y2 := z + z2 + 0.5*hidden
		rows = append(rows, fmt.Sprintf("%s,%g,%g,%g,%g,%g,%g,%g", id, z, z1, z2, 70+10*(z+z1), y2, z1, hidden))
		a = append(a, fmt.Sprintf("%s,%g,%g,%g", id, z+z1, z+0.1*normal(), nuisance+0.2*normal()))
		b = append(b, fmt.Sprintf("%s,%g,%g,%g", id, z+z2, z+0.1*normal(), nuisance+0.2*normal()))
	}
	slices.Reverse(b[1:])
	for name, lines := range map[string][]string{"rows.csv": rows, "a.csv": a, "b.csv": b} {
		study.Write(name, strings.Join(lines, "\n")+"\n")
	}
	return study
}

// A resultTable is a stored table whose columns must be there.
type resultTable struct {
	*table.Table
	t *testing.T
}

func readResult(t *testing.T, path string) resultTable {
	t.Helper()
	read, err := table.ReadParquet(path)
	if err != nil {
		t.Fatal(err)
	}
	return resultTable{read, t}
}

func (r resultTable) column(name string) table.Column {
	r.t.Helper()
	c, err := r.Column(name)
	if err != nil {
		r.t.Fatal(err)
	}
	return c
}

func (r resultTable) numbers(name string) []float64 { return r.column(name).Numbers() }

func (r resultTable) wantWithin(name string, low, high float64) {
	r.t.Helper()
	if got := r.numbers(name)[0]; !(low <= got && got <= high) {
		r.t.Errorf("%s is %v, want %v to %v", name, got, low, high)
	}
}

func TestImportedFeaturesGiveTheSharedFactor(t *testing.T) {
	study := newImported(t)
	result := study.Run(importedStudy)
	readResult(t, result.Artifact("score").Path("scores.parquet")).wantWithin("icm", 0.95, 1)
	readResult(t, result.Artifact("pairs").Path("correlations.parquet")).wantWithin("test", 0.98, 1)
	readResult(t, result.Artifact("z").Path("verdict.parquet")).wantWithin("found", 1, 1)
	correlations := readResult(t, result.Artifact("psi").Path("correlations.parquet"))
	correlations.wantWithin("low", 0.5, 2.0/3) // corr(z, y2) is 2/3
	correlations.wantWithin("high", 2.0/3, 0.85)
	correlations.wantWithin("identified", 1, 1)

	psi := readResult(t, result.Artifact("psi").Path("surrogate.parquet"))
	z := readResult(t, result.Artifact("rows").Path("table.parquet")).numbers("z")
	for i := range z {
		z[i] = 70 + 10*z[i]
	}
	if r2 := analysis.Explained(psi.numbers("psi1"), z); r2 < 0.95 {
		t.Errorf("ψ1 explains %v of the true one, in the trait's units", r2)
	}

	again := study.Run(importedStudy, "threshold=0.5")
	if want := []string{"psi", "score", "z"}; !slices.Equal(again.Ran, want) {
		t.Errorf("a threshold ran %v again, want %v", again.Ran, want)
	}
	readResult(t, again.Artifact("score").Path("scores.parquet")).wantWithin("components", 2, 2)
	readResult(t, study.Run(importedStudy, "threshold=1").Artifact("score").Path("scores.parquet")).wantWithin("icm", 0, 0)
}

func TestNoSurrogateWithoutASignal(t *testing.T) {
	study := newImported(t)
	for _, test := range []struct{ trait, adjust, reason string }{
		{"unrelated", "null", "no dependence"},
		{"unseen", "null", "unseen is not predicted"},
		{"y1", "z", "no dependence"},
	} {
		for _, threshold := range []string{"null", "0.2"} {
			psi := study.Run(importedStudy, "trait="+test.trait, "adjust="+test.adjust, "threshold="+threshold).Artifact("psi")
			verdict := readResult(t, psi.Path("verdict.parquet"))
			verdict.wantWithin("found", 0, 0)
			if reason := verdict.column("reason").String(0); !strings.Contains(reason, test.reason) {
				t.Errorf("%+v: the reason is %q", test, reason)
			}
			for file, name := range map[string]string{"correlations": "correlation", "variance": "explained", "surrogate": "psi1"} {
				if value := readResult(t, psi.Path(file+".parquet")).numbers(name)[0]; !math.IsNaN(value) {
					t.Errorf("%+v: %s gives %s as %v", test, file, name, value)
				}
			}
		}
	}
}

func crossFitted(over string) string {
	return "matrix: {trait: [y1, unrelated], seed: [1, 2], fold: [1, 2, 3]}" + strings.NewReplacer(
		"trait: y1, ", "", "test: 0.3", "folds: 3, fold: $fold, seed: $seed", "surrogate, shared: z", "surrogate, shared: z, over: "+over,
	).Replace(importedStudy)
}

func TestCrossFitHoldsEveryoneOut(t *testing.T) {
	study := newImported(t)
	result := study.Run(crossFitted("[seed, fold]"))
	pooled := result.Artifact("psi", "trait=y1")
	correlations := readResult(t, pooled.Path("correlations.parquet"))
	correlations.wantWithin("repeats", 2, 2)
	correlations.wantWithin("held_out", 1000, 1000)
	correlations.wantWithin("correlation", 0.62, 0.72)

	psi := readResult(t, pooled.Path("surrogate.parquet"))
	if psi.Len() != 1000 || slices.Contains(psi.numbers("held_out"), 0) {
		t.Errorf("%d rows, not all held out", psi.Len())
	}
	want := 0.0 // the first subject's ψ1, from the two fits that held it out
	for _, cell := range result.Output("z").Cells[:6] {
		if rows := readResult(t, cell.Artifact.Path("rows.parquet")); rows.column("part").String(0) == "test" {
			want += rows.numbers("psi1")[0] / 2
		}
	}
	psi.wantWithin("psi1", want-1e-9, want+1e-9)

	dir := t.TempDir()
	if err := export.Write(t.Context(), export.Request{Dir: dir, Format: "parquet", Outputs: []pipeline.Output{result.Output("psi")}}); err != nil {
		t.Fatal(err)
	}
	verdicts := readResult(t, filepath.Join(dir, "psi", "verdict.parquet"))
	if p, holm := verdicts.numbers("p"), verdicts.numbers("p_holm"); len(p) != 2 || holm[0] != 2*p[0] || holm[1] != p[1] {
		t.Errorf("p is %v and p_holm is %v", p, holm)
	}
	if summary := result.Output("psi").Summary(); !slices.Contains(summary.Columns, "p_holm") {
		t.Errorf("the printed columns are %v", summary.Columns)
	}
}

func TestCCAWithoutASplitIsCrossValidated(t *testing.T) {
	pairs := newImported(t).Run(`
stages:
  a:     {run: load_features, path: a.csv}
  b:     {run: load_features, path: b.csv}
  pairs: {run: cca, a: a, b: b}`).Artifact("pairs")
	if test := readResult(t, pairs.Path("correlations.parquet")).numbers("test"); !(test[1] > 0.9 && math.Abs(test[2]) < 0.1) {
		t.Errorf("the held-out correlations are %v", test)
	}
}

func TestAnalysisMistakes(t *testing.T) {
	study := newImported(t)
	study.Write("other.csv", "id,f1\nx,1\ny,2\n")
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(importedStudy) }
	for want, manifest := range map[string]string{
		"has no `split`":         edited("b: b, split: split", "b: b"),
		"no id is on both sides": edited("b.csv", "other.csv"),
		"larger `test` share":    edited("test: 0.3", "test: 0.002"),
		`did you mean "z2"`:      edited("[z1, z2]", "[z1, zz2]"),
	} {
		if _, err := study.Try(manifest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUKBManifestRunsOnIXI(t *testing.T) {
	data := testenv.Shared(t, "data", "ixi")
	result := pipelinetest.New(t, stages.Kinds).Run(readManifest(t, "ukb"),
		"images="+filepath.Join(data, "t1", "{MRID}_T1.nii.gz"), "id=MRID", "trait=Weight", "roi=BrainStem",
		fmt.Sprintf("tables=[%q, %q]", filepath.Join(data, "participants.csv"), filepath.Join(data, "roi_derived.csv")),
		"shape=[16, 16, 16]", "width=0.25", "epochs=1", "seed=[1, 2]")
	correlations := readResult(t, result.Artifact("psi").Path("correlations.parquet"))
	correlations.wantWithin("repeats", 2, 2)
	correlations.wantWithin("raw", 0, 0.5) // 0.25 on all subjects
}

func TestScenariosManifest(t *testing.T) {
	plan, err := pipelinetest.New(t, stages.Kinds).Plan(readManifest(t, "scenarios"))
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, step := range plan.Steps {
		counts[step.Kind.Name]++
	}
	if counts["train"] != 15 || counts["icm"] != 60 {
		t.Errorf("%d networks serve %d scenarios, want 15 and 60", counts["train"], counts["icm"])
	}
}
