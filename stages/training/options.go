package training

import (
	"fmt"
	"slices"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// Options are the settings of every kind that trains a network.
type Options struct {
	Data  artifact.Images `yaml:"data" help:"the images"`
	Split artifact.Split  `yaml:"split" help:"says which rows are trained on, and which validate"`

	Model     Architecture `yaml:"model" optional:"true" help:"the network: cnn2d for pictures, encoder2d for those of 64×64 and cnn3d for volumes, unless given; with linear, train fits a ridge regression on the voxels"`
	Recipe    string       `yaml:"recipe" default:"auto" enum:"auto,plain" help:"auto averages the weights and keeps the best epoch, and in train also cross-fits a small cohort and blends in a linear model; plain trains one network and keeps its last weights, as any training of one epoch does"`
	Width     float64      `yaml:"width" default:"1" above:"0" max:"16" help:"scales every number of channels but the features'"`
	Features  int          `yaml:"features" optional:"true" min:"1" max:"4096" help:"the size of the layer before the head: 64 for pictures, 16 for volumes and 1 for a ridge regression, unless given"`
	Epochs    int          `yaml:"epochs" optional:"true" min:"1" max:"100000" help:"the passes over the training rows; unless given, enough for 64,000 pictures, or up to 256,000 small ones, or 1,000 ÷ √rows for volumes, and at most 60"`
	Batch     int          `yaml:"batch" optional:"true" min:"2" max:"65536" help:"the rows in one step; unless given, 12 volumes, or a 2,000th of the training pictures within 32 to 128, or 128 under a distance correlation penalty"`
	Rate      float64      `yaml:"rate" optional:"true" above:"0" help:"Adam's learning rate, or its peak: 0.005 for volumes, and for pictures the batch ÷ 10,000, more in a training of under 64,000 pictures, and at most 0.01, unless given"`
	Schedule  string       `yaml:"schedule" default:"onecycle" enum:"onecycle,constant" help:"whether the rate rises to its peak and falls to nothing, or stays"`
	Decay     *float64     `yaml:"decay" optional:"true" min:"0" max:"100" help:"weight decay, as in AdamW, which rids the features of what the trait does not need: 0 for volumes, and for pictures 1.5 ÷ the sum of all steps' rates but at most 1, unless given"`
	Shift     *int         `yaml:"shift" optional:"true" min:"0" max:"1000" help:"the most pixels by which a training image is moved along each axis: 0 for pictures and 1 for volumes, unless given"`
	Flip      bool         `yaml:"flip" default:"false" help:"mirror half of the training images left to right; wrong for a one-sided trait"`
	Patience  int          `yaml:"patience" optional:"true" min:"1" help:"stop after so many epochs without a lower held-out loss, and keep the best epoch's weights"`
	Precision string       `yaml:"precision" default:"fp32" enum:"fp32,bf16" help:"bf16 multiplies in bfloat16 where the hardware can; sums and weights stay float32"`
	Seed      int64        `yaml:"seed" default:"0" help:"with the training rows' targets, decides the first weights, the order and the augmentation"`

	Init   artifact.Network `yaml:"init" optional:"true" help:"a network to fine-tune, with a new head, in place of model, width and features; then the defaults are at most 15 epochs, no decay, and a rate of 0.001, or 0.0001 for an imported network, while the head learns faster"`
	Freeze string           `yaml:"freeze" optional:"true" help:"the last layer of init that stays as it is; with features, only the head learns"`

	objective trainer.Objective
	start     *arch.Spec // from Init
}

func (o *Options) options() trainer.Options {
	return trainer.Options{
		Objective: o.objective, Plain: o.Recipe == "plain", Model: string(o.Model), Width: o.Width, Features: o.Features, Init: o.start,
		Epochs: o.Epochs, Batch: o.Batch, Rate: o.Rate, ConstantRate: o.Schedule == "constant", Decay: o.Decay,
		Shift: o.Shift, Flip: o.Flip, Patience: o.Patience, BF16: o.Precision == "bf16", Seed: o.Seed,
	}
}

// CheckTraining fills in the defaults that follow from the images' shape, and returns the network with one output.
func (o *Options) CheckTraining(objective trainer.Objective) (arch.Spec, error) {
	o.objective = objective
	if err := o.options().CheckBatch(); err != nil {
		return arch.Spec{}, pipeline.Errorf("batch", "%v", err)
	}
	if err := o.Data.CheckGrid("data"); err != nil {
		return arch.Spec{}, err
	}
	if err := o.checkInit(); err != nil {
		return arch.Spec{}, err
	}
	shape := o.Data.Shape()
	if o.start != nil && !slices.Contains(o.start.Input, 0) {
		shape = o.start.Input // The images must have it, and the plan may not know all of theirs.
	}
	full := o.options().For(shape)
	o.Model, o.Features, o.Shift, o.Batch, o.Rate, o.Decay = Architecture(full.Model), full.Features, full.Shift, full.Batch, full.Rate, full.Decay
	spec := o.Spec(shape, 1)
	if err := spec.Check(); err != nil {
		return spec, pipeline.Errorf("model", "%v; use %s", err, trainer.Options{}.For(shape).Model)
	}
	return spec, nil
}

// Spec is the network for images of a shape.
func (o *Options) Spec(shape []int, outputs int) arch.Spec {
	return o.options().Spec(shape, outputs)
}

// NewNetwork has an output for the examples' first target, or for each of its classes, and no weights yet.
func (o *Options) NewNetwork(e *Examples) *artifact.Predictor {
	n := &artifact.Predictor{Target: e.Targets[0].Scale}
	n.Spec = o.Spec(e.Shape(), n.Target.Outputs())
	return n
}

// Training is what the settings ask for, on examples and a loss.
func (o *Options) Training(e *Examples, loss nn.Function) *trainer.Training {
	t := o.options().Training(e.Data, e.Parts[artifact.Train], e.Parts[artifact.Validation])
	t.Loss = loss
	return t
}

// TrainingMemory estimates the peak of a network's training. If that cannot be
// worked out, it is 0, and the training itself reports why.
func (o *Options) TrainingMemory(networks int) int64 {
	set, err := o.Data.Open()
	if err != nil {
		return 0
	}
	defer set.Close()
	bytes, _ := o.options().Memory(set)
	return int64(networks) * bytes
}

// Architecture is the setting that names one of [arch.Names].
type Architecture string

// Enum implements [pipeline.Enumerated].
func (Architecture) Enum() []string { return arch.Names() }

// Canonical puts a registered architecture's version in the step's key.
func (name Architecture) Canonical() string {
	if a, err := arch.Lookup(string(name)); err == nil && a.Version > 0 {
		return fmt.Sprint(name, " version ", a.Version)
	}
	return string(name)
}
