package trainer

import (
	"context"
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
)

// A Tap is where a network's values are taken.
type Tap struct {
	Layer string `json:"layer"`
	// Pool averages over the layer's pixels.
	Pool bool `json:"pool,omitempty"`
	// Most, if above 0, sums neighbouring pixels until at most so many values, or one pixel, are left.
	Most int `json:"most,omitempty"`
}

// values has a row for each image, of a network that has been built in the scope.
func (tap Tap) values(s Scope) *Node {
	x := s.Layer(tap.Layer)
	if tap.Pool && x.Rank() > 2 {
		x = averagePool(x)
	}
	for tap.Most > 0 && x.Shape().Size() > rowCount(x)*max(tap.Most, channels(x)) {
		x = halve(x)
	}
	return graph.Reshape(x, rowCount(x), -1)
}

// halve sums every two neighbours along each spatial axis.
func halve(x *Node) *Node {
	for i, dim := range spatialDims(x) {
		pads := make([]compute.PadAxis, x.Rank())
		pads[i+1].End = dim % 2
		x = graph.Pad(x, graph.ScalarZero(x.Graph(), x.DType()), pads...)
		x = graph.Add(graph.SliceAxis(x, i+1, graph.AxisRange(0).Stride(2)), graph.SliceAxis(x, i+1, graph.AxisRange(1).Stride(2)))
	}
	return x
}

// Columns is the number of values that a tap gives for one image.
func (spec Spec) Columns(tap Tap) (columns int, err error) {
	err = spec.inspect(func(s Scope) { columns = channels(tap.values(s)) })
	return columns, err
}

// inspect builds the network on one image, in a graph that is never run.
func (spec Spec) inspect(look func(Scope)) error {
	if err := spec.Check(); err != nil {
		return err
	}
	_, err := initialize(nil, func(s Scope) {
		spec.Forward(s, graph.Parameter(s.graph, "images", batchOf(dtypes.Float32, 1, spec.Input)))
		look(s)
	})
	return err
}

// takes refuses images of another shape than the network's.
func (spec Spec) takes(set images.Set) error {
	if !slices.Equal(set.Shape(), spec.Input) {
		return fmt.Errorf("the network takes images of shape %v, and these have %v", spec.Input, set.Shape())
	}
	return spec.Check()
}

// Extract is Apply for the values of one of a network's layers.
func (d *Device) Extract(ctx context.Context, n *Network, tap Tap, set images.Set, rows []int, emit func(results []float32) error) error {
	return d.ExtractSeveral(ctx, n, []Tap{tap}, set, rows, emit)
}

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
