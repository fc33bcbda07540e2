package arch

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
)

// A Tap is where a network's values are taken.
type Tap struct {
	Layer string `json:"layer"`
	// Pool averages over the layer's pixels.
	Pool bool `json:"pool,omitempty"`
	// Most, if above 0, sums neighbouring pixels until at most so many values, or one pixel, are left.
	Most int `json:"most,omitempty"`
}

// Values has a row for each image, of a network that has been built in the scope.
func (tap Tap) Values(s nn.Scope) *nn.Node {
	x := s.Layer(tap.Layer)
	if tap.Pool && x.Rank() > 2 {
		x = nn.AveragePool(x)
	}
	for tap.Most > 0 && x.Shape().Size() > nn.BatchSize(x)*max(tap.Most, nn.Channels(x)) {
		x = halve(x)
	}
	return graph.Reshape(x, nn.BatchSize(x), -1)
}

// halve sums every two neighbours along each spatial axis.
func halve(x *nn.Node) *nn.Node {
	for i, dim := range nn.SpatialDims(x) {
		pads := make([]compute.PadAxis, x.Rank())
		pads[i+1].End = dim % 2
		x = graph.Pad(x, graph.ScalarZero(x.Graph(), x.DType()), pads...)
		x = graph.Add(graph.SliceAxis(x, i+1, graph.AxisRange(0).Stride(2)), graph.SliceAxis(x, i+1, graph.AxisRange(1).Stride(2)))
	}
	return x
}

// Columns is the number of values that a tap gives for one image.
func (spec Spec) Columns(tap Tap) (columns int, err error) {
	err = spec.inspect(func(s nn.Scope) { columns = nn.Channels(tap.Values(s)) })
	return columns, err
}
