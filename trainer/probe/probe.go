// Package probe measures how well a variable can be read from features, by training a small network to read it.
package probe

import (
	"context"
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

const (
	// folds is the number of parts. Each is predicted by a probe that learns from three others, and whose epoch the fifth chooses.
	folds = 5
	// FewestGroups is the least that fills the folds.
	FewestGroups = 4 * folds

	hidden, batch, rate = 128, 64, 0.005
	// A probe takes about so many steps, in at most so many epochs.
	steps, maxEpochs = 800, 40
)

// A Task is a variable to read from features.
type Task struct {
	// Features has a row for each of Groups, which names the row's subject or family.
	Features *mat.Dense
	Groups   []string
	// Values has each row's class, numbered from 0, or its standardised number.
	Values []float32
	// Classes is the number of classes, or 0 for a number.
	Classes int
}

// Predict gives each row's logits or number, from a probe that has seen no row of its group.
// The probe is a linear map beside one hidden layer. Its input is whitened, so that it finds
// a faint direction as easily as a strong one.
func (t Task) Predict(ctx context.Context, d *trainer.Device) ([]float32, error) {
	features, err := whitened(t.Features)
	if err != nil {
		return nil, err
	}
	data := trainer.Data{Images: features}.With(t.Values)
	outputs, criterion := 1, losses.Criterion(losses.SquaredError)
	if t.Classes > 0 {
		outputs, criterion = t.Classes, losses.CrossEntropy
	}
	read := func(s nn.Scope, x, _ *nn.Node) *nn.Node {
		x = nn.Flatten(x)
		units := nn.ReLU.Apply(s.In("hidden").Linear(x, hidden))
		return graph.Add(s.In("linear").Linear(x, outputs), s.In("output").Linear(units, outputs))
	}
	parts := t.folds()
	predicted := make([]float32, len(t.Groups)*outputs)
	for k, held := range parts {
		others := slices.Concat(parts[k+1:], parts[:k])
		rows := slices.Concat(others[1:]...)
		result, err := d.Train(ctx, &trainer.Training{
			Data: data, Rows: rows, Validation: others[0], KeepBest: true, Average: true, Seed: uint64(k),
			Epochs: min(maxEpochs, steps*batch/len(rows)+1), Batch: batch, Rate: rate, OneCycle: true, Decay: 1,
			Loss: func(s nn.Scope, x, values *nn.Node) *nn.Node { return criterion(read(s, x, nil), values) },
		})
		if err != nil {
			return nil, err
		}
		var results []float32
		if err := d.Apply(ctx, &result.Weights, trainer.Data{Images: features}, held, read, trainer.Collect(&results)); err != nil {
			return nil, err
		}
		for i, row := range held {
			copy(predicted[row*outputs:], results[i*outputs:][:outputs])
		}
	}
	return predicted, nil
}

// folds deals whole groups to the parts in turn, in a random order.
func (t Task) folds() [][]int {
	positions := partition.Positions(t.Groups, nil, 0)
	order := slices.Compact(slices.Sorted(slices.Values(positions)))
	parts := make([][]int, folds)
	for row, position := range positions {
		rank, _ := slices.BinarySearch(order, position)
		parts[rank%folds] = append(parts[rank%folds], row)
	}
	return parts
}

// whitened is the principal components with a variance of 1, as images of one pixel.
func whitened(x *mat.Dense) (*images.Floats, error) {
	pca, err := analysis.FitPCA(x, 1)
	rows, _ := x.Dims()
	width := len(pca.Variances)
	if err != nil || width == 0 {
		return &images.Floats{Dims: []int{1, 1, 1}, Values: make([]float32, rows)}, err
	}
	values := analysis.ToFloat32(pca.Apply(x))
	for i := range values {
		values[i] /= float32(math.Sqrt(pca.Variances[i%width]))
	}
	return &images.Floats{Dims: []int{1, 1, width}, Values: values}, nil
}
