package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/losses"
)

var trainMultitaskKind = pipeline.Kind{
	Name: "train_multitask", Version: 1, Settings: &trainMultitask{},
	Help: "Trains one encoder with a linear head for each of two traits, for the baselines MTL and MTFL. " +
		"It keeps the heads, and the features of the held-out rows.",
	Makes: []string{"multitask", "features"}, Exports: []string{historyFile, fitFile, featuresFile}, Heavy: true,
}

// multitaskFile is a multitaskFit.
const multitaskFile = "multitask.json"

// multitaskFit is all that the baselines need to choose among a multi-task model's features.
type multitaskFit struct {
	Heads [2][]float64 `json:"heads"`
	// Validation is those rows' features and then their standardised traits, row
	// by row, after [analysis.Condense].
	Validation []float64 `json:"validation"`
}

// sample parts the condensed rows into features and traits.
func (f *multitaskFit) sample() (features, traits *mat.Dense) {
	p := len(f.Heads[0])
	all := mat.NewDense(len(f.Validation)/(p+2), p+2, f.Validation)
	return analysis.TakeColumns(all, 0, p), analysis.TakeColumns(all, p, p+2)
}

type trainMultitask struct {
	Y1 pipeline.Input `yaml:"y1" accepts:"target" refer:"true" help:"the first trait"`
	Y2 pipeline.Input `yaml:"y2" accepts:"target" help:"the second trait"`
	trainOptions
}

func (s *trainMultitask) Check(c *pipeline.Check) error {
	_, err := s.checkTraining(trainer.Multitask)
	c.Output.Columns = featureNames("f", s.Features)
	return err
}

func (s *trainMultitask) Memory() int64 { return s.trainingMemory(1) }

func (s *trainMultitask) Run(ctx context.Context, job *pipeline.Job) error {
	return s.withExamples(ctx, job, s.learn, &s.Y1, &s.Y2)
}

func (s *trainMultitask) learn(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples) error {
	return learnMultitask(ctx, job, device, e, s.training(e, nil), losses.Joint{Spec: s.spec(e.Shape(), 2)})
}

// learnMultitask trains a model, and stores what it makes of the held-out rows.
func learnMultitask(ctx context.Context, job *pipeline.Job, device *trainer.Device, e *examples, t *trainer.Training, model losses.Multitask) error {
	if err := checkMultitask(e); err != nil {
		return err
	}
	t.Loss = model.Loss
	result, err := runTraining(ctx, job, device, t)
	if err != nil {
		return err
	}

	rows := slices.Concat(e.parts[partValidation], e.parts[partTest])
	fit := &multitaskFit{Heads: model.Heads(&result.Weights)}
	progress, width := job.Progress(int64(len(rows)), "images"), len(fit.Heads[0])+2
	progress.Statusf("extracting")
	var values []float32
	err = device.Apply(ctx, &result.Weights, trainer.Data{Images: e.imageSet}, rows, model.Shared, func(results []float32) error {
		values = append(values, results...)
		progress.Add(int64(len(results) / width))
		return nil
	})
	if err != nil {
		return err
	}
	return fit.write(job, e, rows, analysis.FromFloat32(values, len(rows)))
}

func checkMultitask(e *examples) error {
	for i, y := range e.targets {
		if err := y.checkNumbers(fmt.Sprint("y", i+1)); err != nil {
			return err
		}
	}
	if n := min(len(e.parts[partValidation]), len(e.parts[partTest])); n < fewestScoredRows {
		return pipeline.Errorf("split", "has %d validation and %d test rows with both traits, and a baseline needs %d of each",
			len(e.parts[partValidation]), len(e.parts[partTest]), fewestScoredRows)
	}
	return nil
}

// write takes the features and the two predictions of the rows: the validation rows, and then the test rows.
func (f *multitaskFit) write(job *pipeline.Job, e *examples, rows []int, results *mat.Dense) error {
	p, firstTest := len(f.Heads[0]), len(e.parts[partValidation])
	features := analysis.TakeColumns(results, 0, p)
	var traits [2][]float64
	var fits []*table.Table
	for i, y := range e.targets {
		for _, value := range seq.Pick(e.own[i], rows) {
			traits[i] = append(traits[i], float64(y.standardize(value)))
		}
		row := []any{"trait", y.Label, "part", partTest, "r2", analysis.Explained(mat.Col(nil, p+i, results)[firstTest:], traits[i][firstTest:])}
		job.Summarize(row...)
		fits = append(fits, oneRow(row...))
	}
	validation, err := analysis.Condense(analysis.TakeRows(analysis.SideBySide(features, analysis.FromColumns(traits[:]...)), seq.UpTo(firstTest)))
	if err != nil {
		return err
	}
	f.Validation = validation.RawMatrix().Data
	return errors.Join(
		job.WriteJSON(multitaskFile, f),
		table.Stack(fits...).WriteParquet(job.Path(fitFile)),
		writeFeatures(job, seq.Pick(e.IDs, rows), "f", p, func(emit func([]float32) error) error { return emit(analysis.ToFloat32(features)) }),
	)
}
