package stages

import (
	"slices"
	"testing"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

// scenesStudy starts a manifest. Its stages can go on after it.
const scenesStudy = `
stages:
  scenes: {run: render_shapes, count: 1500}
  split:  {run: split, data: scenes}
  floor:  {run: target, data: scenes, split: split, value: class(floor_hue)}
  classifier: {run: train, data: scenes, split: split, target: floor, width: 0.25, features: 16, recipe: plain, epochs: 3, batch: 32, rate: 0.02}
`

// stageTable reads one of a stage's tables.
func stageTable(t *testing.T, result *pipelinetest.Result, stage, file string) *table.Table {
	t.Helper()
	read, err := table.ReadParquet(result.Artifact(stage).Path(file))
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestTrainClassifies(t *testing.T) {
	result := pipelinetest.New(t, Kinds).Run(scenesStudy + `
  residual: {run: train, data: scenes, split: split, target: floor, model: resnet2d, width: 0.5, features: 16, recipe: plain, epochs: 4, batch: 32, rate: 0.03}
`)
	truth := stageTable(t, result, "floor", "target.parquet")
	for _, stage := range []string{"classifier", "residual"} {
		fit, predictions := stageTable(t, result, stage, "fit.parquet"), stageTable(t, result, stage, "predictions.parquet")
		want, err := truth.ByID(predictions.IDs())
		if err != nil {
			t.Fatal(err)
		}
		classes := columnOf(want, "value").Strings()
		if !slices.Equal(columnOf(predictions, "class").Strings(), classes) {
			t.Errorf("%s: the classes are not the target's", stage)
		}
		var right, rows float64
		for row, predicted := range columnOf(predictions, "predicted_class").Strings() {
			if columnOf(predictions, "part").String(row) != "test" {
				continue
			}
			if rows++; predicted == classes[row] {
				right++
			}
		}
		if accuracy := numbersOf(fit, "accuracy")[2]; accuracy != right/rows || accuracy < 0.9 {
			t.Errorf("%s: the accuracy is %v, and the predictions have %v", stage, accuracy, right/rows)
		}
		if p := numbersOf(predictions, "probability"); slices.Min(p) < 0.1 || slices.Max(p) > 1 {
			t.Errorf("%s: the likeliest of ten classes has a probability from %v to %v", stage, slices.Min(p), slices.Max(p))
		}
	}
}

// columnOf panics if the table lacks the column.
func columnOf(t *table.Table, name string) table.Column {
	c, err := t.Column(name)
	if err != nil {
		panic(err)
	}
	return c
}

func numbersOf(t *table.Table, name string) []float64 { return columnOf(t, name).Numbers() }
