package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
)

const screenStudy = `
params: {trait: trait, columns: "*", adjust: null}
matrix: {fold: [1, 2, 3]}
stages:
  cohort: {run: load_arrays, images: images.npy, tables: rows.csv}
  split:  {run: split, data: cohort, folds: 3, fold: $fold, validation: 0}
  screen: {run: screen, data: cohort, split: split, value: $trait, columns: $columns, adjust: $adjust, over: fold}
`

// newScreened writes images that show eight factors. The trait is the first plus an unseen one, each with variance 1.
func newScreened(t *testing.T, rows, shuffles int) *pipelinetest.Study {
	t.Helper()
	study, normal := pipelinetest.New(t, Kinds), rand.New(rand.NewPCG(1, 1)).NormFloat64
	header := "id,trait,seen,gaps,unseen,sign,note,flat"
	for k := range 7 {
		header += fmt.Sprint(",other", k)
	}
	for k := range shuffles {
		header += fmt.Sprint(",shuffled", k)
	}
	lines, pixels := []string{header}, []float32{}
	for row := range rows {
		var f [8]float64
		for k := range f {
			f[k] = normal()
		}
		for i := range 36 {
			pixels = append(pixels, float32(f[i%8]+0.2*normal()))
		}
		hidden, gaps := normal(), "NA"
		if row%2 == 0 {
			gaps = fmt.Sprint(100 - 5*(f[0]+f[1]))
		}
		line := fmt.Sprintf("%d,%g,%g,%s,%g,%s,text%d,1", row, f[0]+hidden, f[0]+f[1], gaps, hidden+f[2], []string{"low", "up"}[math.Float64bits(-f[0])>>63], row)
		for _, value := range f[1:] {
			line += fmt.Sprint(",", value)
		}
		for range shuffles {
			line += fmt.Sprint(",", normal())
		}
		lines = append(lines, line)
	}
	study.Write("rows.csv", strings.Join(lines, "\n")+"\n")
	if err := artifact.WriteFloats(filepath.Join(study.Dir, "images.npy"), []int{rows, 6, 6}, pixels); err != nil {
		t.Fatal(err)
	}
	return study
}

func screened(t *testing.T, result *pipelinetest.Result) map[string]artifact.Screened {
	t.Helper()
	rows, err := artifact.Screen{Input: result.Artifact("screen").Input()}.Read()
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]artifact.Screened{}
	for _, row := range rows {
		byName[row.Column] = row
	}
	return byName
}

func TestAScreenTellsWhatTheImagesCarry(t *testing.T) {
	study := newScreened(t, 1500, 0)
	result := study.Run(screenStudy)
	got := screened(t, result)
	for name, want := range map[string][2]float64{"seen": {0.5, 0.5}, "gaps": {-0.5, -0.5}, "unseen": {0.5, 0}, "sign=up": {0.56, 0.56}, "other3": {0, 0}} {
		r := got[name]
		if math.Abs(r.Raw-want[0]) > 0.07 || math.Abs(r.Imaged-want[1]) > 0.07 || (r.Q <= 0.01) != (want[1] != 0) {
			t.Errorf("%s should have the correlations %v, and has %+v", name, want, r)
		}
	}
	warnings := strings.Join(result.Warnings("screen"), "\n")
	if _, has := got["trait"]; has || got["gaps"].Rows != 750 || !math.IsNaN(got["flat"].Q) || !strings.Contains(warnings, "passed over note") {
		t.Errorf("the screen has %d columns, with the warnings %s", len(got), warnings)
	}

	// Given the second factor, seen is the first alone, and so half of the trait's variance.
	adjusted := screened(t, study.Run(screenStudy, "columns=[se*, seen, other0 * 2]", "adjust=other0"))
	if r := adjusted["seen"]; len(adjusted) != 2 || math.Abs(r.Imaged-math.Sqrt(0.5)) > 0.05 || r.Trait != "trait (adjusted for other0)" {
		t.Errorf("adjusted, there are %d columns, with %+v", len(adjusted), r)
	}
	checkRefused(t, study, screenStudy, `no column matches "vol_*"`, "columns=vol_*")
	checkRefused(t, study, screenStudy, "flat does not vary", "trait=flat")
}

func TestAScreenOfNoiseFindsNothing(t *testing.T) {
	const shuffles = 40
	study, wrong := newScreened(t, 150, shuffles), 0
	for k := range shuffles {
		for _, r := range screened(t, study.Run(screenStudy, fmt.Sprint("trait=shuffled", k), "columns=[other*, seen, gaps]")) {
			if r.Q <= analysis.Level {
				wrong++
				break
			}
		}
	}
	if wrong > 4 {
		t.Errorf("%d of %d screens of noise made a discovery", wrong, shuffles)
	}
}

func TestPlantedFactorsCanBeReadFromTheImages(t *testing.T) {
	study := pipelinetest.New(t, Kinds)
	const manifest = `
params: {factors: [swelling, gain, turn]}
stages:
  many:    {run: load_arrays, images: same.npy}
  planted: {run: plant, data: many, factors: $factors}
  split:   {run: split, data: planted, group: id, test: 0.3}
  screen:  {run: screen, data: planted, split: split, value: z1, columns: ["z*", "noise*"]}`
	var pixels []float32
	for range 300 {
		for i := range 16 * 16 {
			x, y := float64(i/16)-7.5, float64(i%16)-7.5
			pixels = append(pixels, float32(math.Exp(-(x*x/30+y*y/12))*(2+math.Sin(x)*math.Cos(y))))
		}
	}
	if err := artifact.WriteFloats(filepath.Join(study.Dir, "same.npy"), []int{300, 16, 16}, pixels); err != nil {
		t.Fatal(err)
	}
	for name, r := range screened(t, study.Run(manifest)) {
		if planted := strings.HasPrefix(name, "z"); r.R2Trait < 0.9 || planted && r.R2 < 0.9 || !planted && r.R2 > 0.1 {
			t.Errorf("z1 is read with an R² of %.2f, and %s with %.2f", r.R2Trait, name, r.R2)
		}
	}
	checkRefused(t, study, manifest, "at most 1 can be turn", "factors=[turn, turn]")
	checkRefused(t, study, manifest, `did you mean "swelling"`, "factors=sweling")
}
