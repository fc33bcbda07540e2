package uses

import (
	"cmp"
	"slices"

	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
)

const autoForm = "auto"

// The weights of the form auto, in each use. Its statistics have no units and leave the network
// no cheap way to lower them, so one weight serves all images. They were chosen on Fashion-MNIST.
const (
	// pairWeight is shared among the layers. A network bears it alone if the other is fixed, and then gets fixedWeight.
	pairWeight, fixedWeight = 2.1, 1.3
	// nuisanceWeight is that of each column.
	nuisanceWeight = 3
	// residualWeight and editWeight are those of each attribute.
	residualWeight, editWeight = 20, 0.3
	// A smaller batch than this lowers the weights in proportion. The noise of its R* grows as much, and would drown the task.
	fullBatch = 128
)

// mostPenalized and mostAutoPenalized bound the values that a penalised layer gives for an image.
const mostPenalized, mostAutoPenalized = 1024, 256

// penaltyOptions are the settings of every kind that trains with a distance correlation penalty.
type penaltyOptions struct {
	Penalty *float64 `yaml:"penalty" optional:"true" min:"0" max:"1000" help:"the weight α of the distance correlation in the loss, or with form: auto a factor on its own weights; 1 unless given, and 0 trains without it, for comparison"`
	Form    string   `yaml:"form" optional:"true" enum:"auto,unbiased,paper" help:"auto, the default, adapts the penalty to the use; unbiased, the default where penalty is given, penalises each batch's R* as it is; paper penalises its dCor²"`

	batch int
}

// settle fills in the defaults.
func (p *penaltyOptions) settle() {
	if p.Penalty == nil {
		p.Penalty, p.Form = new(1.0), cmp.Or(p.Form, autoForm)
	}
	p.Form = cmp.Or(p.Form, "unbiased")
}

func (p *penaltyOptions) auto() bool { return p.Form == autoForm }

// on is the penalty on some layers. The form auto has the given weight for all of them together.
func (p *penaltyOptions) on(weight float64, taps ...arch.Tap) losses.Penalty {
	penalty := losses.Penalty{Weight: *p.Penalty, Centring: losses.UCentred, Taps: taps}
	switch p.Form {
	case autoForm:
		penalty.Weight *= weight * min(1, float64(p.batch)/fullBatch) / float64(max(1, len(taps)))
	case "paper":
		penalty.Centring = losses.DoubleCentred
	}
	return penalty
}

// layerPenalty is a penalty on a layer of the user's choice.
type layerPenalty struct {
	penaltyOptions
	Layer string `yaml:"layer" optional:"true" help:"the layer that is penalised, in both networks if there are two; unless given features, and between networks under form: auto every layer; an inner layer is summed over neighbouring pixels, down to 1,024 values, or 256 under auto"`
}

func (l *layerPenalty) tapAt(layer string) arch.Tap {
	if l.auto() {
		return arch.Tap{Layer: layer, Most: mostAutoPenalized}
	}
	return arch.Tap{Layer: layer, Most: mostPenalized}
}

// tap is the layer whose dependence is reported.
func (l *layerPenalty) tap() arch.Tap { return l.tapAt(cmp.Or(l.Layer, arch.FeaturesLayer)) }

// apartTaps are the layers in which a network is set apart from another. The last is [layerPenalty.tap].
func (l *layerPenalty) apartTaps(spec arch.Spec) (taps []arch.Tap, err error) {
	if _, err := training.TapColumns(spec, l.tap()); err != nil || !l.auto() || l.Layer != "" {
		return []arch.Tap{l.tap()}, err
	}
	layers, err := spec.MainLayers()
	layers = slices.DeleteFunc(layers, func(l arch.Layer) bool { return l.Name == arch.FeaturesLayer || l.Name == arch.OutputLayer })
	for _, layer := range layers {
		taps = append(taps, l.tapAt(layer.Name))
	}
	return append(taps, l.tap()), err
}

// apart is the penalty that sets a network apart from another.
func (l *layerPenalty) apart(weight float64, spec arch.Spec) (losses.Penalty, error) {
	taps, err := l.apartTaps(spec)
	penalty := l.on(weight, taps...)
	penalty.Partial = l.auto()
	return penalty, err
}

// checkTraining is [training.Options.CheckTraining], which also decides the batch.
func (p *penaltyOptions) checkTraining(o *training.Options, objective trainer.Objective) (arch.Spec, error) {
	spec, err := o.CheckTraining(objective)
	p.batch = o.Batch
	return spec, err
}

// checkLayer checks a training and the layer of its network, and returns that network.
func (l *layerPenalty) checkLayer(c *pipeline.Check, o *training.Options) (arch.Spec, error) {
	spec, err := l.checkTraining(o, trainer.Penalized)
	if err != nil {
		return spec, err
	}
	artifact.DescribeNetwork(c, spec)
	spec = artifact.Buildable(spec)
	_, err = training.TapColumns(spec, l.tap())
	return spec, err
}

// checkPenalizable blames a setting if there are too few training rows for a distance correlation.
func checkPenalizable(e *training.Examples, setting string) error {
	if n := len(e.Parts[artifact.Train]); n < dcor.FewestRows {
		return pipeline.Errorf(setting, "leaves %d rows to train on, and the penalty needs at least %d", n, dcor.FewestRows)
	}
	return nil
}
