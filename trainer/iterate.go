package trainer

import (
	"context"
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/nn"
)

// An Iteration repeats a step on each image, with a state of the image's shape that stays on the device.
type Iteration struct {
	// Steps is at least 1.
	Steps int
	// Constants are an input of the compiled step, so that iterations which differ only in them share it.
	Constants []float32
	// Start gives the first state of each of the rows.
	Start func(rows []int) []float32
	// Step returns the next state, and the result if this step is the last. Both have the shape of x.
	Step func(s nn.Scope, x, values, constants, state *nn.Node) (next, result *nn.Node)
}

// Iterate returns the result for each of the rows, one after another.
func (d *Device) Iterate(ctx context.Context, w *nn.Weights, data Data, rows []int, it Iteration) (results []float32, err error) {
	if len(rows) == 0 {
		return nil, nil
	}
	f, size := &feed{Data: data, device: d}, min(len(rows), d.inferenceBatch(data.Images))
	program, err := d.compile("iteration", func(g *graph.Graph) []*nn.Node {
		s, constants := weightParameters(g, w), vectorParameter(g, "constants", len(it.Constants))
		x, values := f.parameters(g, size)
		next, result := it.Step(s, x, values, constants, graph.ReshapeWithShape(vectorParameter(g, "state", x.Shape().Size()), x.Shape()))
		return []*nn.Node{graph.Reshape(next, -1), result}
	})
	if err != nil {
		return nil, err
	}
	defer program.Finalize()
	fixed, err := d.upload(w.Trained.Values, w.Running.Values, it.Constants)
	if err != nil {
		return nil, err
	}
	defer fixed.free()
	for _, b := range f.inBatches(ctx, rows, size) {
		if b.err != nil {
			return nil, b.err
		}
		values, err := it.run(ctx, f, program, slices.Concat(fixed, b.inputs), b.rows)
		if err != nil {
			return nil, err
		}
		results = append(results, values...)
	}
	return results[:len(rows)*array.Len(data.Images.Shape())], nil
}

// run takes all the steps on one batch, and returns its results.
func (it Iteration) run(ctx context.Context, f *feed, program compute.Executable, inputs buffers, rows []int) ([]float32, error) {
	values := it.Start(rows)
	latest, err := f.device.upload(values)
	defer func() { latest.free() }()
	for step := 0; step < it.Steps && err == nil; step++ {
		earlier := latest
		latest, err = f.execute(program, len(rows), append(inputs, earlier[0]), nil)
		earlier.free()
		if err == nil {
			err = ctx.Err()
		}
	}
	if err != nil {
		return nil, err
	}
	return values, latest[1:].download(values)
}

// Evaluate runs a function of matrices with n rows once, and fills the results.
func (d *Device) Evaluate(n int, inputs, results [][]float32, f func(inputs []*nn.Node) []*nn.Node) error {
	program, err := d.compile("function", func(g *graph.Graph) []*nn.Node {
		nodes := make([]*nn.Node, len(inputs))
		for i, input := range inputs {
			nodes[i] = graph.Reshape(vectorParameter(g, fmt.Sprint("input", i), len(input)), n, -1)
		}
		return f(nodes)
	})
	if err != nil {
		return err
	}
	defer program.Finalize()
	uploaded, err := d.upload(inputs...)
	if err != nil {
		return err
	}
	defer uploaded.free()
	outputs, err := program.Execute(uploaded, nil, d.number)
	if err != nil {
		return plain(err)
	}
	defer buffers(outputs).free()
	return buffers(outputs).download(results...)
}
