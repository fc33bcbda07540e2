package baselines

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/losses"
	"github.com/dcid/dcid/trainer/nn"
	"github.com/dcid/dcid/trainer/supervised"
)

// TrainMultitask is the kind train_multitask.
var TrainMultitask = pipeline.Kind{
	Name: "train_multitask", Version: 3, Settings: &trainMultitask{},
	Help: "Trains one encoder with a linear head for each of two traits, for the baselines MTL and MTFL. " +
		"It keeps the heads, and the features of the held-out rows.",
	Makes:   []string{artifact.SortMultitask, artifact.SortFeatures},
	Exports: []string{artifact.HistoryFile.Name, artifact.FitFile.Name, artifact.FeaturesFile, artifact.NetworkExport}, Heavy: true,
}

type trainMultitask struct {
	Y1 artifact.Target `yaml:"y1" refer:"true" help:"the first trait"`
	Y2 artifact.Target `yaml:"y2" help:"the second trait"`
	training.Options
}

func (s *trainMultitask) Check(c *pipeline.Check) error {
	_, err := s.CheckTraining(trainer.Multitask)
	artifact.DescribeTable(c, artifact.FeatureNames(artifact.FeaturePrefix, s.Features), 0)
	return err
}

func (s *trainMultitask) Memory() int64 { return s.TrainingMemory(1) }

func (s *trainMultitask) Run(ctx context.Context, job *pipeline.Job) error {
	return s.WithExamples(ctx, job, s.learn, s.Y1, s.Y2)
}

func (s *trainMultitask) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples) error {
	spec := s.Spec(e.Shape(), 2)
	return learnMultitask(ctx, job, device, e, s.Training(e, nil), spec, losses.Joint{Spec: spec})
}

// Export implements [pipeline.Exporter].
func (*trainMultitask) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	return artifact.Multitask{Input: a.Input()}.Export(ctx, func(spec arch.Spec) nn.Function { return losses.Joint{Spec: spec}.Shared }, dir)
}

// learnMultitask trains a model, and stores what it makes of the held-out rows.
func learnMultitask(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples, t *trainer.Training, spec arch.Spec, model losses.Multitask) error {
	if err := checkMultitask(e); err != nil {
		return err
	}
	t.Loss = model.Loss
	result, err := training.Run(ctx, job, device, t)
	if err != nil {
		return err
	}

	rows := slices.Concat(e.Parts[artifact.Validation], e.Parts[artifact.Test])
	fit := &artifact.MultitaskFit{Heads: model.Heads(&result.Weights), Traits: []artifact.Scale{e.Targets[0].Scale, e.Targets[1].Scale}}
	progress, width := job.Progress(int64(len(rows)), "images"), len(fit.Heads[0])+2
	progress.Statusf("extracting")
	var values []float32
	err = device.Apply(ctx, &result.Weights, trainer.Data{Images: e.ImageSet}, rows, model.Shared, func(results []float32) error {
		values = append(values, results...)
		progress.Add(int64(len(results) / width))
		return nil
	})
	if err != nil {
		return err
	}
	results := analysis.FromFloat32(values, len(rows))
	network := artifact.Predictor{Spec: spec, Weights: result.Weights}
	return errors.Join(network.Write(job), writeTraitFits(ctx, job, device, e, results), writeMultitask(job, fit, e, rows, results))
}

// writeTraitFits scores the last two columns of the results, whose last rows are the test rows.
func writeTraitFits(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *training.Examples, results *mat.Dense) error {
	test := e.Parts[artifact.Test]
	rows, columns := results.Dims()
	var fits []artifact.TraitFit
	for i, y := range e.Targets {
		linear, err := supervised.Baseline(ctx, e.Task(i))
		if err != nil {
			return err
		}
		baseline, err := training.LayerValues(ctx, device, &linear, arch.Tap{Layer: arch.OutputLayer}, e.ImageSet, test, nil)
		if err != nil {
			return err
		}
		outputs := analysis.ToFloat32(results.Slice(rows-len(test), rows, columns-2+i, columns-1+i))
		fit := y.Fit(artifact.Test, outputs, baseline, seq.Pick(e.Values[i], test))
		fits = append(fits, artifact.TraitFit{Trait: y.Name(), Part: fit.Part, R2: fit.R2, Baseline: fit.Baseline, MAE: fit.MAE})
		job.Summarize(artifact.Fields(fits[i])...)
	}
	return artifact.TraitFitFile.Write(job, fits...)
}

func checkMultitask(e *training.Examples) error {
	for i, y := range e.Targets {
		if err := y.CheckNumbers(fmt.Sprint("y", i+1)); err != nil {
			return err
		}
	}
	if n := min(len(e.Parts[artifact.Validation]), len(e.Parts[artifact.Test])); n < analysis.FewestHeldOut {
		return pipeline.Errorf("split", "has %d validation and %d test rows with both traits, and a baseline needs %d of each",
			len(e.Parts[artifact.Validation]), len(e.Parts[artifact.Test]), analysis.FewestHeldOut)
	}
	return nil
}

// writeMultitask takes the features and the two predictions of the rows: the validation rows, and then the test rows.
func writeMultitask(job *pipeline.Job, f *artifact.MultitaskFit, e *training.Examples, rows []int, results *mat.Dense) error {
	p, firstTest := len(f.Heads[0]), len(e.Parts[artifact.Validation])
	features := analysis.TakeColumns(results, 0, p)
	var traits [2][]float64
	for i, y := range e.Targets {
		for _, value := range seq.Pick(e.Values[i], rows) {
			traits[i] = append(traits[i], float64(y.Standardize(value)))
		}
	}
	validation, err := analysis.Condense(analysis.TakeRows(analysis.SideBySide(features, analysis.FromColumns(traits[:]...)), seq.UpTo(firstTest)))
	if err != nil {
		return err
	}
	f.Validation = validation.RawMatrix().Data
	return errors.Join(
		f.Write(job),
		artifact.StreamFeatures(job, seq.Pick(e.IDs, rows), artifact.FeaturePrefix, p, func(emit func([]float32) error) error { return emit(analysis.ToFloat32(features)) }),
	)
}
