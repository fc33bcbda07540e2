package stages

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

// A network is stored as its description and one vector: the trained weights, then the running statistics.
const (
	networkFile = "network.json"
	weightsFile = "weights.npy"
)

// A storedNetwork is a network with the units of its output.
type storedNetwork struct {
	trainer.Network
	Target targetFit `json:"target"`
}

func (n *storedNetwork) classifies() bool { return len(n.Target.Classes) > 0 }

func (n *storedNetwork) criterion() trainer.Criterion {
	if n.classifies() {
		return trainer.CrossEntropy
	}
	return trainer.SquaredError
}

func (n *storedNetwork) write(job *pipeline.Job) error {
	if err := job.WriteJSON(networkFile, n); err != nil {
		return err
	}
	file, err := os.Create(job.Path(weightsFile))
	if err != nil {
		return err
	}
	values := slices.Concat(n.Weights.Trained.Values, n.Weights.Running.Values)
	return errors.Join(npy.Write(file, array.Float32, []int{len(values)}, array.AsBytes(values)), file.Close())
}

func readNetwork(ctx context.Context, a *pipeline.Artifact) (*storedNetwork, error) {
	n := &storedNetwork{}
	if err := a.ReadJSON(networkFile, n); err != nil {
		return nil, err
	}
	file, err := npy.Open(a.Path(weightsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stored, err := file.Array("")
	if err != nil {
		return nil, err
	}
	values, err := array.Values[float32](ctx, stored)
	if err != nil {
		return nil, err
	}
	w := &n.Weights
	if want := w.Trained.Size() + w.Running.Size(); len(values) != want {
		return nil, fmt.Errorf("%s has %d values, and the network needs %d", weightsFile, len(values), want)
	}
	w.Trained.Values, w.Running.Values = values[:w.Trained.Size()], values[w.Trained.Size():]
	return n, nil
}

// openDevice opens the run's backend for one step.
func openDevice(job *pipeline.Job) (*trainer.Device, error) {
	device, err := trainer.Open(job.Backend(), job.Threads)
	if err == nil {
		job.Note("backend", device.String())
	}
	return device, err
}
