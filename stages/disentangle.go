package stages

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/formula"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

var disentangleKind = pipeline.Kind{
	Name: "disentangle", Version: 1, Settings: &disentangle{},
	Help: "Trains an encoder that reads named attributes and a residual code from an image, and a generator that draws the image from them. " +
		"A penalty keeps the residual independent of the attributes, so that one can be changed while the rest stays. " +
		"Its features are the residual, as the columns r1, r2, …, and a redraw stage makes further edits. " +
		"Unless told otherwise, it trains four times as long as train, and without weight decay.",
	Makes: []string{"features", "disentangler"}, Exports: []string{historyFile, featuresFile, dependenceFile, editsPicture}, Heavy: true,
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
	if c.Output.Detail, err = s.checkTraining(trainer.Generative); err != nil {
		return err
	}
	if s.formulas, err = checkExpressions("attributes", s.Attributes, &s.Data); err != nil {
		return err
	}
	c.Output.Rows, c.Output.Columns = s.Data.Description().Rows, featureNames("r", s.Residual)
	return nil
}

// Memory takes the generator for twice the encoder.
func (s *disentangle) Memory() int64 { return s.trainingMemory(3) }

// A disentangled is a model with what it was trained on.
type disentangled struct {
	*examples
	model      storedDisentangler
	attributes []attribute
	device     *trainer.Device
}

func (s *disentangle) Run(ctx context.Context, job *pipeline.Job) error {
	return s.withExamples(ctx, job, s.learn)
}

func (s *disentangle) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error {
	d := &disentangled{examples: e, device: device}
	loss, err := s.prepare(d)
	if err != nil {
		return err
	}
	result, err := runTraining(ctx, job, device, s.training(e, loss))
	if err != nil {
		return err
	}
	d.model.Weights = result.Weights
	if err := d.writeResidual(ctx, job); err != nil {
		return err
	}
	_, heldOut := d.lastPart()
	return errors.Join(d.model.write(job), d.writeDependence(ctx, job),
		d.model.showEdits(ctx, device, d.imageSet, heldOut, d.model.edits(d.model.examples()), job.Path(editsPicture)))
}

// prepare describes the model, gives the examples their labels, and returns the loss.
func (s *disentangle) prepare(d *disentangled) (nn.Function, error) {
	if err := d.checkPenalizable("split"); err != nil {
		return nil, err
	}
	variance, err := images.Variance(d.imageSet, seq.Thin(d.parts[partTrain], 64))
	if err != nil {
		return nil, err
	}
	if d.attributes, err = s.readAttributes(d.examples); err != nil {
		return nil, err
	}
	d.model.Spec = s.spec(d.Shape(), s.Residual)
	for _, a := range d.attributes {
		d.model.attributes = append(d.model.attributes, a.attributeScale)
		d.data = d.data.With(a.labels(d.parts[partValidation]))
	}
	graphs := d.model.graphs()
	graphs.Penalty, graphs.Drawing = s.on(arch.Tap{}), s.Drawing/cmp.Or(variance, 1)
	return graphs.Loss, nil
}

func (d *disentangled) writeResidual(ctx context.Context, job *pipeline.Job) error {
	return writeFeatures(job, d.IDs, "r", d.model.Spec.Outputs, func(emit func([]float32) error) error {
		return d.device.Apply(ctx, &d.model.Weights, trainer.Data{Images: d.imageSet}, seq.UpTo(d.Len()), d.model.graphs().Residual, emit)
	})
}

// writeDependence scores each attribute on the held-out rows that have it.
func (d *disentangled) writeDependence(ctx context.Context, job *pipeline.Job) error {
	part, rows := d.lastPart()
	encoded, err := d.model.apply(ctx, d.device, trainer.Data{Images: d.imageSet}, rows, d.model.graphs().Encode)
	if err != nil {
		return err
	}
	codes := slices.Collect(slices.Chunk(encoded, len(encoded)/len(rows)))
	var scores []*table.Table
	width := d.model.Spec.Outputs
	first := width // of the attribute's outputs in a code
	for _, a := range d.attributes {
		var residual, outputs, truth []float32
		var known []int
		for i, row := range rows {
			if !math.IsNaN(a.values[row]) {
				residual, outputs = append(residual, codes[i][:width]...), append(outputs, codes[i][first:][:a.outputs()]...)
				known, truth = append(known, row), append(truth, a.point(a.values[row])...)
			}
		}
		first += a.outputs()
		measured, err := measureDependence(ctx, job, len(known), residual, truth)
		if err != nil {
			return err
		}
		_, r2, accuracy := a.predict(outputs, seq.Pick(a.values, known))
		line := measured.after("attribute", a.Label, "part", part, "r2", r2, "accuracy", accuracy)
		job.Summarize(line...)
		scores = append(scores, oneRow(line...))
	}
	return table.Stack(scores...).WriteParquet(job.Path(dependenceFile))
}
