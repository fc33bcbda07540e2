package artifact

import (
	"errors"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
)

// A Training is the record of how a [Network] was trained, and of how well it predicts.
type Training struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Training) Sort() pipeline.Sort { return whole(SortTraining) }

// The tables of a training. PredictionsFile has the rows of a [ClassPrediction] for a trait of classes.
var (
	HistoryFile     = Records[Epoch]{"history.parquet"}
	FitFile         = Records[Fit]{"fit.parquet"}
	PredictionsFile = Records[Prediction]{"predictions.parquet"}

	curveFile = Records[CurvePoint]{"curve.parquet"}
)

// An Epoch is one pass over the training rows.
type Epoch struct {
	Epoch      int     `column:"epoch"`
	Loss       float64 `column:"loss"`
	Validation float64 `column:"validation_loss"`
	Rate       float64 `column:"rate"`
	// Kept marks the epoch whose weights are the network's.
	Kept bool `column:"kept"`
}

// A CurvePoint is the training loss after a number of epochs that need not be whole.
type CurvePoint struct {
	Epoch float64 `column:"epoch"`
	Loss  float64 `column:"loss"`
}

// WriteHistory stores a training's learning curves.
func WriteHistory(job *pipeline.Job, result *trainer.Result) error {
	epochs, curve := make([]Epoch, len(result.History)), make([]CurvePoint, len(result.Curve))
	for i, e := range result.History {
		epochs[i] = Epoch{i + 1, e.Loss, e.Validation, e.Rate, i+1 == result.Kept}
	}
	for i, p := range result.Curve {
		curve[i] = CurvePoint{p.Epochs, p.Loss}
	}
	return errors.Join(HistoryFile.Write(job, epochs...), curveFile.Write(job, curve...))
}

// A Fit scores a network on one part of the split. The scores that do not apply are NaN.
type Fit struct {
	Part     string  `column:"part"`
	R2       float64 `column:"r2"`
	Accuracy float64 `column:"accuracy"`
	Rows     int     `column:"rows"`
	// Baseline is the linear model's R² on the same rows, or its accuracy.
	Baseline float64 `column:"baseline,optional"`
	// MAE is the mean absolute error, in the trait's units.
	MAE float64 `column:"mae,optional"`
	AUC float64 `column:"auc,optional"`
}

// A Prediction is a row's true and predicted values of a trait of numbers.
type Prediction struct {
	ID        string  `column:"id"`
	Part      string  `column:"part"`
	Value     float64 `column:"value"`
	Predicted float64 `column:"predicted"`
}

// A ClassPrediction is a row's true and predicted classes, with the probability of the second.
type ClassPrediction struct {
	ID          string  `column:"id"`
	Part        string  `column:"part"`
	Class       string  `column:"class"`
	Predicted   string  `column:"predicted_class"`
	Probability float64 `column:"probability"`
}

// An Evaluation gathers a network's scores and predictions, part by part.
type Evaluation struct {
	Target Scale
	Fits   []Fit

	numbers []Prediction
	classes []ClassPrediction
}

// Add takes the network's and the linear model's outputs for some rows of a part, and those rows' true values.
func (e *Evaluation) Add(part string, ids []string, outputs, baseline []float32, values []float64) {
	y := e.Target
	predicted, probability := y.Predict(outputs)
	e.Fits = append(e.Fits, y.Fit(part, outputs, baseline, values))
	for i, id := range ids {
		if y.HasClasses() {
			e.classes = append(e.classes, ClassPrediction{id, part, y.Classes[int(values[i])], y.Classes[int(predicted[i])], probability[i]})
		} else {
			e.numbers = append(e.numbers, Prediction{id, part, values[i], predicted[i]})
		}
	}
}

// Summary is the printed row for the last part, after the given names and values.
func (e *Evaluation) Summary(first ...any) []any {
	last := e.Fits[len(e.Fits)-1]
	row := slices.Concat(first, []any{"trait", e.Target.Name(), "part", last.Part})
	if e.Target.HasClasses() {
		return append(row, "accuracy", last.Accuracy, "baseline", last.Baseline, "auc", last.AUC)
	}
	return append(row, "r2", last.R2, "baseline", last.Baseline, "mae", last.MAE)
}

func (e *Evaluation) predictions() *table.Table {
	if e.Target.HasClasses() {
		return Tabulate(e.classes...)
	}
	return Tabulate(e.numbers...)
}

// Write stores the scores and the predictions. With [WriteHistory] and
// [Predictor.Write] it makes an artifact of [SortTraining].
func (e *Evaluation) Write(job *pipeline.Job) error {
	return errors.Join(FitFile.Write(job, e.Fits...), e.predictions().WriteParquet(job.Path(PredictionsFile.Name)))
}

// History gives each epoch.
func (t Training) History() ([]Epoch, error) { return HistoryFile.read(t.Input) }

// Curve gives the training loss within the epochs too.
func (t Training) Curve() ([]CurvePoint, error) { return curveFile.read(t.Input) }

// Target is the trait that the network predicts.
func (t Training) Target() (Scale, error) {
	var p Predictor
	err := t.Artifact().ReadJSON(networkFile, &p)
	return p.Target, err
}

// Predictions gives those of a trait of numbers.
func (t Training) Predictions() ([]Prediction, error) { return PredictionsFile.read(t.Input) }
