// Package towers is the second round of training, which the default estimator turns to when the
// traits' own networks leave their shared signal in doubt. docs/estimator.md has its loss.
//
// One network serves both traits, and a narrow one serves each. A narrow network has room for
// little but its trait's private factor, so what the traits share is computed once, in the first.
package towers

import (
	"context"
	"math"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

const (
	// FewestRows is the number of training rows under which the networks would learn little but noise.
	FewestRows = 2000

	// runs is the number of times that the three networks are trained, side by side, from other first weights.
	runs = 2
	// budget is how many pictures the training sees in all. Volumes have the defaults of any training.
	budget          = 80_000
	features, batch = 32, 64
	rate            = 0.005
)

// widths are those of the shared network and the private ones, as shares of the default architecture's.
var widths = [3]float64{0.5, 0.25, 0.25}

// Memory estimates the peak bytes of the training on some images.
func Memory(set images.Set) (int64, error) {
	return NewPlan(trainer.Data{Images: set, Columns: 2, Values: make([]float32, 2*batch)}, seq.UpTo(batch), 1).Memory()
}

// A Plan is the training. Set its hooks, and call Fit.
type Plan struct {
	*trainer.Training
	specs [3]arch.Spec
}

// NewPlan is for two standardised traits, whose correlation through the images is given.
func NewPlan(data trainer.Data, rows []int, correlation float64) Plan {
	o, shape := trainer.Options{Plain: true}, data.Images.Shape()
	if isPicture := len(shape) == 3; isPicture {
		o.Features, o.Batch, o.Rate, o.Epochs = features, batch, rate, max(1, int(math.Round(budget/float64(len(rows)))))
	}
	p := Plan{Training: o.Training(data, rows, nil)}
	for i := range p.specs {
		o.Width = widths[i]
		p.specs[i] = o.Spec(shape, 1)
	}
	p.Loss = losses.Towers{Specs: p.specs, Correlation: correlation, Runs: runs}.Loss
	return p
}

// Fit gives each run's shared network, and then its two private ones.
func (p Plan) Fit(ctx context.Context, d *trainer.Device) (networks []arch.Network, err error) {
	result, err := d.Train(ctx, p.Training)
	if err != nil {
		return nil, err
	}
	for run := range runs {
		for i, spec := range p.specs {
			networks = append(networks, arch.Network{Spec: spec, Weights: result.Weights.Part(losses.TowerScope(run, i))})
		}
	}
	return networks, nil
}
