package uses

import (
	"context"
	"math"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

const (
	// mostMeasured bounds the rows on which the remaining dependence is measured.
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
func (l *layerPenalty) checkLayer(c *pipeline.Check, o *training.Options) error {
	spec, err := o.CheckTraining(trainer.Penalized)
	if err != nil {
		return err
	}
	artifact.DescribeNetwork(c, spec)
	_, err = training.TapColumns(artifact.Buildable(spec), l.tap())
	return err
}

// checkPenalizable blames a setting if there are too few training rows for a distance correlation.
func checkPenalizable(e *training.Examples, setting string) error {
	if n := len(e.Parts[artifact.Train]); n < dcor.FewestRows {
		return pipeline.Errorf(setting, "leaves %d rows to train on, and the penalty needs at least %d", n, dcor.FewestRows)
	}
	return nil
}

// lastPart is the test rows, or else the last part that has enough rows to measure.
func lastPart(e *training.Examples) (part string, rows []int) {
	for _, part = range []string{artifact.Test, artifact.Validation, artifact.Train} {
		if rows = seq.Thin(e.Parts[part], mostMeasured); len(rows) >= dcor.FewestRows {
			break
		}
	}
	return part, rows
}

// measureDependence takes x and y with the same rows, of which there may be too few, or none.
func measureDependence(ctx context.Context, job *pipeline.Job, rows int, x, y []float32) (artifact.Dependence, error) {
	if rows < dcor.FewestRows {
		return artifact.Dependence{DCor: math.NaN(), RStar: math.NaN(), Rows: rows}, nil
	}
	c, err := dcor.Compare(ctx, dcor.Options{Threads: job.Threads()}, analysis.FromFloat32(x, rows), analysis.FromFloat32(y, rows))
	if err != nil {
		return artifact.Dependence{}, err
	}
	return dependenceOf(c, 0, 1, rows), nil
}

func dependenceOf(c *dcor.Comparison, x, y, rows int) artifact.Dependence {
	return artifact.Dependence{DCor: c.DCor(x, y), RStar: c.RStar(x, y), Rows: rows}
}
