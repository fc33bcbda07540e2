package uses

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/nn"
)

// Disentangle is the kind disentangle.
var Disentangle = pipeline.Kind{
	Name: "disentangle", Version: 3, Settings: &disentangle{},
	Help: "Trains an encoder that reads named attributes and a residual code from an image, and a generator that draws the image from them. " +
		"A penalty keeps the residual independent of the attributes, so that one can be changed while the rest stays. " +
		"A probe then tries to read each attribute from the residual, and a second network judges the edits. " +
		"Its features are the residual, as the columns r1, r2, …, and a redraw stage makes further edits. " +
		"Unless told otherwise, it trains four times as long as train, and without weight decay.",
	Makes:   []string{artifact.SortFeatures, artifact.SortDisentangler},
	Exports: []string{artifact.HistoryFile.Name, artifact.FeaturesFile, artifact.DependenceFile, editsPicture, artifact.NetworkExport}, Heavy: true,
}

// residualPrefix starts the names of the residual's columns.
const residualPrefix = "r"

// The default sizes of the residual. Under the form auto, a larger one draws no better, and lets a probe read more.
const autoResidual, plainResidual = 8, 16

type disentangle struct {
	Attributes []string `yaml:"attributes" length:"1-32" help:"columns or expressions of the images' table; text and class(column) count as classes, and a row without a value is unlabelled"`
	Labelled   float64  `yaml:"labelled" default:"1" above:"0" max:"1" help:"the share of the training rows whose labels are used, to see how few suffice"`
	Residual   int      `yaml:"residual" optional:"true" min:"1" max:"1024" help:"the size of the residual code: 8 under form: auto and else 16, unless given"`
	Drawing    float64  `yaml:"drawing" default:"10" above:"0" help:"the weight in the loss of the drawn image's squared error, as a share of the images' variance"`
	penaltyOptions
	training.Options

	formulas []*formula.Formula
}

func (s *disentangle) Check(c *pipeline.Check) error {
	if s.settle(); s.auto() {
		s.Residual = cmp.Or(s.Residual, autoResidual)
	}
	s.Residual = cmp.Or(s.Residual, plainResidual)
	spec, err := s.checkTraining(&s.Options, trainer.Generative)
	if err != nil {
		return err
	}
	if s.formulas, err = expression.CheckAll("attributes", s.Attributes, s.Data.Table()); err != nil {
		return err
	}
	artifact.DescribeNetwork(c, spec)
	artifact.DescribeTable(c, artifact.FeatureNames(residualPrefix, s.Residual), s.Data.Table().Rows())
	return nil
}

// Export implements [pipeline.Exporter]. It gives the encoder.
func (*disentangle) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	stored, err := artifact.Disentangler{Input: a.Input()}.Read(ctx)
	if err != nil {
		return err
	}
	var targets []artifact.Scale
	for _, attribute := range stored.Attributes {
		targets = append(targets, attribute.Scale)
	}
	return artifact.ExportJoint(&stored.Network, (&autoencoder{*stored}).graphs().Encode, targets, dir)
}

// Memory takes the generator for twice the encoder.
func (s *disentangle) Memory() int64 { return s.TrainingMemory(3) }

// A disentangleRun is a model with what it was trained on.
type disentangleRun struct {
	*training.Examples
	model      autoencoder
	attributes []attribute
	device     *trainer.Device
}

func (s *disentangle) Run(ctx context.Context, job *pipeline.Job) error {
	return s.WithExamples(ctx, job, s.learn)
}

func (s *disentangle) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples) error {
	d := &disentangleRun{Examples: e, device: device}
	loss, err := s.prepare(d)
	if err != nil {
		return err
	}
	t := s.Training(e, loss)
	result, err := training.Run(ctx, job, device, t)
	if err != nil {
		return err
	}
	d.model.Weights = result.Weights
	if err := d.writeResidual(ctx, job); err != nil {
		return err
	}
	judge, err := d.trainJudge(ctx, job, t)
	if err != nil {
		return err
	}
	_, heldOut := lastPart(d.Examples)
	return errors.Join(d.model.Write(job), d.writeDependence(ctx, job, judge),
		d.model.showEdits(ctx, device, d.ImageSet, heldOut, d.model.edits(d.model.examples()), job.Path(editsPicture)))
}

// prepare describes the model, gives the examples their labels, and returns the loss.
func (s *disentangle) prepare(d *disentangleRun) (nn.Function, error) {
	if err := checkPenalizable(d.Examples, "split"); err != nil {
		return nil, err
	}
	variance, err := images.Variance(d.ImageSet, seq.Thin(d.Parts[artifact.Train], 64))
	if err != nil {
		return nil, err
	}
	if d.attributes, err = s.readAttributes(d.Examples); err != nil {
		return nil, err
	}
	d.model.Spec = s.Spec(d.Shape(), s.Residual)
	for _, a := range d.attributes {
		d.model.Attributes = append(d.model.Attributes, a.Attribute)
		d.Data = d.Data.With(a.labels(d.Parts[artifact.Validation]))
	}
	graphs := d.model.graphs()
	graphs.Penalty, graphs.Drawing = s.on(residualWeight), s.Drawing/cmp.Or(variance, 1)
	if s.auto() {
		graphs.Penalty.Whiten, graphs.Editing = true, *s.Penalty*editWeight
	}
	return graphs.Loss, nil
}

func (d *disentangleRun) writeResidual(ctx context.Context, job *pipeline.Job) error {
	return artifact.StreamFeatures(job, d.IDs, residualPrefix, d.model.Spec.Outputs, func(emit func([]float32) error) error {
		return d.device.Apply(ctx, &d.model.Weights, trainer.Data{Images: d.ImageSet}, seq.UpTo(d.Len()), d.model.graphs().Residual, emit)
	})
}

// writeDependence scores each attribute on the held-out rows that have it.
func (d *disentangleRun) writeDependence(ctx context.Context, job *pipeline.Job, judge judge) error {
	part, rows := lastPart(d.Examples)
	encoded, err := d.model.apply(ctx, d.device, trainer.Data{Images: d.ImageSet}, rows, d.model.graphs().Encode)
	if err != nil {
		return err
	}
	codes := slices.Collect(slices.Chunk(encoded, len(encoded)/len(rows)))
	var scores []artifact.AttributeDependence
	width := d.model.Spec.Outputs
	first := width // of the attribute's outputs in a code
	for index, a := range d.attributes {
		var residual, outputs, truth []float32
		var known []int
		for i, row := range rows {
			if !math.IsNaN(a.values[row]) {
				residual, outputs = append(residual, codes[i][:width]...), append(outputs, codes[i][first:][:a.Outputs()]...)
				known, truth = append(known, row), append(truth, a.Point(a.values[row])...)
			}
		}
		first += a.Outputs()
		measured, err := measureDependence(ctx, job, len(known), residual, truth)
		if err != nil {
			return err
		}
		score := artifact.AttributeDependence{Attribute: a.Label, Part: part, Dependence: measured}
		predicted, _ := a.Predict(outputs)
		score.R2, score.Accuracy = a.Score(predicted, seq.Pick(a.values, known))
		if score.Probed, err = measureProbe(ctx, d.device, residual, seq.Pick(d.Groups, known), a.Scale, seq.Pick(a.values, known)); err != nil {
			return err
		}
		if score.Edits, score.Judge, err = judge.score(ctx, index, known); err != nil {
			return err
		}
		job.Summarize(artifact.Fields(score)...)
		scores = append(scores, score)
	}
	return artifact.AttributeDependenceFile.Write(job, scores...)
}
