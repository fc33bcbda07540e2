// Package trainer has the training loop with its defaults, and the devices that run
// networks. Its subpackages have the layers, architectures, losses, attribution
// methods, attacks and the CPU backend.
package trainer

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer/cpu"
	"github.com/dcid/dcid/trainer/nn"
)

// A Training is a loss to minimise with AdamW, and how.
type Training struct {
	Data Data
	// Rows are trained on. Validation rows, if any, are scored after each epoch.
	Rows, Validation []int
	// Loss gives each row's loss. The weights are those that it asks its scope for.
	Loss nn.Function
	// Blocks, if any, names scopes that hold all the weights, in the order in which the
	// loss first asks for them. Each step then updates one after the other on its batch,
	// from the loss as the earlier ones left it: block stochastic gradient descent.
	Blocks []string

	Epochs, Batch int
	Rate, Decay   float64
	// NewRate, if it is above Rate, is that of the weights which are not pretrained.
	NewRate float64
	// OneCycle makes Rate the peak of a rise and fall, and not a constant.
	OneCycle bool
	// BF16 multiplies in bfloat16, where the device can.
	BF16    bool
	Augment Augmentation
	// Average validates and returns a running average of the weights, which is less noisy than the last step's.
	Average bool
	// KeepBest returns the weights of the epoch with the lowest validation loss.
	KeepBest bool
	// Patience, if above 0, implies KeepBest, and ends the training after so many epochs without a new lowest loss.
	Patience int
	Seed     uint64
	// Place, modulo the width, is the training's in a stack on a GPU. Only trainings of different places run together.
	Place uint

	Hooks
}

// Hooks let a caller follow a training, and resume it.
type Hooks struct {
	// Save, if set, stores a checkpoint: now and then, and when the context ends.
	Save func(write func(io.Writer) error) error
	// Resume is a checkpoint of the same training to go on from, or nil.
	Resume []byte
	// Progress, if set, is told now and then how many images have been trained on, and the epoch's mean loss so far.
	// Its first call comes before any step, with a loss of NaN. So does any that adds the images of a checkpoint.
	Progress func(images int, loss float64)
}

// An Epoch is one pass over the training rows.
type Epoch struct {
	// Loss is the mean while training. Validation is NaN if there are no such rows.
	Loss, Validation float64
	// Rate is that of the last step.
	Rate float64
}

// A Result is what a training ends with.
type Result struct {
	Weights nn.Weights
	History []Epoch
	// Curve has about twenty points, or one for each epoch if they are more.
	Curve []Point
	// Kept is the epoch, from 1, that the weights are from.
	Kept int
}

func (t *Training) keepsBest() bool { return t.KeepBest || t.Patience > 0 }

// Images is how many the training sees, unless it stops early.
func (t *Training) Images() int { return t.Epochs * len(t.Rows) }

func (t *Training) declare(f *feed, random *rand.Rand) (*nn.Weights, error) {
	return nn.Declare(random, func(s nn.Scope) {
		x, values := f.parameters(s.Graph(), t.fullBatch())
		t.Loss(s, x, values)
	})
}

func (t *Training) stepper(d *Device, w *nn.Weights) stepper {
	return stepper{weights: w, loss: t.Loss, blocks: t.Blocks, products: d.products(t.BF16), average: t.Average, full: t.fullBatch(),
		boost: t.NewRate / t.Rate}
}

// Memory estimates the bytes that the training takes on the built-in CPU backend.
func (t *Training) Memory() (int64, error) {
	f := &feed{Data: t.Data, device: &Device{backend: planner()}}
	w, err := t.declare(f, nil)
	if err != nil {
		return 0, err
	}
	step, err := t.stepper(f.device, w).compile(f, 1, t.fullBatch())
	if err != nil {
		return 0, err
	}
	// The weights and both moments stand on the host, before a step and after it, and the weights
	// are packed for both passes; batches are loaded ahead.
	const vectors = 11
	threads := runtime.GOMAXPROCS(0)
	arena, batches := cpu.Memory(step, threads), 2+cpuLoaders(threads)
	return int64(arena + vectors*4*w.Trained.Size() + batches*t.fullBatch()*images.Bytes(t.Data.Images)), nil
}

// Settings lists the values that the training uses, under their names in a manifest.
func (t *Training) Settings() map[string]string {
	return map[string]string{
		"epochs": fmt.Sprint(t.Epochs), "batch": fmt.Sprint(t.Batch), "rate": fmt.Sprint(t.Rate), "decay": fmt.Sprint(t.Decay),
		"shift": fmt.Sprint(t.Augment.Shift),
	}
}
