package trainer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/dcid/dcid/trainer/cpu"
	"github.com/dcid/dcid/trainer/nn"
	"github.com/dcid/dcid/trainer/vmap"
)

// catch returns the error with which GoMLX panics, without its stack trace.
func catch(build func()) error {
	if err := exceptions.TryCatch[error](build); err != nil {
		return plain(err)
	}
	return nil
}

func plain(err error) error {
	message := err.Error()
	if strings.Contains(message, "RESOURCE_EXHAUSTED") || strings.Contains(message, "Out of memory") {
		return errors.New("the GPU is out of memory: lower `batch` or `width`, set `precision: bf16`, or run fewer networks at once with --jobs")
	}
	return errors.New(message)
}

// compile builds a graph, whose inputs are its parameters in the order that they are made.
func (d *Device) compile(name string, build func(g *graph.Graph) []*nn.Node) (program compute.Executable, err error) {
	kept := &capturingBackend{Backend: d.backend}
	if d.width > 1 {
		kept.Backend = vmap.Backend(d.backend, d.width)
	}
	g := graph.NewGraph(kept, name)
	var outputs []*nn.Node
	if err := catch(func() { outputs = build(g) }); err != nil {
		return nil, fmt.Errorf("building the %s graph: %w", name, err)
	}
	compile := func() (compute.Executable, error) {
		err := g.Compile(outputs...)
		return kept.executable, err
	}
	if d.programs != nil {
		program, err = d.programs.get(g, outputs, d.width, compile)
	} else {
		program, err = compile()
	}
	if err != nil {
		return nil, fmt.Errorf("compiling the %s graph: %w", name, plain(err))
	}
	if d.width > 1 {
		return seat{stackedProgram{program, d.width}, d.place, &d.card.stacks}, nil
	}
	return program, nil
}

// A capturingBackend keeps the executable that GoMLX compiles, so that buffers pass
// from step to step without being wrapped in tensors.
type capturingBackend struct {
	compute.Backend
	executable compute.Executable
}

type capturingBuilder struct {
	compute.Builder
	backend *capturingBackend
}

func (k *capturingBackend) Builder(name string) compute.Builder {
	return capturingBuilder{k.Backend.Builder(name), k}
}

func (b capturingBuilder) Compile() (_ compute.Executable, err error) {
	b.backend.executable, err = b.Builder.Compile()
	return b.backend.executable, err
}

// vectorParameter has one value for an empty vector, as [Device.upload] has: no backend takes a buffer of none.
func vectorParameter(g *graph.Graph, name string, size int) *nn.Node {
	return graph.Parameter(g, name, shapes.Make(dtypes.Float32, max(1, size)))
}

// weightParameters makes the graph's next two inputs the weights.
func weightParameters(g *graph.Graph, w *nn.Weights) nn.Scope {
	return nn.Bind(g, w, vectorParameter(g, cpu.FixedPrefix+"trained", w.Trained.Size()), vectorParameter(g, cpu.FixedPrefix+"running", w.Running.Size()))
}
