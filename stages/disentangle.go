package stages

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/formula"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/images"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

var disentangleKind = pipeline.Kind{
	Name: "disentangle", Version: 1, Settings: &disentangle{},
	Help: "Trains an encoder that reads named attributes and a residual code from an image, and a generator that draws the image from them. " +
		"A penalty keeps the residual independent of the attributes, so that one can be changed while the rest stays. " +
		"Its features are the residual, as the columns r1, r2, …. " +
		"Unless told otherwise, it trains four times as long as train, and without weight decay.",
	Makes: []string{"features"}, Exports: []string{historyFile, featuresFile, dependenceFile, editsPicture}, Heavy: true,
}

type disentangle struct {
	Attributes []string `yaml:"attributes" length:"1-32" help:"columns or expressions of the images' table; text and class(column) count as classes, and a row without a value is unlabelled"`
	Labelled   float64  `yaml:"labelled" default:"1" above:"0" max:"1" help:"the share of the training rows whose labels are used, to see how few suffice"`
	Residual   int      `yaml:"residual" default:"16" min:"1" max:"1024" help:"the size of the residual code"`
	Drawing    float64  `yaml:"drawing" default:"10" above:"0" help:"the weight in the loss of the drawn image's squared error, as a share of the images' variance"`
	penaltyOptions
	trainOptions

	formulas []*formula.Formula
}

func (s *disentangle) Check(c *pipeline.Check) (err error) {
	s.Decay = cmp.Or(s.Decay, new(0.0))
	if _, err := s.checkTraining(); err != nil {
		return err
	}
	s.defaults.images *= 4
	if s.formulas, err = checkExpressions("attributes", s.Attributes, &s.Data); err != nil {
		return err
	}
	c.Output.Rows, c.Output.Columns = s.Data.Description().Rows, featureNames("r", s.Residual)
	return s.checkPenalty(&s.trainOptions)
}

// Memory takes the generator for twice the encoder.
func (s *disentangle) Memory() int64 { return s.trainingMemory(3) }

// A disentangled is a trained encoder and generator, with what they were trained on.
type disentangled struct {
	trainer.Disentangler
	*examples
	attributes []attribute
	device     *trainer.Device
	weights    *trainer.Weights
}

func (s *disentangle) Run(ctx context.Context, job *pipeline.Job) error {
	return s.withExamples(ctx, job, s.learn)
}

func (s *disentangle) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error {
	d, err := s.prepare(e)
	if err != nil {
		return err
	}
	d.device = device
	result, err := runTraining(ctx, job, d.device, mixValidation(s.training(e, d.Loss)))
	if err != nil {
		return err
	}
	d.weights = &result.Weights
	if err := d.writeResidual(ctx, job); err != nil {
		return err
	}
	return errors.Join(d.writeDependence(ctx, job), d.drawEdits(ctx, job.Path(editsPicture)))
}

// prepare makes the model, and gives the examples their labels.
func (s *disentangle) prepare(e *examples) (*disentangled, error) {
	if err := e.checkPenalizable("split"); err != nil {
		return nil, err
	}
	variance, err := pixelVariance(e.imageSet, seq.Thin(e.parts[partTrain], 64))
	if err != nil {
		return nil, err
	}
	d := &disentangled{examples: e}
	d.Spec, d.Penalty, d.Drawing = s.spec(e.Shape(), s.Residual), s.on(trainer.Tap{}), s.Drawing/cmp.Or(variance, 1)
	if d.attributes, err = s.readAttributes(e); err != nil {
		return nil, err
	}
	for _, a := range d.attributes {
		d.Classes, e.data = append(d.Classes, len(a.Classes)), e.data.With(a.labels(e.parts[partValidation]))
	}
	return d, nil
}

// pixelVariance is the variance of all values of the rows' images.
func pixelVariance(set images.Set, rows []int) (float64, error) {
	var sum, squares, n float64
	for _, row := range rows {
		image, err := images.Load(set, []int{row})
		if err != nil {
			return 0, err
		}
		for _, v := range image.Values {
			sum, squares, n = sum+float64(v), squares+float64(v)*float64(v), n+1
		}
	}
	return max(0, squares/n-sum/n*sum/n), nil
}

func (d *disentangled) writeResidual(ctx context.Context, job *pipeline.Job) error {
	return writeFeatures(job, d.IDs, "r", d.Spec.Outputs, func(emit func([]float32) error) error {
		return d.device.Apply(ctx, d.weights, trainer.Data{Images: d.imageSet}, seq.UpTo(d.Len()), d.Residual, emit)
	})
}

// apply holds a function's results for the rows.
func (d *disentangled) apply(ctx context.Context, data trainer.Data, rows []int, f trainer.Function) (all []float32, err error) {
	err = d.device.Apply(ctx, d.weights, data, rows, f, func(values []float32) error {
		all = append(all, values...)
		return nil
	})
	return all, err
}

// writeDependence scores each attribute on the held-out rows that have it.
func (d *disentangled) writeDependence(ctx context.Context, job *pipeline.Job) error {
	part, rows := d.lastPart()
	encoded, err := d.apply(ctx, trainer.Data{Images: d.imageSet}, rows, d.Encode)
	if err != nil {
		return err
	}
	codes := slices.Collect(slices.Chunk(encoded, len(encoded)/len(rows)))
	var scores []*table.Table
	first := d.Spec.Outputs // of the attribute's outputs in a code
	for _, a := range d.attributes {
		var residual, outputs, truth []float32
		var known []int
		for i, row := range rows {
			if !math.IsNaN(a.values[row]) {
				residual, outputs = append(residual, codes[i][:d.Spec.Outputs]...), append(outputs, codes[i][first:][:a.outputs()]...)
				known, truth = append(known, row), append(truth, a.point(a.values[row])...)
			}
		}
		first += a.outputs()
		measured, err := measureDependence(ctx, job, len(known), residual, truth)
		if err != nil {
			return err
		}
		_, r2, accuracy := a.predict(outputs, analysis.Take(a.values, known))
		line := slices.Concat([]any{"attribute", a.Label, "part", part, "r2", r2, "accuracy", accuracy}, measured)
		job.Summarize(line...)
		scores = append(scores, oneRow(line...))
	}
	return table.Stack(scores...).WriteParquet(job.Path(dependenceFile))
}
