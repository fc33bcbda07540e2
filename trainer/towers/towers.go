// Package towers is the second round of training, which the default estimator turns to when the
// traits' own networks leave their shared signal in doubt. docs/estimator.md has its loss.
//
// One network serves both traits, and a narrow one serves each. A narrow network has room for
// little but its trait's private factor, so what the traits share is computed once, in the first.
package towers

import (
	"context"
	"math"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

const (
	// Runs is the number of trainings, each from its own seed.
	Runs = 2
	// FewestRows is the number of training rows under which the networks would learn little but noise.
	FewestRows = 2000

	// budget is how many images a training sees in all.
	budget          = 80_000
	features, batch = 32, 64
	rate            = 0.005
)

// widths are those of the shared network and the private ones, as shares of the default architecture's.
var widths = [3]float64{0.5, 0.25, 0.25}

// Memory roughly bounds the bytes of a training on images of a shape.
func Memory(shape []int) int64 {
	const copies = 12
	return copies * 4 * batch * int64(array.Len(shape))
}

// A Plan is one run's training. Set its hooks, and call Fit.
type Plan struct {
	*trainer.Training
	specs [3]arch.Spec
}

// NewPlan is for two standardised traits, whose correlation through the images is given.
func NewPlan(data trainer.Data, rows []int, correlation float64, run int) Plan {
	o := trainer.Options{
		Plain: true, Features: features, Batch: batch, Rate: rate, Shift: new(0), Seed: int64(run),
		Epochs: max(1, int(math.Round(budget/float64(len(rows))))),
	}
	p := Plan{Training: o.Training(data, rows, nil)}
	for i := range p.specs {
		o.Width = widths[i]
		p.specs[i] = o.Spec(data.Images.Shape(), 1)
	}
	p.Loss = losses.Towers{Specs: p.specs, Correlation: correlation}.Loss
	return p
}

// Fit gives the shared network, and then the two private ones.
func (p Plan) Fit(ctx context.Context, d *trainer.Device) (networks []arch.Network, err error) {
	result, err := d.Train(ctx, p.Training)
	if err != nil {
		return nil, err
	}
	for i, spec := range p.specs {
		networks = append(networks, arch.Network{Spec: spec, Weights: result.Weights.Part(losses.TowerScopes[i])})
	}
	return networks, nil
}
