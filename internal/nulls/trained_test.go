package nulls

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
	"github.com/dcid/dcid/stages/artifact"
)

var trainedStudies = flag.Int("trained", 0, "the studies with trained networks of each family that has an unseen cause; other families get a quarter as many")

// trainedStudy has every default. The networks share their seed and their rows, as in the starter manifests.
const trainedStudy = `
matrix: {fold: %s}
stages:
  data:  {run: load_arrays, images: images.npy, tables: rows.parquet}
  split: {run: split, data: data, folds: 3, fold: $fold, validation: 0, group: family}
  y1:    {run: target, data: data, split: split, value: y1, adjust: [%[2]s]}
  y2:    {run: target, data: data, split: split, value: y2, adjust: [%[2]s]}
  net1:  {run: train, data: data, split: split, target: y1}
  net2:  {run: train, data: data, split: split, target: y2}
  b1:    {run: extract, network: net1, data: data}
  b2:    {run: extract, network: net2, data: data}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z:     {run: shared, cca: pairs, y1: y1, y2: y2}
  psi:   {run: surrogate, shared: z, over: [fold]}
`

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// judgeTrained runs a cohort's images through all the stages.
func judgeTrained(t *testing.T, c *Cohort, crossFit bool) artifact.Verdict {
	t.Helper()
	study := pipelinetest.New(t, stages.Kinds)
	rows, covariates := c.Table()
	file, err := os.Create(filepath.Join(study.Dir, "images.npy"))
	must(t, err)
	must(t, npy.Write(file, array.Float32, []int{c.rows, Side, Side}, array.AsBytes(analysis.ToFloat32(c.Images()))),
		file.Close(), rows.WriteParquet(filepath.Join(study.Dir, "rows.parquet")))
	folds := map[bool]string{false: "[1]", true: "[1, 2, 3]"}[crossFit]
	result := study.Run(fmt.Sprintf(trainedStudy, folds, strings.Join(covariates, ", ")))
	stored, err := table.ReadParquet(result.Artifact("psi").Path(artifact.VerdictFile.Name))
	must(t, err)
	verdicts, err := artifact.VerdictFile.Parse(stored)
	must(t, err)
	return verdicts[0]
}

// runTrained cross-fits every fourth study.
func runTrained(t *testing.T, f Family, studies int) (tally Tally) {
	t.Helper()
	const rows = 300
	for i := range studies {
		c := NewCohort(rows, *firstSeed+uint64(i))
		f.Draw(c)
		v := judgeTrained(t, c, i%4 == 3)
		tally.Add(v.PDependence, v.PImaged, v.P)
		t.Logf("R² %.2f and %.2f, raw %.2f, imaged %.2f (%s)", v.R2First, v.R2Second, v.Raw, v.Imaged, v.ImagedInterval())
	}
	t.Logf("| %s | %d | %d | %d | %d |", f.Name, tally.Studies, tally.Dependence, tally.Imaged, tally.Found)
	return tally
}

func TestTrainedNetworksFindNoMore(t *testing.T) {
	if runTrained(t, Signals[0], 1).Found == 0 {
		t.Fatal("a real signal is not found, so the null studies would show nothing")
	}
	if *trainedStudies == 0 {
		t.Skip("the null studies take minutes; give -trained 16")
	}
	var found, total int
	for _, f := range slices.Concat(Unseen, Independent) {
		if f.FeaturesOnly {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			tally := runTrained(t, f, map[bool]int{true: *trainedStudies, false: *trainedStudies / 4}[f.Dependent])
			if found, total = found+tally.Found, total+tally.Studies; tally.Found > mostByChance(tally.Studies) {
				t.Errorf("found in %d of %d", tally.Found, tally.Studies)
			}
		})
	}
	if t.Logf("found in %d of %d", found, total); found > mostByChance(total) {
		t.Fail()
	}
}
