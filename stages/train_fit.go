package stages

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

const (
	fitFile         = "fit.parquet"
	predictionsFile = "predictions.parquet"
)

// writeFit scores the network on every held-out row, and on a sample of the training rows if they are many.
func writeFit(ctx context.Context, job *pipeline.Job, device *trainer.Device, network *storedNetwork, e *examples) error {
	parts := []string{partTrain, partValidation, partTest}
	scored := [][]int{thin(e.parts[partTrain], mostMonitored), e.parts[partValidation], e.parts[partTest]}
	rows := slices.Concat(scored...)
	progress := job.Progress(int64(len(rows)), "images")
	progress.Statusf("scoring")
	var predicted []float64
	err := device.Extract(ctx, &network.Network, trainer.Tap{Layer: trainer.OutputLayer}, e.imageSet, rows, func(outputs []float32) error {
		for _, output := range outputs {
			predicted = append(predicted, network.Target.Mean+network.Target.SD*float64(output))
		}
		progress.Add(int64(len(outputs)))
		return nil
	})
	if err != nil {
		return err
	}

	var ids, partOf []string
	var values []float64
	var fits []*table.Table
	for i, part := range parts {
		first := len(ids)
		for _, row := range scored[i] {
			ids, partOf, values = append(ids, e.IDs[row]), append(partOf, part), append(values, e.own[0][row])
		}
		if len(ids) == first {
			continue
		}
		r2 := rSquared(predicted[first:len(ids)], values[first:])
		fits = append(fits, table.New(
			table.Text("part", []string{part}), table.Float64("r2", []float64{r2}), table.Int("rows", []int{len(ids) - first})))
		if len(ids) == len(rows) {
			job.Summarize("trait", network.Target.Label, "part", part, "r2", r2)
		}
	}
	if err := table.Stack(fits...).WriteParquet(job.Path(fitFile)); err != nil {
		return err
	}
	return table.New(table.Text(table.ID, ids), table.Text("part", partOf), table.Float64("value", values), table.Float64("predicted", predicted)).
		WriteParquet(job.Path(predictionsFile))
}

// rSquared is missing where the values do not vary.
func rSquared(predicted, values []float64) float64 {
	if slices.Min(values) == slices.Max(values) {
		return math.NaN()
	}
	return stat.RSquaredFrom(predicted, values, nil)
}
