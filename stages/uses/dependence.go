package uses

import (
	"context"
	"math"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/probe"
)

// mostMeasured bounds the rows on which the remaining dependence is measured.
const mostMeasured = 20_000

// lastPart is the test rows, or else the last part that has enough rows to measure.
func lastPart(e *training.Examples) (part string, rows []int) {
	for _, part = range []string{artifact.Test, artifact.Validation, artifact.Train} {
		if rows = seq.Thin(e.Parts[part], mostMeasured); len(rows) >= dcor.FewestRows {
			break
		}
	}
	return part, rows
}

// measureDependence takes x and y with the same rows, of which there may be too few, or none.
func measureDependence(ctx context.Context, job *pipeline.Job, rows int, x, y []float32) (artifact.Dependence, error) {
	if rows < dcor.FewestRows {
		return artifact.Dependence{DCor: math.NaN(), RStar: math.NaN(), Rows: rows}, nil
	}
	c, err := dcor.Compare(ctx, dcor.Options{Threads: job.Threads()}, analysis.FromFloat32(x, rows), analysis.FromFloat32(y, rows))
	if err != nil {
		return artifact.Dependence{}, err
	}
	return dependenceOf(c, 0, 1, rows), nil
}

func dependenceOf(c *dcor.Comparison, x, y, rows int) artifact.Dependence {
	return artifact.Dependence{DCor: c.DCor(x, y), RStar: c.RStar(x, y), Rows: rows}
}

// notProbed stands where no probe was trained.
var notProbed = artifact.Probed{Probe: math.NaN(), Chance: math.NaN()}

// measureProbe reads a trait from the features of some rows. Each row has a group, and a value in the trait's units or classes.
func measureProbe(ctx context.Context, device *trainer.Device, features []float32, groups []string, y artifact.Scale, values []float64) (artifact.Probed, error) {
	if _, count := analysis.Number(groups); count < probe.FewestGroups || slices.Min(values) == slices.Max(values) {
		return notProbed, nil
	}
	task := probe.Task{Features: analysis.FromFloat32(features, len(values)), Groups: groups, Classes: len(y.Classes)}
	for _, value := range values {
		task.Values = append(task.Values, y.Standardize(value))
	}
	outputs, err := task.Predict(ctx, device)
	if err != nil {
		return notProbed, err
	}
	predicted, _ := y.Predict(outputs)
	r2, accuracy := y.Score(predicted, values)
	if !y.HasClasses() {
		return artifact.Probed{Probe: r2}, nil
	}
	counts := make([]int, len(y.Classes))
	for _, class := range values {
		counts[int(class)]++
	}
	return artifact.Probed{Probe: accuracy, Chance: float64(slices.Max(counts)) / float64(len(values))}, nil
}
