package trainer

import (
	"context"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

// Try takes one gradient of a small convolutional network, which needs all the libraries that a training does.
func (d *Device) Try() error {
	spec := arch.Spec{Model: "cnn3d", Input: []int{8, 8, 8, 1}, Width: 0.25, Features: 4, Outputs: 1}
	blank := &images.Floats{Dims: spec.Input, Values: make([]float32, 2*8*8*8)}
	_, err := d.Gradient(context.Background(), &Training{
		Data: Data{Images: blank, Values: []float32{0, 1}, Columns: 1}, Rows: []int{0, 1},
		Loss: losses.Regression(spec), Epochs: 1, Batch: 2, Rate: 1e-3,
	})
	return err
}
