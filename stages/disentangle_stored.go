package stages

import (
	"context"
	"errors"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

// attributesFile stands beside a network's files, whose weights are those of both encoder and generator.
const attributesFile = "attributes.json"

// A storedDisentangler is a trained encoder and generator.
type storedDisentangler struct {
	arch.Network
	attributes []attributeScale
}

// An attributeScale is what is kept of an attribute: its units or classes, and some values to show.
type attributeScale struct {
	targetFit
	Examples []float64 `json:"examples"`
}

func (m *storedDisentangler) graphs() losses.Disentangler {
	d := losses.Disentangler{Spec: m.Spec}
	for _, a := range m.attributes {
		d.Classes = append(d.Classes, len(a.Classes))
	}
	return d
}

func (m *storedDisentangler) write(job *pipeline.Job) error {
	network := storedNetwork{Network: m.Network}
	return errors.Join(network.write(job), job.WriteJSON(attributesFile, m.attributes))
}

func readDisentangler(ctx context.Context, a *pipeline.Artifact) (*storedDisentangler, error) {
	network, err := readNetwork(ctx, a)
	if err != nil {
		return nil, err
	}
	m := &storedDisentangler{Network: network.Network}
	return m, a.ReadJSON(attributesFile, &m.attributes)
}

// apply holds the results of one of the model's graphs for all of the rows.
func (m *storedDisentangler) apply(ctx context.Context, device *trainer.Device, data trainer.Data, rows []int, f nn.Function) (all []float32, err error) {
	err = device.Apply(ctx, &m.Weights, data, rows, f, trainer.Collect(&all))
	return all, err
}
