package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

// stripedStudy has 1,000 pictures of 9×9, whose three stripes have the brightnesses z, z1 and z2. The columns e1 and e2 are noise.
func stripedStudy(t *testing.T) *pipelinetest.Study {
	const rows = 1000
	study, random := pipelinetest.New(t, Kinds), rand.New(rand.NewPCG(1, 1))
	var pixels []float32
	var cells, file strings.Builder
	cells.WriteString("z,z1,z2,e1,e2\n")
	for range rows {
		f := []float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		for j := range 81 {
			pixels = append(pixels, float32(f[j/27]+random.NormFloat64()/2))
		}
		fmt.Fprintf(&cells, "%v,%v,%v,%v,%v\n", f[0], f[1], f[2], random.NormFloat64(), random.NormFloat64())
	}
	if err := npy.Write(&file, array.Float32, []int{rows, 9, 9}, array.AsBytes(pixels)); err != nil {
		t.Fatal(err)
	}
	study.Write("x.npy", file.String())
	study.Write("t.csv", cells.String())
	return study
}

const stripedStages = `
params: {recipe: auto, y1: z + z1 + 1.7 * e1}
stages:
  data:  {run: load_arrays, images: x.npy, tables: t.csv}
  split: {run: split, data: data, test: 0.4, validation: 0}
  y1:    {run: target, data: data, split: split, value: $y1}
  y2:    {run: target, data: data, split: split, value: z + z2 + 1.7 * e2}
  net1:  {run: train, target: y1, <<: &net {data: data, split: split, recipe: $recipe, width: 0.25, features: 8, epochs: 20}}
  net2:  {run: train, target: y2, <<: *net}
  b1:    {run: extract, network: net1, data: data}
  b2:    {run: extract, network: net2, data: data}
  pairs: {run: cca, a: b1, b: b2, split: split}
  z:     {run: shared, cca: pairs, y1: y1, y2: y2}
`

func TestNoisyTraitsAreFittedOnRowsThatWereNotMemorized(t *testing.T) {
	study := stripedStudy(t)
	result := study.Run(stripedStages)
	verdict := stageTable(t, result, "z", "verdict.parquet")
	// The best possible is 0.41.
	if r2 := (valueWhere(t, verdict, "r2_1") + valueWhere(t, verdict, "r2_2")) / 2; !(r2 > 0.32) || len(result.Warnings("pairs")) > 0 {
		t.Errorf("the features give an R² of %.2f, with the warnings %q", r2, result.Warnings("pairs"))
	}
	if warnings := study.Run(stripedStages, "recipe=plain").Warnings("pairs"); !strings.Contains(fmt.Sprint(warnings), "trained on") {
		t.Errorf("a fit on memorised rows has the warnings %q", warnings)
	}
}

func TestATraitThatIsNotInTheImagesIsPredictedByItsMean(t *testing.T) {
	result := stripedStudy(t).Run(stripedStages+`
  both: {run: compare, a: net1, b: net2, data: data, split: split, target: y2}
  maps: {run: saliency, shared: z, data: data}`, "y1=e1")
	if r2 := valueWhere(t, stageTable(t, result, "net1", "fit.parquet"), "r2", "part=test"); !(math.Abs(r2) < 0.04) {
		t.Errorf("noise is predicted with an R² of %.2f", r2)
	}
}

func TestFitHasTheLinearModelsScoreAndTheErrors(t *testing.T) {
	result := stripedStudy(t).Run(stripedStages + `
  ridge: {run: train, data: data, split: split, target: y1, model: linear}
  sign:  {run: target, data: data, split: split, value: class(z > 0)}
  guess: {run: train, data: data, split: split, target: sign, model: linear}`)
	test := func(stage, column string) float64 {
		return valueWhere(t, stageTable(t, result, stage, "fit.parquet"), column, "part=test")
	}
	if baseline, r2 := test("net1", "baseline"), test("ridge", "r2"); !(math.Abs(baseline-r2) < 1e-5 && r2 > 0.3) {
		t.Errorf("the baseline is %v, and the linear model has %v", baseline, r2)
	}
	rows, mae := stageTable(t, result, "net1", "predictions.parquet"), 0.0
	for i, part := range columnOf(rows, "part").Strings() {
		if part == "test" {
			mae += math.Abs(numbersOf(rows, "value")[i]-numbersOf(rows, "predicted")[i]) / test("net1", "rows")
		}
	}
	if !(math.Abs(mae-test("net1", "mae")) < 1e-5 && test("guess", "auc") > 0.97 && math.IsNaN(test("net1", "auc")) && math.IsNaN(test("guess", "mae"))) {
		t.Errorf("mae is %v, want %v; auc is %v", test("net1", "mae"), mae, test("guess", "auc"))
	}
}
