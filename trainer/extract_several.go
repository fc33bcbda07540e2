package trainer

import (
	"context"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/io/images"
)

// ExtractSeveral is [Device.Extract] for several taps in one pass. A row has the
// values of each tap in turn.
func (d *Device) ExtractSeveral(ctx context.Context, n *Network, taps []Tap, set images.Set, rows []int, emit func(results []float32) error) error {
	if err := n.Spec.takes(set); err != nil {
		return err
	}
	return d.Apply(ctx, &n.Weights, Data{Images: set}, rows, func(s Scope, x, _ *Node) *Node {
		n.Spec.Forward(s, x)
		var values []*Node
		for _, tap := range taps {
			values = append(values, tap.values(s))
		}
		return graph.Concatenate(values, 1)
	}, emit)
}
