package stages

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

const leakManifest = `
stages:
  cohort: {run: load_arrays, images: volumes.npy, tables: traits.csv}
  split: {run: split, data: cohort, test: 0.3}
  y1: {run: target, data: cohort, split: split, value: z(a), adjust: [age, sex]}
  y2: {run: target, data: cohort, split: split, value: b}
  net1: {run: train, data: cohort, split: split, target: y1, model: cnn3d, epochs: 4}
  net2: {run: train, data: cohort, split: split, target: y2, model: cnn3d, epochs: 4}
  b1: {run: extract, network: net1, data: cohort}
  b2: {run: extract, network: net2, data: cohort}
  pairs: {run: cca, a: b1, b: b2, split: split, variance: 0.999}
  z: {run: shared, cca: pairs, y1: y1, y2: y2}
  paper: {run: shared, cca: pairs, y1: y1, y2: y2, method: threshold}`

// runLeakStudy runs a study of volumes whose two halves show two traits. The
// rows with the altered ids get other volumes, traits and covariates.
func runLeakStudy(t *testing.T, altered []string) *pipelinetest.Result {
	const rows, side = 160, 12
	traits, voxels := []string{"a,b,age,sex"}, []float32(nil)
	for row, id := range table.RowNumbers(rows) {
		random, scale := rand.New(rand.NewPCG(uint64(row), 1)), 1.0
		if slices.Contains(altered, id) {
			random, scale = rand.New(rand.NewPCG(uint64(row), 2)), -7
		}
		shared := scale * random.NormFloat64()
		halves := [2]float64{shared + random.NormFloat64(), shared + random.NormFloat64()}
		traits = append(traits, fmt.Sprintf("%v,%v,%v,%c", halves[0], halves[1], scale*random.Float64(), "FM"[random.IntN(2)]))
		for i := range side * side * side {
			voxels = append(voxels, float32(halves[2*i/(side*side*side)]+0.1*random.NormFloat64()))
		}
	}
	var volumes strings.Builder
	if err := npy.Write(&volumes, array.Float32, []int{rows, side, side, side}, array.AsBytes(voxels)); err != nil {
		t.Fatal(err)
	}
	study := pipelinetest.New(t, Kinds)
	study.Write("volumes.npy", volumes.String())
	study.Write("traits.csv", strings.Join(traits, "\n"))
	return study.Run(leakManifest)
}

func TestNothingFittedSeesATestRow(t *testing.T) {
	fitted := [][2]string{
		{"y1", "target.json"}, {"y2", "target.json"}, {"net1", "weights.npy"}, {"net2", "weights.npy"}, {"net1", "history.parquet"},
		{"pairs", "cca.json"}, {"z", "shared.json"}, {"paper", "shared.json"},
	}
	scored := [][2]string{{"net1", "fit.parquet"}, {"b2", "features.parquet"}, {"pairs", "correlations.parquet"}, {"z", "verdict.parquet"}}
	original := runLeakStudy(t, nil)
	parts := splitOf(t, original)
	check := func(part string, files [][2]string, wantSame bool, result *pipelinetest.Result) {
		for _, file := range files {
			before, found := original.Artifact(file[0]).Part(file[1])
			after, _ := result.Artifact(file[0]).Part(file[1])
			if !found || (before == after) != wantSame {
				t.Errorf("with other %s rows, %s of %s: found %v, the same %v", part, file[1], file[0], found, before == after)
			}
		}
	}
	altering := func(part string) *pipelinetest.Result {
		var ids []string
		for _, row := range parts.RowsIn(part, parts.IDs) {
			ids = append(ids, parts.IDs[row])
		}
		return runLeakStudy(t, ids)
	}
	otherTests := altering("test")
	check("test", fitted, true, otherTests)
	check("test", scored, false, otherTests)
	check("train", fitted, false, altering("train"))
}
