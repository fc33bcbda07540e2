package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// mostErrors is how many of a stage's prediction errors are listed.
const mostErrors = 10

// A miss is a test row's prediction, with its error in standard deviations of the trait.
type miss struct {
	artifact.Prediction
	trait string
	error float64
}

// largestErrors lists the test rows that a stage's networks predict worst. They often have a wrong value or a damaged image.
func (b *builder) largestErrors(o pipeline.Output) *grid {
	if !slices.Contains(o.Kind.Makes, artifact.SortTraining) {
		return nil
	}
	var worst []miss
	for _, cell := range o.Cells {
		target, err := view[artifact.Training](cell).Target()
		if !b.ok(err) || target.HasClasses() {
			continue
		}
		predictions, err := view[artifact.Training](cell).Predictions()
		b.ok(err)
		for _, p := range predictions {
			if p.Part == artifact.Test {
				worst = append(worst, miss{p, target.Name(), (p.Predicted - p.Value) / target.SD})
			}
		}
		worst = largestMisses(worst)
	}
	summary := pipeline.Summary{Columns: []string{"id", "trait", "true", "predicted", "error in SD"}}
	for _, m := range worst {
		summary.Rows = append(summary.Rows, []any{m.ID, m.trait, m.Value, m.Predicted, m.error})
	}
	return newGrid(summary, 1)
}

// largestMisses keeps a row's largest error for each trait, since repeats of a study predict it again.
func largestMisses(all []miss) (largest []miss) {
	slices.SortStableFunc(all, func(a, b miss) int { return cmp.Compare(math.Abs(b.error), math.Abs(a.error)) })
	for _, m := range all {
		if len(largest) < mostErrors && !slices.ContainsFunc(largest, func(l miss) bool { return l.ID == m.ID && l.trait == m.trait }) {
			largest = append(largest, m)
		}
	}
	return largest
}
