package stages

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

const (
	historyFile = "history.parquet"
	// curveFile has the training loss within the epochs too, for the report.
	curveFile = "curve.parquet"
)

// trainOptions are the settings of every kind that trains a network.
type trainOptions struct {
	Data  pipeline.Input `yaml:"data" accepts:"images" reads:"ids,images" help:"the images"`
	Split pipeline.Input `yaml:"split" accepts:"split" help:"says which rows are trained on, and which validate"`

	Model     string   `yaml:"model" optional:"true" enum:"encoder2d,resnet2d,cnn3d,mobilenet3d,resnet3d" help:"the network: encoder2d for pictures and cnn3d for volumes, unless given"`
	Width     float64  `yaml:"width" default:"1" above:"0" max:"16" help:"scales every number of channels but the features'"`
	Features  int      `yaml:"features" optional:"true" min:"1" max:"4096" help:"the size of the layer before the head: 64 for pictures and 16 for volumes, unless given"`
	Epochs    int      `yaml:"epochs" optional:"true" min:"1" max:"100000" help:"the passes over the training rows; unless given, enough for 64,000 pictures or 4,000 volumes, and at most 60"`
	Batch     int      `yaml:"batch" optional:"true" min:"2" max:"65536" help:"the rows in one step: 128 pictures or 12 volumes, unless given"`
	Rate      float64  `yaml:"rate" optional:"true" above:"0" help:"Adam's learning rate, or its peak: 0.01 for pictures and 0.005 for volumes, unless given"`
	Schedule  string   `yaml:"schedule" default:"onecycle" enum:"onecycle,constant" help:"whether the rate rises to its peak and falls to nothing, or stays"`
	Decay     *float64 `yaml:"decay" optional:"true" min:"0" max:"100" help:"weight decay, as in AdamW, which rids the features of what the trait does not need: 1 for pictures and 0 for volumes, unless given"`
	Shift     *int     `yaml:"shift" optional:"true" min:"0" max:"1000" help:"the most pixels by which a training image is moved along each axis: 0 for pictures and 2 for volumes, unless given"`
	Flip      bool     `yaml:"flip" default:"false" help:"mirror half of the training images left to right; wrong for a one-sided trait"`
	Patience  int      `yaml:"patience" optional:"true" min:"1" help:"stop after so many epochs without a lower validation loss, and keep the best epoch's weights"`
	Precision string   `yaml:"precision" default:"fp32" enum:"fp32,bf16" help:"bf16 multiplies in bfloat16 where the hardware can; sums and weights stay float32"`
	Seed      int64    `yaml:"seed" default:"0" help:"with the training rows' targets, decides the first weights, the order and the augmentation"`

	defaults trainDefaults
}

// trainDefaults are the defaults that differ between pictures and volumes.
type trainDefaults struct {
	model                          string
	features, batch, shift, images int
	rate, decay                    float64
}

var (
	pictureDefaults = trainDefaults{model: "encoder2d", features: 64, batch: 128, rate: 0.01, decay: 1, images: 64_000}
	volumeDefaults  = trainDefaults{model: "cnn3d", features: 16, batch: 12, rate: 5e-3, shift: 2, images: 4_000}
)

const mostDefaultEpochs = 60

// mostMonitored bounds the rows that are scored only to watch a training.
const mostMonitored = 4096

// checkTraining fills in the defaults, and returns the network with one output.
func (o *trainOptions) checkTraining() (trainer.Spec, error) {
	shape, err := imageShape("data", &o.Data)
	if err != nil {
		return trainer.Spec{}, err
	}
	o.defaults = pictureDefaults
	if len(shape) == 4 {
		o.defaults = volumeDefaults
	}
	o.Model, o.Batch, o.Rate = cmp.Or(o.Model, o.defaults.model), cmp.Or(o.Batch, o.defaults.batch), cmp.Or(o.Rate, o.defaults.rate)
	o.Features, o.Decay = cmp.Or(o.Features, o.defaults.features), cmp.Or(o.Decay, new(o.defaults.decay))
	o.Shift = cmp.Or(o.Shift, new(o.defaults.shift))
	spec := o.spec(shape, 1)
	if err := spec.Check(); err != nil {
		return spec, pipeline.Errorf("model", "%v; use %s", err, o.defaults.model)
	}
	return spec, nil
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

// training is what the settings ask for, on examples and a loss.
func (o *trainOptions) training(e *examples, loss trainer.Function) *trainer.Training {
	rows := e.parts[partTrain]
	t := &trainer.Training{
		Data: e.data, Rows: rows, Validation: e.parts[partValidation], Loss: loss,
		Epochs: cmp.Or(o.Epochs, min(mostDefaultEpochs, (o.defaults.images+len(rows)-1)/len(rows))),
		Batch:  o.Batch, Rate: o.Rate, Decay: *o.Decay, OneCycle: o.Schedule == "onecycle", BF16: o.Precision == "bf16",
		Augment: trainer.Augmentation{Shift: *o.Shift, Flip: o.Flip}, Patience: o.Patience, Seed: e.seed(o.Seed),
	}
	if o.Patience == 0 {
		t.Validation = seq.Thin(t.Validation, mostMonitored)
	}
	return t
}

// runTraining trains with the step's checkpoints and progress, and stores the history.
func runTraining(ctx context.Context, job *pipeline.Job, device *trainer.Device, t *trainer.Training) (*trainer.Result, error) {
	progress, done := job.Progress(int64(t.Epochs*len(t.Rows)), "images"), 0
	var pace steadyPace
	t.Save, t.Resume = job.SaveCheckpoint, job.Checkpoint()
	t.Progress = func(images int, loss float64) {
		if math.IsNaN(loss) {
			progress.Skip(int64(images))
		} else {
			progress.Add(int64(images - done))
			progress.Statusf("loss %.3g", loss)
			pace.note(job, images)
		}
		done = images
	}
	result, err := device.Train(ctx, t)
	if err != nil {
		return nil, err
	}
	return result, errors.Join(historyOf(result).WriteParquet(job.Path(historyFile)), curveOf(result).WriteParquet(job.Path(curveFile)))
}

// A steadyPace records a training's speed in its provenance, from the first
// report on, which leaves out compilation and the first step.
type steadyPace struct {
	since  time.Time
	images int
}

func (p *steadyPace) note(job *pipeline.Job, images int) {
	if p.since.IsZero() {
		p.since, p.images = time.Now(), images
		return
	}
	job.Note("images/s", strconv.FormatFloat(float64(images-p.images)/time.Since(p.since).Seconds(), 'f', 2, 64))
}

func curveOf(result *trainer.Result) *table.Table {
	var epochs, loss []float64
	for _, p := range result.Curve {
		epochs, loss = append(epochs, p.Epochs), append(loss, p.Loss)
	}
	return table.New(table.Float64("epoch", epochs), table.Float64("loss", loss))
}

func historyOf(result *trainer.Result) *table.Table {
	n := len(result.History)
	epochs, kept := make([]int, n), make([]bool, n)
	loss, validation, rate := make([]float64, n), make([]float64, n), make([]float64, n)
	for i, e := range result.History {
		epochs[i], kept[i], loss[i], validation[i], rate[i] = i+1, i+1 == result.Kept, e.Loss, e.Validation, e.Rate
	}
	return table.New(table.Int("epoch", epochs), table.Float64("loss", loss), table.Float64("validation_loss", validation),
		table.Float64("rate", rate), table.Bool("kept", kept))
}

// trainingMemory estimates the peak of a network's training. If that cannot be
// worked out, it is 0, and the training itself reports why.
func (o *trainOptions) trainingMemory(networks int) int64 {
	set, err := openImages(o.Data.Artifact())
	if err != nil {
		return 0
	}
	defer set.Close()
	bytes, _ := (&trainer.Training{
		Data: trainer.Data{Images: set, Columns: 1}, Rows: slices.Repeat([]int{0}, min(o.Batch, set.Len())),
		Loss: o.spec(set.Shape(), 1).Regression, Batch: o.Batch, BF16: o.Precision == "bf16",
	}).Memory()
	return int64(networks) * bytes
}
