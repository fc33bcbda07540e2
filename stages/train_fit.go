package stages

import (
	"context"
	"errors"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

const (
	fitFile         = "fit.parquet"
	predictionsFile = "predictions.parquet"
)

// writeWithFit stores the network with its fit and its predictions.
func (n *storedNetwork) writeWithFit(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error {
	fit, predictions, err := n.score(ctx, job, device, e)
	if err != nil {
		return err
	}
	n.summarize(job, fit)
	return errors.Join(n.write(job), fit.WriteParquet(job.Path(fitFile)), predictions.WriteParquet(job.Path(predictionsFile)))
}

// summarize prints the last part of a fit, after the given names and values.
func (n *storedNetwork) summarize(job *pipeline.Job, fit *table.Table, first ...any) {
	score, last := "r2", fit.Len()-1
	if n.Target.hasClasses() {
		score = "accuracy"
	}
	job.Summarize(append(first, "trait", n.Target.Label, "part", columnOf(fit, "part").String(last), score, numbersOf(fit, score)[last])...)
}

// score predicts every held-out row, and a sample of the training rows if they are many.
func (n *storedNetwork) score(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) (fit, predictions *table.Table, err error) {
	scored := [][]int{seq.Thin(e.parts[partTrain], trainer.MaxMonitored), e.parts[partValidation], e.parts[partTest]}
	progress := job.Progress(int64(len(scored[0])+len(scored[1])+len(scored[2])), "images")
	progress.Statusf("scoring")
	outputs, err := n.layerValues(ctx, device, arch.Tap{Layer: arch.OutputLayer}, e.imageSet, slices.Concat(scored...), progress)
	if err != nil {
		return nil, nil, err
	}
	var fits, predicted []*table.Table
	for i, part := range []string{partTrain, partValidation, partTest} {
		rows := scored[i]
		if len(rows) == 0 {
			continue
		}
		own, values := outputs[:len(rows)*n.Spec.Outputs], seq.Pick(e.own[0], rows)
		outputs = outputs[len(own):]
		columns, r2, accuracy := n.Target.predict(own, values)
		fits = append(fits, oneRow("part", part, "r2", r2, "accuracy", accuracy, "rows", len(rows)))
		predicted = append(predicted, table.New(
			table.Text(table.ID, seq.Pick(e.IDs, rows)), table.Text("part", slices.Repeat([]string{part}, len(rows)))).With(columns...))
	}
	return table.Stack(fits...), table.Stack(predicted...), nil
}
