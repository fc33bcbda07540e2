package stages_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

const clinicStudy = `
params: {y1: dx, y2: volume, adjust: null, group: null}
matrix: {fold: [1, 2, 3]}
stages:
  rows:  {run: load_table, path: rows.csv}
  a:     {run: load_features, path: rows.csv, columns: [a1, a2, age]}
  b:     {run: load_features, path: rows.csv, columns: [b1, b2, age]}
  split: {run: split, data: rows, folds: 3, fold: $fold, validation: 0, group: $group}
  y1:    {run: target, data: rows, split: split, value: $y1, adjust: $adjust}
  y2:    {run: target, data: rows, split: split, value: $y2, adjust: $adjust}
  pairs: {run: cca, a: a, b: b, split: split}
  z:     {run: shared, cca: pairs, y1: y1, y2: y2}
  psi:   {run: surrogate, shared: z, over: [fold]}
`

// newClinic writes 1,200 rows. A disease z gives a diagnosis, dx, and lowers a volume
// and a memory grade; ill is a tenth of the rows. Age causes frail and grey, and
// an unseen cause, worry and sleep.
func newClinic(t *testing.T) *pipelinetest.Study {
	t.Helper()
	study, normal := pipelinetest.New(t, stages.Kinds), rand.New(rand.NewPCG(1, 2)).NormFloat64
	grade := func(x float64, names ...string) string { return names[max(0, min(2, int(math.Floor(x/1.3))+1))] }
	lines := []string{"id,z,age,site,dx,ill,odd,volume,memory,frail,grey,worry,sleep,a1,a2,b1,b2"}
	for i := range 1200 {
		z, z1, z2, age, unseen := normal(), normal(), normal(), normal(), normal()
		ill := map[bool]string{false: "control", true: "patient"}[z+0.6*z1 > 1.5]
		odd := map[bool]string{false: ill, true: "unknown"}[i == 0]
		lines = append(lines, fmt.Sprintf("s%d,%g,%g,%c,%s,%s,%s,%g,%s,%s,%g,%g,%g,%g,%g,%g,%g", i, z, age, 'A'+i%3,
			grade(z+0.6*z1+0.3*age, "CN", "MCI", "AD"), ill, odd, z2-z-age, grade(z+0.6*z2, "good", "fair", "poor"),
			grade(z1+age, "fit", "slow", "frail"), z2+age, z1+unseen, z2+unseen, z+0.1*normal(), z1, z+0.1*normal(), z2))
	}
	study.Write("rows.csv", strings.Join(lines, "\n"))
	return study
}

func (r resultTable) wantText(name, want string) {
	r.t.Helper()
	if got := r.column(name).String(0); !strings.Contains(got, want) {
		r.t.Errorf("%s is %q, want %q", name, got, want)
	}
}

// classOrder lists the classes of a verdict's scores, the lowest first.
func classOrder(scores string) string {
	var classes []string
	for item := range strings.SplitSeq(scores, ", ") {
		classes = append(classes, strings.Fields(item)[0])
	}
	return strings.Join(classes, " ")
}

func TestDiagnosesAreTraits(t *testing.T) {
	study := newClinic(t)
	for _, test := range []struct {
		y1, y2, adjust string
		orders         []string
	}{
		{"ill", "volume", "null", []string{"control patient"}},
		{"ill", "volume", "age", []string{"control patient"}},
		{"dx", "volume", "null", []string{"AD MCI CN"}},
		{"dx", "volume", "[age, site]", []string{"AD MCI CN"}},
		{"dx", "ill", "age", []string{"CN MCI AD", "MCI CN AD"}},
		{"dx", "memory", "null", []string{"CN MCI AD", "AD MCI CN"}},
		// One fold has two classes and the others three, and all must score them alike.
		{"odd", "volume", "age", nil},
	} {
		t.Run(fmt.Sprint(test.y1, " ", test.y2, " ", test.adjust), func(t *testing.T) {
			result := study.Run(clinicStudy, "y1="+test.y1, "y2="+test.y2, "adjust="+test.adjust)
			verdict := readResult(t, result.Artifact("psi").Path("verdict.parquet"))
			verdict.wantWithin("found", 1, 1)
			verdict.wantWithin("auc1", 0.85, 1)
			if order := classOrder(verdict.column("scores1").String(0)); test.orders != nil && !slices.Contains(test.orders, order) {
				t.Errorf("the classes are in the order %s, want %q", order, test.orders)
			}
			if test.y2 == "ill" {
				return // It shares the private factor too.
			}
			psi, rows := readResult(t, result.Artifact("psi").Path("surrogate.parquet")), readResult(t, result.Artifact("rows").Path("table.parquet"))
			matched, _ := rows.ByID(psi.IDs())
			if r := stat.Correlation(psi.numbers("psi1"), resultTable{matched, t}.numbers("z"), nil); !(math.Abs(r) > 0.6) {
				t.Errorf("ψ1, pooled over the folds, correlates with the disease at %v", r)
			}
		})
	}
}

func TestRenamingClassesChangesNothing(t *testing.T) {
	study := newClinic(t)
	verdict := func(y1 string) resultTable {
		return readResult(t, study.Run(clinicStudy, "y1="+y1, "adjust=age").Artifact("psi").Path("verdict.parquet"))
	}
	want, got := verdict("dx"), verdict(`dx == "AD" ? "dementia" : dx`)
	for _, name := range []string{"imaged", "imaged_low", "raw", "auc1", "r2_1", "p_dependence"} {
		value := want.numbers(name)[0]
		got.wantWithin(name, value-1e-6*math.Abs(value), value+1e-6*math.Abs(value))
	}
}

func TestTheVerdictSaysWhyNot(t *testing.T) {
	study := newClinic(t)
	for reason, settings := range map[string][]string{
		"the traits show no dependence":                        {"y1=frail", "y2=grey", "adjust=age"},
		"the traits are related, but not through these images": {"y1=worry", "y2=sleep"},
		"3 groups are too few to test":                         {"group=site"},
	} {
		verdict := readResult(t, study.Run(clinicStudy, settings...).Artifact("psi").Path("verdict.parquet"))
		verdict.wantWithin("found", 0, 0)
		verdict.wantText("reason", reason)
		if settings[0] == "group=site" {
			verdict.wantText("reason", "put a site or a scanner in `adjust`")
		}
	}
}

func TestExportsSayWhatIsAdjustedAndHeldOut(t *testing.T) {
	result := newClinic(t).Run(clinicStudy, "adjust=[site, age]")
	for file, column := range map[string]string{"verdict": "y1", "correlations": "of", "variance": "trait"} {
		readResult(t, result.Artifact("psi").Path(file+".parquet")).wantText(column, "dx (adjusted for age, site)")
	}
	parts := readResult(t, result.Artifact("split", "fold=1").Path("split.parquet")).column("part")
	for row, heldOut := range readResult(t, result.Artifact("z", "fold=1").Path("shared.parquet")).numbers("held_out") {
		if (heldOut == 1) != (parts.String(row) == "test") {
			t.Fatalf("row %d is in the part %s, and held_out is %v", row, parts.String(row), heldOut)
		}
	}
}

func TestPlanKnowsTheMistakesOfAStudy(t *testing.T) {
	study := newImported(t)
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(importedStudy) }
	for want, manifest := range map[string]string{
		"fitted on another split":  edited("b: b, split: split}", "b: b, split: other}\n  other: {run: split, data: rows, seed: 2}"),
		"has no test rows":         edited("test: 0.3", "test: 0"),
		"has no validation rows":   edited("test: 0.3", "validation: 0", "b: b,", "b: b, fit_on: validation,"),
		"cannot be pooled":         crossFitted("[trait, fold]"),
		"needs those of a network": importedStudy + "  scenes: {run: render_shapes, count: 9}\n  maps: {run: saliency, shared: z, data: scenes}",
	} {
		if _, err := study.Plan(manifest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
