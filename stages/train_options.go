package stages

import (
	"cmp"
	"slices"

	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

// trainOptions are the settings of every kind that trains a network.
type trainOptions struct {
	Data  pipeline.Input `yaml:"data" accepts:"images" reads:"ids,images" help:"the images"`
	Split pipeline.Input `yaml:"split" accepts:"split" help:"says which rows are trained on, and which validate"`

	Model     string   `yaml:"model" optional:"true" enum:"encoder2d,resnet2d,cnn3d,mobilenet3d,resnet3d" help:"the network: encoder2d for pictures and cnn3d for volumes, unless given"`
	Width     float64  `yaml:"width" default:"1" above:"0" max:"16" help:"scales every number of channels but the features'"`
	Features  int      `yaml:"features" optional:"true" min:"1" max:"4096" help:"the size of the layer before the head: 64 for pictures and 16 for volumes, unless given"`
	Epochs    int      `yaml:"epochs" optional:"true" min:"1" max:"100000" help:"the passes over the training rows; unless given, enough for 64,000 pictures or 4,000 volumes, and at most 60"`
	Batch     int      `yaml:"batch" optional:"true" min:"2" max:"65536" help:"the rows in one step; unless given, 12 volumes, or a 2,000th of the training pictures within 32 to 128, or 128 under a distance correlation penalty"`
	Rate      float64  `yaml:"rate" optional:"true" above:"0" help:"Adam's learning rate, or its peak: 0.005 for volumes, and for pictures the batch ÷ 10,000, more in a training of under 64,000 pictures, and at most 0.01, unless given"`
	Schedule  string   `yaml:"schedule" default:"onecycle" enum:"onecycle,constant" help:"whether the rate rises to its peak and falls to nothing, or stays"`
	Decay     *float64 `yaml:"decay" optional:"true" min:"0" max:"100" help:"weight decay, as in AdamW, which rids the features of what the trait does not need: 0 for volumes, and for pictures 1.5 ÷ the sum of all steps' rates but at most 1, unless given"`
	Shift     *int     `yaml:"shift" optional:"true" min:"0" max:"1000" help:"the most pixels by which a training image is moved along each axis: 0 for pictures and 2 for volumes, unless given"`
	Flip      bool     `yaml:"flip" default:"false" help:"mirror half of the training images left to right; wrong for a one-sided trait"`
	Patience  int      `yaml:"patience" optional:"true" min:"1" help:"stop after so many epochs without a lower validation loss, and keep the best epoch's weights"`
	Precision string   `yaml:"precision" default:"fp32" enum:"fp32,bf16" help:"bf16 multiplies in bfloat16 where the hardware can; sums and weights stay float32"`
	Seed      int64    `yaml:"seed" default:"0" help:"with the training rows' targets, decides the first weights, the order and the augmentation"`

	defaults trainDefaults
}

// trainDefaults are the defaults that differ between pictures and volumes.
type trainDefaults struct {
	model                   string
	features, shift, images int
	// A batch grows with the training rows, within these. A loss that compares its rows with each other takes the most.
	leastBatch, mostBatch int
}

var (
	pictureDefaults = trainDefaults{model: "encoder2d", features: 64, leastBatch: 32, mostBatch: 128, images: 64_000}
	volumeDefaults  = trainDefaults{model: "cnn3d", features: 16, leastBatch: 12, mostBatch: 12, images: 4_000, shift: 2}
)

const volumeRate = 0.005

// pictureRate grows with the batch, and makes up for a training of few images.
func pictureRate(batch, images int) float64 {
	return min(0.01, float64(batch)/10_000*max(1, float64(pictureDefaults.images)/float64(images)))
}

// pictureDecay divides a weight by e one and a half times over the whole training. Much
// more leaves the features nothing but the trait, and Z cannot be parted from the rest.
func pictureDecay(t *trainer.Training) float64 { return min(1, 1.5/t.TotalRate()) }

func defaultsFor(shape []int) trainDefaults {
	if len(shape) == 4 {
		return volumeDefaults
	}
	return pictureDefaults
}

const mostDefaultEpochs = 60

// mostMonitored bounds the rows that are scored only to watch a training.
const mostMonitored = 4096

// checkTraining fills in the defaults, and returns the network with one output.
func (o *trainOptions) checkTraining() (trainer.Spec, error) {
	shape, err := imageShape("data", &o.Data)
	if err != nil {
		return trainer.Spec{}, err
	}
	d := defaultsFor(shape)
	o.defaults, o.Model, o.Features, o.Shift = d, cmp.Or(o.Model, d.model), cmp.Or(o.Features, d.features), cmp.Or(o.Shift, &d.shift)
	if d == volumeDefaults { // Those of pictures follow from the training's length.
		o.Batch, o.Rate, o.Decay = cmp.Or(o.Batch, d.mostBatch), cmp.Or(o.Rate, volumeRate), cmp.Or(o.Decay, new(0.0))
	}
	spec := o.spec(shape, 1)
	if err := spec.Check(); err != nil {
		return spec, pipeline.Errorf("model", "%v; use %s", err, o.defaults.model)
	}
	return spec, nil
}

// checkPenalized is checkTraining for a loss with a distance correlation penalty.
func (o *trainOptions) checkPenalized() (trainer.Spec, error) {
	o.Batch = cmp.Or(o.Batch, defaultsFor(o.Data.Description().Shape).mostBatch)
	if o.Batch < dcor.FewestRows || o.Batch > mostPenalizedBatch {
		return trainer.Spec{}, pipeline.Errorf("batch", "is %d, and the penalty needs batches of %d to %d rows", o.Batch, dcor.FewestRows, mostPenalizedBatch)
	}
	return o.checkTraining()
}

func (o *trainOptions) spec(shape []int, outputs int) trainer.Spec {
	return trainer.Spec{Model: o.Model, Input: shape, Width: o.Width, Features: o.Features, Outputs: outputs}
}

// newNetwork has an output for the examples' first target, or for each of its classes, and no weights yet.
func (o *trainOptions) newNetwork(e *examples) *storedNetwork {
	n := &storedNetwork{Target: e.targets[0].targetFit}
	n.Spec = o.spec(e.Shape(), n.Target.outputs())
	return n
}

// batch is the setting, or else about what takes so many rows in 2,000 steps.
func (o *trainOptions) batch(rows int) int {
	return cmp.Or(o.Batch, min(max(o.defaults.leastBatch, rows/2000), o.defaults.mostBatch))
}

// training is what the settings ask for, on examples and a loss.
func (o *trainOptions) training(e *examples, loss trainer.Function) *trainer.Training {
	rows := e.parts[partTrain]
	t := &trainer.Training{
		Data: e.data, Rows: rows, Validation: e.parts[partValidation], Loss: loss,
		Epochs: cmp.Or(o.Epochs, min(mostDefaultEpochs, (o.defaults.images+len(rows)-1)/len(rows))),
		Batch:  o.batch(len(rows)), OneCycle: o.Schedule == "onecycle", BF16: o.Precision == "bf16",
		Augment: trainer.Augmentation{Shift: *o.Shift, Flip: o.Flip}, Patience: o.Patience, Seed: e.seed(o.Seed),
	}
	t.Rate = cmp.Or(o.Rate, pictureRate(t.Batch, t.Epochs*len(rows)))
	t.Decay = *cmp.Or(o.Decay, new(pictureDecay(t)))
	if o.Patience == 0 {
		t.Validation = seq.Thin(t.Validation, mostMonitored)
	}
	return t
}

// trainingMemory estimates the peak of a network's training. If that cannot be
// worked out, it is 0, and the training itself reports why.
func (o *trainOptions) trainingMemory(networks int) int64 {
	set, err := openImages(o.Data.Artifact())
	if err != nil {
		return 0
	}
	defer set.Close()
	batch := o.batch(set.Len())
	bytes, _ := (&trainer.Training{
		Data: trainer.Data{Images: set, Columns: 1}, Rows: slices.Repeat([]int{0}, min(batch, set.Len())),
		Loss: o.spec(set.Shape(), 1).Regression, Batch: batch, BF16: o.Precision == "bf16",
	}).Memory()
	return int64(networks) * bytes
}
