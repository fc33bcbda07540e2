package artifact

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/losses"
)

// A Scale is a trait's name and its units or classes, as learned from the training rows.
//
// A network has one output for a trait of numbers, which is the standardised
// value, and a logit for each class of a trait of classes. In the methods, a
// value is in the trait's own units, or is a position in its classes.
type Scale struct {
	// Label is the column's name, or the expression in canonical form.
	Label string `json:"label"`
	// Mean and SD, the population's, standardise the values. They are 0 and 1 for classes.
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd"`
	// Classes is empty for a trait of numbers.
	Classes []string `json:"classes,omitempty"`
	// Scores has the number that each class counts as in a study of a shared signal. A
	// target has them if its rows have exactly two classes; see [ReadNumericTraits].
	Scores map[string]float64 `json:"scores,omitempty"`
	// Adjust names the covariates that were regressed out, or for a trait of classes, that are regressed out of its scores.
	Adjust []string `json:"adjust,omitempty"`
}

// AdjustedFor follows the label in the name of a trait that has covariates.
const AdjustedFor = " (adjusted for "

// Name is the label, with the covariates if the values were adjusted for any.
func (y Scale) Name() string {
	if len(y.Adjust) == 0 || y.HasClasses() {
		return y.Label
	}
	return y.Label + AdjustedFor + strings.Join(y.Adjust, ", ") + ")"
}

// HasClasses reports whether the trait is categorical.
func (y Scale) HasClasses() bool { return len(y.Classes) > 0 }

// CheckNumbers blames a setting for a trait of classes.
func (y Scale) CheckNumbers(setting string) error {
	if y.HasClasses() {
		return pipeline.Errorf(setting, "%s has classes, and a trait must be a number; for two classes write %[1]s == %q", y.Label, y.Classes[0])
	}
	return nil
}

// Outputs is the number of a network's outputs for the trait.
func (y Scale) Outputs() int { return max(1, len(y.Classes)) }

// Criterion is the loss that the trait is learned by.
func (y Scale) Criterion() losses.Criterion {
	if y.HasClasses() {
		return losses.CrossEntropy
	}
	return losses.SquaredError
}

// Standardize is what the criterion takes for a value.
func (y Scale) Standardize(value float64) float32 { return float32((value - y.Mean) / y.SD) }

// Point is a value's coordinates for measuring distances: standardised, or one-hot for a class.
func (y Scale) Point(value float64) []float32 {
	if !y.HasClasses() {
		return []float32{y.Standardize(value)}
	}
	indicators := make([]float32, len(y.Classes))
	indicators[int(value)] = 1
	return indicators
}

// Predict takes a network's outputs for some rows to their predicted values. For
// classes it also gives the probability of each predicted class.
func (y Scale) Predict(outputs []float32) (predicted, probability []float64) {
	for row := range slices.Chunk(outputs, y.Outputs()) {
		if !y.HasClasses() {
			predicted = append(predicted, y.Mean+y.SD*float64(row[0]))
			continue
		}
		probabilities, best := losses.Softmax(row)
		predicted, probability = append(predicted, float64(best)), append(probability, probabilities[best])
	}
	return predicted, probability
}

// Score compares predicted values with the true ones. The score that does not apply is NaN.
func (y Scale) Score(predicted, values []float64) (r2, accuracy float64) {
	if !y.HasClasses() {
		return analysis.Explained(predicted, values), math.NaN()
	}
	return math.NaN(), float64(analysis.Matches(predicted, values)) / float64(len(values))
}

// Fit scores a network's outputs for the rows of a part, beside the linear model's.
func (y Scale) Fit(part string, outputs, baseline []float32, values []float64) Fit {
	fit := Fit{Part: part, Rows: len(values), MAE: math.NaN(), AUC: math.NaN()}
	predicted, _ := y.Predict(outputs)
	linear, _ := y.Predict(baseline)
	fit.R2, fit.Accuracy = y.Score(predicted, values)
	if !y.HasClasses() {
		fit.Baseline, _ = y.Score(linear, values)
		fit.MAE = floats.Distance(predicted, values, 1) / float64(len(values))
		return fit
	}
	probabilities := mat.NewDense(len(values), y.Outputs(), nil)
	for i := range values {
		row, _ := losses.Softmax(outputs[i*y.Outputs():][:y.Outputs()])
		probabilities.SetRow(i, row)
	}
	_, fit.Baseline = y.Score(linear, values)
	fit.AUC = analysis.AUC(probabilities, values)
	return fit
}
