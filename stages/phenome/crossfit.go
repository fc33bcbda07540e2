package phenome

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/covariates"
	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer/supervised"
)

// A crossFit gathers held-out predictions of a trait and of a sample's columns.
type crossFit struct {
	*sample
	set *artifact.ImageSet
	// targets has the trait and then the columns.
	targets [][]float64
	// sums has each target's predictions, added up over the counts of folds that held a row out.
	sums   [][]float64
	counts []float64
	// labels has the rows' groups under each split that groups them in a new way.
	labels [][]string
}

func newCrossFit(set *artifact.ImageSet, rows *sample, trait column) *crossFit {
	f := &crossFit{sample: rows, set: set, targets: [][]float64{trait.values}, counts: make([]float64, len(trait.values))}
	for _, c := range rows.columns {
		f.targets = append(f.targets, c.values)
	}
	for range f.targets {
		f.sums = append(f.sums, make([]float64, len(f.counts)))
	}
	return f
}

// add learns from a split's training and validation rows, and predicts its test rows.
func (f *crossFit) add(ctx context.Context, job *pipeline.Job, parts *artifact.Partition) error {
	ids := f.operands.IDs()
	learn := slices.Sorted(slices.Values(slices.Concat(parts.RowsIn(artifact.Train, ids), parts.RowsIn(artifact.Validation, ids))))
	test, labels := parts.RowsIn(artifact.Test, ids), table.Text("", parts.Groups).Take(table.Lookup(ids, parts.IDs)).Strings()
	if _, groups := analysis.Number(seq.Pick(labels, learn)); groups < 2 || len(test) == 0 {
		return pipeline.Errorf("split", "has %d subjects or groups to learn from and %d rows to test among the images; give the split that was made from them, with a test part", groups, len(test))
	}
	if !slices.ContainsFunc(f.labels, func(other []string) bool { return slices.Equal(labels, other) }) {
		f.labels = append(f.labels, labels)
	}
	var adjust []covariates.Covariate
	for _, c := range f.covariates {
		adjust = append(adjust, covariates.Covariate{Values: seq.Pick(c.Values, learn), Classes: c.Classes})
	}
	model, targets := covariates.NewModel(len(learn), adjust), mat.NewDense(len(learn), len(f.targets), nil)
	err := job.ForEach(ctx, len(f.targets), func(i int) error {
		targets.SetCol(i, analysis.FillGaps(seq.Pick(f.targets[i], learn), model))
		return nil
	})
	if err != nil {
		return err
	}
	images := table.Lookup(ids, f.set.IDs)
	predicted, err := supervised.PredictMany(ctx, f.set, seq.Pick(images, learn), seq.Pick(labels, learn), targets, seq.Pick(images, test))
	if err != nil {
		return err
	}
	for i, row := range test {
		f.counts[row]++
		for k, value := range predicted.RawRowView(i) {
			f.sums[k][row] += value
		}
	}
	return nil
}

// predicted is a target's mean prediction, and NaN for a row that no fold held out.
func (f *crossFit) predicted(target int) []float64 {
	return floats.DivTo(make([]float64, len(f.counts)), f.sums[target], f.counts)
}

// groups joins the rows that any of the splits kept together.
func (f *crossFit) groups() []int {
	numbers, _ := analysis.Number(partition.Link(f.operands.IDs(), f.labels...))
	return numbers
}
