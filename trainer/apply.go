package trainer

import (
	"context"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/nn"
)

// An applier runs a function of fixed weights, whose result has a row for each image.
type applier struct {
	feed    *feed
	program compute.Executable
	size    int // of a batch
	columns int
}

// inferenceBatch is the number of images that keeps a processor's work in its cache, or a GPU busy.
func (d *Device) inferenceBatch(set images.Set) int {
	values := 1 << 20
	if d.gpu {
		values *= 16
	}
	return min(max(1, values/array.Len(set.Shape())), 4096)
}

func (d *Device) newApplier(w *nn.Weights, data Data, size int, f nn.Function) (*applier, error) {
	a := &applier{feed: &feed{Data: data, device: d}, size: size}
	var err error
	a.program, err = d.compile("inference", func(g *graph.Graph) []*nn.Node {
		s := weightParameters(g, w).Multiplying(d.products(d.appliesBF16))
		x, values := a.feed.parameters(g, size)
		result := graph.Reshape(f(s, x, values), size, -1)
		a.columns = nn.Channels(result)
		return []*nn.Node{result}
	})
	return a, err
}

// run emits the results for the rows, a batch at a time.
func (a *applier) run(ctx context.Context, weights buffers, rows []int, emit func(results []float32) error) error {
	results := make([]float32, a.size*a.columns)
	for i, b := range a.feed.inBatches(ctx, rows, a.size) {
		if b.err != nil {
			return b.err
		}
		if err := a.apply(weights, b.inputs, results); err != nil {
			return err
		}
		if err := emit(results[:min(a.size, len(rows)-i*a.size)*a.columns]); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) apply(weights, inputs buffers, results []float32) error {
	outputs, err := a.feed.execute(a.program, a.size, slices.Concat(weights, inputs), nil)
	if err != nil {
		return err
	}
	defer outputs.free()
	return outputs.download(results)
}

// Apply runs a function of fixed weights on the rows, by default in float32. Each row's
// result must depend on that row alone. emit gets the results of consecutive
// rows, row by row, in a slice that it may not keep.
func (d *Device) Apply(ctx context.Context, w *nn.Weights, data Data, rows []int, f nn.Function, emit func(results []float32) error) error {
	if len(rows) == 0 {
		return nil
	}
	weights, err := d.upload(w.Trained.Values, w.Running.Values)
	if err != nil {
		return err
	}
	defer weights.free()
	if d.backend.Name() == "cpu" {
		size := min(len(rows), d.coreBatch(data.Images, w))
		p := &byCore{device: d, weights: weights, compile: func(core *Device) (*applier, error) { return core.newApplier(w, data, size, f) }}
		return p.run(ctx, rows, emit)
	}
	a, err := d.newApplier(w, data, min(len(rows), d.inferenceBatch(data.Images)), f)
	if err != nil {
		return err
	}
	defer a.program.Finalize()
	return a.run(ctx, weights, rows, emit)
}
