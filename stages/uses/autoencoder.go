package uses

import (
	"context"

	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
)

// An autoencoder is a stored encoder and generator, with the graphs that run them.
type autoencoder struct{ artifact.Autoencoder }

func (m *autoencoder) graphs() losses.Disentangler {
	d := losses.Disentangler{Spec: m.Spec}
	for _, a := range m.Attributes {
		d.Classes = append(d.Classes, len(a.Classes))
	}
	return d
}

// apply holds the results of one of the model's graphs for all of the rows.
func (m *autoencoder) apply(ctx context.Context, device *trainer.Device, data trainer.Data, rows []int, f nn.Function) (all []float32, err error) {
	err = device.Apply(ctx, &m.Weights, data, rows, f, trainer.Collect(&all))
	return all, err
}
