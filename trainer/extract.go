package trainer

import (
	"context"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// Extract is Apply for the values of one of a network's layers.
func (d *Device) Extract(ctx context.Context, n *arch.Network, tap arch.Tap, set images.Set, rows []int, emit func(results []float32) error) error {
	return d.ExtractSeveral(ctx, n, []arch.Tap{tap}, set, rows, emit)
}

// ExtractSeveral is [Device.Extract] for several taps in one pass. A row has the
// values of each tap in turn.
func (d *Device) ExtractSeveral(ctx context.Context, n *arch.Network, taps []arch.Tap, set images.Set, rows []int, emit func(results []float32) error) error {
	if err := n.Spec.Takes(set.Shape()); err != nil {
		return err
	}
	return d.Apply(ctx, &n.Weights, Data{Images: set}, rows, func(s nn.Scope, x, _ *nn.Node) *nn.Node {
		n.Spec.Forward(s, x)
		var values []*nn.Node
		for _, tap := range taps {
			values = append(values, tap.Values(s))
		}
		return graph.Concatenate(values, 1)
	}, emit)
}

// Collect returns an emit function that appends all results to a slice.
func Collect(all *[]float32) func(results []float32) error {
	return func(results []float32) error {
		*all = append(*all, results...)
		return nil
	}
}
