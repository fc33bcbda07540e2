package trainer

import (
	"time"

	"github.com/gomlx/compute"

	"github.com/dcid/dcid/trainer/nn"
)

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

// Stack lets the device stack up to so many networks. Each waits for the others, however long they take.
func (d *Device) Stack(widest int) {
	d.widest, d.card = widest, &card{stacks: stackQueue{longerWait: time.Hour}}
}

// StackWidth is the width of the training's stack on the device.
func (t *Training) StackWidth(d *Device) (int, error) { return t.stackWidth(d) }

// Spy has the device compile afresh, with its backend wrapped.
func (d *Device) Spy(wrap func(compute.Backend) compute.Backend) {
	d.backend, d.programs = wrap(d.backend), &programCache{}
}

// Threads is how many the device may use now.
func (d *Device) Threads() int { return d.threads() }
