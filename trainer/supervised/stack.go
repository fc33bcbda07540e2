package supervised

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// weightSD is the prior standard deviation of a stacking weight. It keeps weights finite where classes separate.
const weightSD = 10

// A stacking is a weighted sum of some models' outputs, and a bias for each output.
type stacking struct{ weights, bias []float64 }

func (s stacking) apply(outputs ...*mat.Dense) *mat.Dense {
	n, columns := outputs[0].Dims()
	sum := mat.NewDense(n, columns, slices.Repeat(s.bias, n))
	for j, x := range outputs {
		floats.AddScaled(sum.RawMatrix().Data, s.weights[j], x.RawMatrix().Data)
	}
	return sum
}

// stack is Breiman's stacked regression: the non-negative weights under which the models' held-out outputs
// predict the values best. Akaike's criterion chooses the subset, so a model that adds nothing gets exactly 0.
func stack(outputs []*mat.Dense, values []float64, classes int) (best stacking) {
	lowest := math.Inf(1)
	for subset := range uint(1) << len(outputs) {
		s, deviance := fitSubset(outputs, subset, values, classes)
		if aic := deviance + 2*float64(bits.OnesCount(subset)); subset == 0 || floats.Min(s.weights) >= 0 && aic < lowest {
			best, lowest = s, aic
		}
	}
	return best
}

// fitSubset maximises the likelihood over the weights of the models whose bits are set.
func fitSubset(outputs []*mat.Dense, subset uint, values []float64, classes int) (s stacking, deviance float64) {
	n, models := float64(len(values)), len(outputs)
	split := func(x []float64) stacking { return stacking{x[:models], x[models:]} }
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			return (lossOf(split(x).apply(outputs...), values, classes) + floats.Dot(x, x)/(2*weightSD*weightSD)) / n
		},
		Grad: func(gradient, x []float64) {
			slopes := split(x).apply(outputs...)
			lossOf(slopes, values, classes)
			floats.ScaleTo(gradient, 1.0/(weightSD*weightSD), x)
			for j, output := range outputs {
				if subset>>j&1 == 1 {
					gradient[j] += floats.Dot(slopes.RawMatrix().Data, output.RawMatrix().Data)
				}
			}
			for i := range values {
				floats.Add(gradient[models:], slopes.RawRowView(i))
			}
			floats.Scale(1/n, gradient)
		},
	}
	// The problem is convex. The only error is a line search that rounding has stalled, at the optimum.
	result, _ := optimize.Minimize(problem, make([]float64, models+max(1, classes)), &optimize.Settings{GradientThreshold: 1e-7, MajorIterations: 200}, &optimize.LBFGS{})
	if classes == 0 {
		return split(result.X), n * math.Log(result.F)
	}
	return split(result.X), 2 * n * result.F
}

// lossOf sums half the squared error, or the cross-entropy. It replaces the outputs with its gradient.
func lossOf(outputs *mat.Dense, values []float64, classes int) (loss float64) {
	for i, value := range values {
		row := outputs.RawRowView(i)
		if classes == 0 {
			row[0] -= value
			loss += row[0] * row[0] / 2
			continue
		}
		floats.AddConst(-floats.LogSumExp(row), row)
		loss -= row[int(value)]
		for c, logProbability := range row {
			row[c] = math.Exp(logProbability)
		}
		row[int(value)]--
	}
	return loss
}
