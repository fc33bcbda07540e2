package trainer

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/linear"
	"github.com/dcid/dcid/trainer/losses"
)

// An Objective is the kind of loss that is trained on, as far as the defaults depend on it.
type Objective int

const (
	// Supervised is a loss in which each row counts by itself.
	Supervised Objective = iota
	// Multitask is a loss of two traits, which may compare the rows of a batch.
	Multitask
	// Penalized has a distance correlation of the batch, which needs large batches.
	Penalized
	// Generative is Penalized, and also reconstructs the images. It trains four times as long, without weight decay.
	Generative
)

// Options are the settings of a network and its training. Each that is left at
// its zero value gets the default of the command line.
type Options struct {
	Objective Objective

	// Plain trains one network and keeps its last weights, with no averaging and no linear path.
	Plain bool

	Model    string
	Width    float64
	Features int
	// Init, from [arch.Network.Tuned], takes the place of those three.
	Init *arch.Spec

	Epochs, Batch int
	Rate          float64
	// ConstantRate turns the one-cycle schedule off.
	ConstantRate bool
	Decay        *float64
	Shift        *int
	Flip         bool
	Patience     int
	BF16         bool
	Seed         int64
}

// defaults are those that differ between pictures and volumes.
type defaults struct {
	model           string
	features, shift int
	// The batch grows with the training rows, within these limits.
	minBatch, maxBatch int
}

var (
	pictureDefaults = defaults{model: "cnn2d", features: 64, minBatch: 32, maxBatch: 128}
	volumeDefaults  = defaults{model: "cnn3d", features: 16, minBatch: 12, maxBatch: 12, shift: 1}
)

const (
	volumeRate       = 0.005
	maxDefaultEpochs = 60
	maxTuningEpochs  = 15
	// pictureBudget is how many pictures a training sees in all. For the same work it sees
	// up to longerBy times as many if they are smaller than the paper's, of paperSide².
	pictureBudget, longerBy, paperSide = 64_000, 4, 64
	// volumeBudget times the square root of the rows is how many volumes a training sees in all.
	volumeBudget = 1000
	// minChoosingRows is the fewest validation rows by which an epoch is chosen unasked.
	minChoosingRows = 30
	// MaxMonitored bounds the rows that are scored only to watch a training.
	MaxMonitored = 4096
	// MinPenalizedBatch is the fewest rows that have an unbiased distance correlation.
	MinPenalizedBatch = 4
	// MaxPenalizedBatch bounds a batch, since the penalty has a value for every two of its rows.
	MaxPenalizedBatch = 4096
)

func defaultsFor(shape []int) defaults {
	if len(shape) == 4 {
		return volumeDefaults
	}
	return pictureDefaults
}

// tuningRate is low enough for a network to keep what it knows. An imported one has no batch norm left to steady it.
func tuningRate(spec *arch.Spec) float64 {
	if spec.Imported != nil {
		return 1e-4
	}
	return 1e-3
}

// headRate lets a new head learn within a short training. Its outputs move further the more features it sums.
func headRate(features int) float64 { return min(0.01, 0.08/math.Sqrt(float64(features))) }

// For fills in the defaults that follow from the images' shape. The others follow from the number of rows.
func (o Options) For(shape []int) Options {
	d := defaultsFor(shape)
	if slices.Equal(shape[:len(shape)-1], []int{paperSide, paperSide}) {
		d.model = "encoder2d"
	}
	if o.Init != nil {
		o.Model, o.Width, o.Features = o.Init.Model, o.Init.Width, o.Init.Features
		o.Rate, o.Decay = cmp.Or(o.Rate, tuningRate(o.Init)), cmp.Or(o.Decay, new(0.0))
	}
	if o.Model == arch.Linear && o.Objective == Supervised {
		o.Features = cmp.Or(o.Features, 1)
	}
	o.Model, o.Width, o.Features, o.Shift = cmp.Or(o.Model, d.model), cmp.Or(o.Width, 1), cmp.Or(o.Features, d.features), cmp.Or(o.Shift, &d.shift)
	if o.Objective >= Penalized {
		o.Batch = cmp.Or(o.Batch, d.maxBatch)
	}
	if o.Objective == Generative {
		o.Decay = cmp.Or(o.Decay, new(0.0))
	}
	if d == volumeDefaults {
		o.Batch, o.Rate, o.Decay = cmp.Or(o.Batch, d.maxBatch), cmp.Or(o.Rate, volumeRate), cmp.Or(o.Decay, new(0.0))
	}
	return o
}

// CheckBatch refuses a batch that the objective cannot use.
func (o Options) CheckBatch() error {
	if o.Objective >= Penalized && o.Batch != 0 && (o.Batch < MinPenalizedBatch || o.Batch > MaxPenalizedBatch) {
		return fmt.Errorf("is %d, and the penalty needs batches of %d to %d rows", o.Batch, MinPenalizedBatch, MaxPenalizedBatch)
	}
	return nil
}

// Spec is the network for images of a shape.
func (o Options) Spec(shape []int, outputs int) arch.Spec {
	o = o.For(shape)
	if o.Init != nil {
		spec := *o.Init
		spec.Input, spec.Outputs = shape, outputs
		return spec
	}
	a, _ := arch.Lookup(o.Model) // Spec.Check reports an unknown name.
	return arch.Spec{Model: o.Model, Version: a.Version, Input: shape, Width: o.Width, Features: o.Features, Outputs: outputs}
}

// batch is the option, or else about what takes so many rows in 2,000 steps.
func (o Options) batch(shape []int, rows int) int {
	d := defaultsFor(shape)
	return cmp.Or(o.For(shape).Batch, min(max(d.minBatch, rows/2000), d.maxBatch))
}

func (o Options) defaultEpochs(shape []int, rows int) int {
	seen, times := float64(pictureBudget), min(max(1, paperSide*paperSide/float64(shape[0]*shape[1])), longerBy)
	if defaultsFor(shape) == volumeDefaults {
		seen, times = volumeBudget*math.Sqrt(float64(rows)), 1
	}
	if o.Objective == Generative {
		times = longerBy
	}
	epochs := min(maxDefaultEpochs, int(math.Ceil(times*seen/float64(max(1, rows)))))
	if o.Init != nil && o.Objective != Generative {
		return min(epochs, maxTuningEpochs)
	}
	return epochs
}

// Training is the training on the rows, with every default worked out. Set its Loss.
func (o Options) Training(data Data, rows, validation []int) *Training {
	shape := data.Images.Shape()
	o = o.For(shape)
	t := &Training{
		Data: data, Rows: rows, Validation: validation,
		Epochs: cmp.Or(o.Epochs, o.defaultEpochs(shape, len(rows))),
		Batch:  o.batch(shape, len(rows)), OneCycle: !o.ConstantRate, BF16: o.BF16,
		Augment: Augmentation{Shift: *o.Shift, Flip: o.Flip}, Patience: o.Patience, Seed: mixSeed(o.Seed, data, rows),
		// A sweep's seeds take consecutive places. The hash's low bits are its weakest.
		Place: uint(mixSeed(0, data, rows)>>32) + uint(o.Seed),
	}
	// The rate for pictures grows with the batch, and makes up for a training of few images.
	t.Rate = cmp.Or(o.Rate, min(0.01, float64(t.Batch)/10_000*max(1, float64(pictureBudget)/float64(t.Epochs*len(rows)))))
	if o.Init != nil {
		t.NewRate = headRate(o.Features)
	}
	// The decay for pictures is 1.5 divided by the sum of the learning rates, so total shrinkage does not
	// depend on the number of steps. Much more leaves nothing in the features but the prediction.
	t.Decay = *cmp.Or(o.Decay, new(min(1, 1.5/t.TotalRate())))
	// The loss of a model with an adversary or a generator does not say which epoch is best.
	t.KeepBest = !o.Plain && t.Epochs > 1 && len(validation) >= minChoosingRows && (o.Objective == Supervised || o.Objective == Penalized)
	t.Average = t.KeepBest
	if o.Patience == 0 {
		t.Validation = seq.Thin(t.Validation, MaxMonitored)
	}
	if o.Objective != Supervised {
		// The loss is a statistic of a batch, and a data set's own order often keeps similar rows together.
		t.Validation = slices.Clone(t.Validation)
		rand.New(rand.NewPCG(t.Seed, 0)).Shuffle(len(t.Validation), func(i, j int) {
			t.Validation[i], t.Validation[j] = t.Validation[j], t.Validation[i]
		})
	}
	return t
}

// mixSeed hashes the rows' values into the seed, so that two traits' networks never start alike.
func mixSeed(seed int64, data Data, rows []int) uint64 {
	hash := fnv.New64a()
	hash.Write(binary.LittleEndian.AppendUint64(nil, uint64(seed)))
	for _, row := range rows {
		hash.Write(array.AsBytes(data.Values[row*data.Columns:][:data.Columns]))
	}
	return hash.Sum64()
}

// Memory estimates the peak bytes of training one network on the images, and then a linear model.
func (o Options) Memory(set images.Set) (int64, error) {
	batch := o.batch(set.Shape(), set.Len())
	if o.Model == arch.Linear && o.Objective == Supervised {
		return linear.Memory(set.Shape(), set.Len(), false), nil
	}
	network, err := (&Training{
		Data: Data{Images: set, Columns: 1}, Rows: slices.Repeat([]int{0}, min(batch, set.Len())),
		Loss: losses.Regression(o.Spec(set.Shape(), 1)), Batch: batch, BF16: o.BF16,
	}).Memory()
	return max(network, linear.Memory(set.Shape(), set.Len(), true)), err
}
