package artifact

import (
	"context"
	"errors"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/arch"
)

// attributesFile stands beside a network's files, whose weights are those of both encoder and generator.
const attributesFile = "attributes.json"

// A Disentangler is a trained encoder and generator.
type Disentangler struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Disentangler) Sort() pipeline.Sort {
	return pipeline.Sort{Accepts: []string{SortDisentangler}, Reads: []string{attributesFile, networkFile, weightsFile}}
}

// CheckImages is [Network.CheckImages].
func (d Disentangler) CheckImages(setting string, data Images) error {
	_, err := Network(d).CheckImages(setting, data)
	return err
}

// An Autoencoder is the content of a [Disentangler].
type Autoencoder struct {
	arch.Network
	Attributes []Attribute
}

// An Attribute is one that the encoder reads: its units or classes, and some values to show.
type Attribute struct {
	Scale
	Examples []float64 `json:"examples"`
}

// Write stores an artifact of [SortDisentangler].
func (m *Autoencoder) Write(job *pipeline.Job) error {
	network := Predictor{Network: m.Network}
	return errors.Join(network.Write(job), job.WriteJSON(attributesFile, m.Attributes))
}

// Read gives the encoder and the generator.
func (d Disentangler) Read(ctx context.Context) (*Autoencoder, error) {
	network, err := Network(d).Read(ctx)
	if err != nil {
		return nil, err
	}
	m := &Autoencoder{Network: network.Network}
	return m, d.Artifact().ReadJSON(attributesFile, &m.Attributes)
}
