package stages

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/images"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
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
	if n.classifies() {
		score = "accuracy"
	}
	job.Summarize(append(first, "trait", n.Target.Label, "part", columnOf(fit, "part").String(last), score, numbersOf(fit, score)[last])...)
}

// score predicts every held-out row, and a sample of the training rows if they are many.
func (n *storedNetwork) score(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) (fit, predictions *table.Table, err error) {
	scored := [][]int{thin(e.parts[partTrain], mostMonitored), e.parts[partValidation], e.parts[partTest]}
	progress := job.Progress(int64(len(scored[0])+len(scored[1])+len(scored[2])), "images")
	progress.Statusf("scoring")
	outputs, err := n.layerValues(ctx, device, trainer.Tap{Layer: trainer.OutputLayer}, e.imageSet, slices.Concat(scored...), progress)
	if err != nil {
		return nil, nil, err
	}
	var fits, predicted []*table.Table
	for i, part := range []string{partTrain, partValidation, partTest} {
		rows := scored[i]
		if len(rows) == 0 {
			continue
		}
		own, values := outputs[:len(rows)*n.Spec.Outputs], analysis.Take(e.own[0], rows)
		outputs = outputs[len(own):]
		r2, accuracy := math.NaN(), math.NaN()
		var columns []table.Column
		if n.classifies() {
			columns, accuracy = n.predictClasses(own, values)
		} else {
			columns, r2 = n.predictNumbers(own, values)
		}
		fits = append(fits, oneRow("part", part, "r2", r2, "accuracy", accuracy, "rows", len(rows)))
		predicted = append(predicted, table.New(
			table.Text(table.ID, analysis.Take(e.IDs, rows)), table.Text("part", slices.Repeat([]string{part}, len(rows)))).With(columns...))
	}
	return table.Stack(fits...), table.Stack(predicted...), nil
}

// layerValues holds a layer's values for the rows, one row after another.
func (n *storedNetwork) layerValues(ctx context.Context, device *trainer.Device, tap trainer.Tap, set images.Set, rows []int, progress *pipeline.Progress) ([]float32, error) {
	columns, err := n.Spec.Columns(tap)
	if err != nil {
		return nil, err
	}
	all := make([]float32, 0, len(rows)*columns)
	err = device.Extract(ctx, &n.Network, tap, set, rows, func(values []float32) error {
		all = append(all, values...)
		progress.Add(int64(len(values) / columns))
		return nil
	})
	return all, err
}

func (n *storedNetwork) predictNumbers(outputs []float32, values []float64) (columns []table.Column, r2 float64) {
	predicted := make([]float64, len(outputs))
	for i, output := range outputs {
		predicted[i] = n.Target.Mean + n.Target.SD*float64(output)
	}
	return []table.Column{table.Float64("value", values), table.Float64("predicted", predicted)}, rSquared(predicted, values)
}

// predictClasses takes each row's logits, and its class as a position in the target's classes.
func (n *storedNetwork) predictClasses(logits []float32, classes []float64) (columns []table.Column, accuracy float64) {
	names, rows, right := n.Target.Classes, len(classes), 0
	actual, predicted, probability := make([]string, rows), make([]string, rows), make([]float64, rows)
	for i, class := range classes {
		own := logits[i*len(names):][:len(names)]
		best, sum := largest(own), 0.0
		for _, logit := range own {
			sum += math.Exp(float64(logit - own[best]))
		}
		actual[i], predicted[i], probability[i] = names[int(class)], names[best], 1/sum
		if best == int(class) {
			right++
		}
	}
	return []table.Column{table.Text("class", actual), table.Text("predicted_class", predicted), table.Float64("probability", probability)},
		float64(right) / float64(rows)
}

// largest is the position of the first of the largest values.
func largest(values []float32) int { return max(0, slices.Index(values, slices.Max(values))) }

// rSquared is missing where the values do not vary.
func rSquared(predicted, values []float64) float64 {
	if slices.Min(values) == slices.Max(values) {
		return math.NaN()
	}
	return stat.RSquaredFrom(predicted, values, nil)
}
