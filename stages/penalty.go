package stages

import (
	"context"
	"math"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

const (
	// dependenceFile says how much dependence a penalty has left on held-out rows.
	dependenceFile = "dependence.parquet"
	// mostMeasured bounds the rows behind dependenceFile.
	mostMeasured = 20_000
	// mostPenalized bounds the values that a penalised layer gives for an image.
	mostPenalized = 1024
)

// penaltyOptions are the settings of every kind that trains with a distance correlation penalty.
type penaltyOptions struct {
	Penalty float64 `yaml:"penalty" default:"1" min:"0" max:"1000" help:"the weight α of the distance correlation in the loss; 0 trains without it, for comparison"`
	Form    string  `yaml:"form" default:"unbiased" enum:"unbiased,paper" help:"unbiased penalises each batch's R*, which suits small batches too; paper penalises its dCor²"`
}

func (p *penaltyOptions) on(tap arch.Tap) losses.Penalty {
	penalty := losses.Penalty{Weight: p.Penalty, Centring: losses.UCentred, Tap: tap}
	if p.Form == "paper" {
		penalty.Centring = losses.DoubleCentred
	}
	return penalty
}

// layerPenalty is a penalty on a layer of the user's choice.
type layerPenalty struct {
	penaltyOptions
	Layer string `yaml:"layer" default:"features" help:"the layer that is penalised, in both networks if there are two; an inner layer is summed over neighbouring pixels, down to 1,024 values"`
}

func (l *layerPenalty) tap() arch.Tap { return arch.Tap{Layer: l.Layer, Most: mostPenalized} }

func (l *layerPenalty) penalty() losses.Penalty { return l.on(l.tap()) }

// checkLayer checks a training, and this layer of its network.
func (l *layerPenalty) checkLayer(c *pipeline.Check, o *trainOptions) error {
	spec, err := o.checkTraining(trainer.Penalized)
	if err != nil {
		return err
	}
	c.Output.Detail = spec
	_, err = tapColumns(buildable(spec), l.tap())
	return err
}

// checkPenalizable blames a setting if there are too few training rows for a distance correlation.
func (e *examples) checkPenalizable(setting string) error {
	if n := len(e.parts[partTrain]); n < dcor.FewestRows {
		return pipeline.Errorf(setting, "leaves %d rows to train on, and the penalty needs at least %d", n, dcor.FewestRows)
	}
	return nil
}

// lastPart is the test rows, or else the last part that has enough rows to measure.
func (e *examples) lastPart() (part string, rows []int) {
	for _, part = range []string{partTest, partValidation, partTrain} {
		if rows = seq.Thin(e.parts[part], mostMeasured); len(rows) >= dcor.FewestRows {
			break
		}
	}
	return part, rows
}

// A dependence is what a penalty has left.
type dependence struct {
	dcor, rstar float64
	rows        int
}

// after gives a row of dependenceFile, from the names and values that begin it.
func (d dependence) after(first ...any) []any {
	return append(first, "dcor", d.dcor, "rstar", d.rstar, "rows", d.rows)
}

// measureDependence takes x and y with the same rows, of which there may be too few, or none.
func measureDependence(ctx context.Context, job *pipeline.Job, rows int, x, y []float32) (dependence, error) {
	if rows < dcor.FewestRows {
		return dependence{math.NaN(), math.NaN(), rows}, nil
	}
	c, err := dcor.Compare(ctx, dcor.Options{Threads: job.Threads()}, analysis.FromFloat32(x, rows), analysis.FromFloat32(y, rows))
	if err != nil {
		return dependence{}, err
	}
	return dependence{c.DCor(0, 1), c.RStar(0, 1), rows}, nil
}
