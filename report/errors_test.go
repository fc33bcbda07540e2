package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

func TestAMistypedValueLeadsTheLargestErrors(t *testing.T) {
	study := pipelinetest.New(t, stages.Kinds)
	var pixels []float32
	var cells, file strings.Builder
	cells.WriteString("weight\n")
	for row := range 60 {
		weight := float32(50 + row*7%60)
		pixels = append(pixels, weight, float32(row%5), float32(row%7), float32(row%11))
		if row == 37 {
			weight *= 10
		}
		fmt.Fprintln(&cells, weight)
	}
	must(t, npy.Write(&file, array.Float32, []int{60, 2, 2}, array.AsBytes(pixels)))
	study.Write("x.npy", file.String())
	study.Write("t.csv", cells.String())
	_, page := write(t, study.Run(`
matrix: {fold: [1, 2, 3]}
stages:
  data:  {run: load_arrays, images: x.npy, tables: t.csv}
  split: {run: split, data: data, folds: 3, fold: $fold, validation: 0, group: id}
  y:     {run: target, data: data, split: split, value: weight}
  net:   {run: train, data: data, split: split, target: y, model: linear}`), "parquet")
	checkSays(t, page, "baseline", "mae")
	_, errors, _ := strings.Cut(page, "The largest prediction errors")
	errors, _, _ = strings.Cut(errors, "</table>")
	if rows := strings.Split(errors, "<tr")[1:]; len(rows) != 11 || !strings.Contains(rows[1], ">37<") {
		t.Errorf("the list is %s", errors)
	}
}
