package stages

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// A network is stored as its description and one vector: the trained weights, then the running statistics.
const (
	networkFile = "network.json"
	weightsFile = "weights.npy"
)

// A storedNetwork is a network with the units of its output.
type storedNetwork struct {
	arch.Network
	Target targetFit `json:"target"`
}

func (n *storedNetwork) write(job *pipeline.Job) error { return n.writeAs(job, "") }

// writeAs puts a prefix before the files' names, in an artifact that has several networks.
func (n *storedNetwork) writeAs(job *pipeline.Job, prefix string) error {
	if err := job.WriteJSON(prefix+networkFile, n); err != nil {
		return err
	}
	values := slices.Concat(n.Weights.Trained.Values, n.Weights.Running.Values)
	return writeFloats(job.Path(prefix+weightsFile), []int{len(values)}, values)
}

func readNetwork(ctx context.Context, a *pipeline.Artifact) (*storedNetwork, error) {
	return readNetworkAs(ctx, a, "")
}

func readNetworkAs(ctx context.Context, a *pipeline.Artifact, prefix string) (*storedNetwork, error) {
	n := &storedNetwork{}
	if err := a.ReadJSON(prefix+networkFile, n); err != nil {
		return nil, err
	}
	file, err := npy.Open(a.Path(prefix + weightsFile))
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
