package trainer

import "github.com/dcid/dcid/trainer/nn"

// FirstWeights is what the training starts from.
func (t *Training) FirstWeights() (*nn.Weights, error) {
	return t.declare(&feed{Data: t.Data}, t.random(weightStream, 0))
}

// Burst is the number of steps in one execution on the device.
func (t *Training) Burst(d *Device) int { return t.burst(d) }

// ImitateGPU makes the device take a GPU's paths, with or without room for resident images.
func (d *Device) ImitateGPU(room bool) {
	d.gpu, d.card = true, &card{}
	if !room {
		d.card.resident.Store(maxResidentBytes)
	}
}

// ResidentBytes is the size of the images that are kept on the device.
func (d *Device) ResidentBytes() int64 { return d.card.resident.Load() }
