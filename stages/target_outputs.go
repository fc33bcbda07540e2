package stages

import (
	"math"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/trainer/losses"
)

// A network has one output for a trait of numbers, which is the standardised
// value, and a logit for each class of a trait of classes. Below, a value is in
// the trait's own units, or is a position in its classes.

func (y targetFit) hasClasses() bool { return len(y.Classes) > 0 }

func (y targetFit) outputs() int { return max(1, len(y.Classes)) }

func (y targetFit) criterion() losses.Criterion {
	if y.hasClasses() {
		return losses.CrossEntropy
	}
	return losses.SquaredError
}

// standardize is what the criterion takes for a value.
func (y targetFit) standardize(value float64) float32 { return float32((value - y.Mean) / y.SD) }

// point is where a value lies when distances are measured: every two classes are equally far apart.
func (y targetFit) point(value float64) []float32 {
	if !y.hasClasses() {
		return []float32{y.standardize(value)}
	}
	indicators := make([]float32, len(y.Classes))
	indicators[int(value)] = 1
	return indicators
}

// predict sets the rows' outputs beside their values. The score that does not apply is missing.
func (y targetFit) predict(outputs []float32, values []float64) (columns []table.Column, r2, accuracy float64) {
	if y.hasClasses() {
		columns, right := y.predictClasses(outputs, values)
		return columns, math.NaN(), float64(right) / float64(len(values))
	}
	predicted := make([]float64, len(outputs))
	for i, output := range outputs {
		predicted[i] = y.Mean + y.SD*float64(output)
	}
	return []table.Column{table.Float64("value", values), table.Float64("predicted", predicted)}, analysis.Explained(predicted, values), math.NaN()
}

func (y targetFit) predictClasses(logits []float32, values []float64) (columns []table.Column, right int) {
	actual, predicted, probability := make([]string, len(values)), make([]string, len(values)), make([]float64, len(values))
	for i, value := range values {
		probabilities, best := losses.Softmax(logits[i*len(y.Classes):][:len(y.Classes)])
		actual[i], predicted[i], probability[i] = y.Classes[int(value)], y.Classes[best], probabilities[best]
		if best == int(value) {
			right++
		}
	}
	return []table.Column{table.Text("class", actual), table.Text("predicted_class", predicted), table.Float64("probability", probability)}, right
}
