package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// leastForRetraining is the imaged correlation, in standard errors, from which a second round of training can find Z.
const leastForRetraining = 4

// The inputs of a consensus are the networks' Ẑ, the two predictions, and then the readings of each run of the second round.
const firstReading, towersInRun = 3, 3

// consensus blends e, which is from the networks, with the second round of training, whose runs become its
// rivals. Without one, an e that is not determined is drawn to the midpoint. An e of two columns is left as it is.
func (e estimate) consensus(fit Fit, sample Sample, retrain func(float64) ([]int, *mat.Dense, error)) (estimate, error) {
	if e.FromA.Outputs() > 1 {
		return e, nil
	}
	var readings *mat.Dense
	if retrain != nil && e.traits.imaged > leastForRetraining*e.traits.chance() {
		rows, outputs, err := retrain(e.traits.sign * e.traits.imaged)
		if err != nil {
			return e, err
		}
		if len(rows) > 0 {
			sample, readings = sample.Take(rows), outputs
		}
	}
	if readings == nil && e.Undetermined == "" {
		return e, nil
	}
	inputs := [][]float64{e.Z(sample.A, sample.B, nil).RawMatrix().Data, fit.Readout1.Vector(sample.A), fit.Readout2.Vector(sample.B)}
	means, x := Center(FromColumns(append(inputs, columnsOf(readings)...)...))
	e.traits = fit.traitPair(sample)
	candidates := e.traits.candidates(x)
	weights := agreedWeights(x, candidates)
	if readings != nil {
		weights = e.traits.withMidpoint(x, weights)
	}
	e.replaceZ(combine(x, weights), x, candidates)

	e.FromA, e.FromB = weightedSum(weights[0], e.FromA, weights[1], fit.Readout1), weightedSum(weights[0], e.FromB, weights[2], fit.Readout2)
	e.FromA.Offset[0] -= floats.Dot(means[:firstReading], weights[:firstReading])
	if readings != nil {
		e.FromImage = Map{Center: means[firstReading:], Weights: [][]float64{weights[firstReading:]}}
	}
	return e, nil
}

// replaceZ makes the candidates, of which the first is the old Ẑ, rivals of a new one.
func (e *estimate) replaceZ(z []float64, x *mat.Dense, candidates [][]float64) {
	for side := range 2 {
		span, shift := &e.psi(side).Sensitivity, e.traits.tilt(combine(x, candidates[0]), side)-e.traits.tilt(z, side)
		*span = [2]float64{min(0, span[0]+shift), max(0, span[1]+shift)}
		for _, candidate := range candidates {
			e.addRivals(side, z, combine(x, candidate))
		}
	}
	if e.z = FromColumns(z); e.Undetermined == "" && e.spread() > widestSpread {
		e.Assumption, e.Undetermined = "", "a second round of training finds another shared signal than the traits' own networks do"
	}
}

// candidates has the weights of x's columns in each estimate of Z. The networks' and the runs' have variance 1,
// and rise with the traits. Without runs, the second is the midpoint.
func (t traitPair) candidates(x *mat.Dense) (all [][]float64) {
	inputs := columnsOf(x)
	add := func(from, count int) {
		weights := make([]float64, len(inputs))
		copy(weights[from:], firstOrthogonalized(inputs[from:from+count]))
		c := t.correlations(combine(x, weights))
		floats.Scale(math.Copysign(1, c[0]+c[1]), weights)
		all = append(all, weights)
	}
	add(0, 1)
	for from := firstReading; from < len(inputs); from += towersInRun {
		add(from, towersInRun)
	}
	if len(all) == 1 {
		midpoint, _ := t.midpoint(x)
		all = append(all, midpoint)
	}
	return all
}

// midpoint has the weights of the mean of Z given the two predictions, if it weighs equally in both, and the share of Z that this explains.
func (t traitPair) midpoint(x *mat.Dense) (weights []float64, reliability float64) {
	first, second := mat.Col(nil, 1, x), mat.Col(nil, 2, x)
	cosine := max(0, t.sign*Correlation(first, second))
	weight := math.Sqrt(cosine) / (1 + cosine)
	weights = make([]float64, x.RawMatrix().Cols)
	weights[1], weights[2] = weight/stat.StdDev(first, nil), t.sign*weight/stat.StdDev(second, nil)
	return weights, 2 * cosine / (1 + cosine)
}

// withMidpoint makes up for the noise in an estimate that explains less than the imaged correlation. It adds the
// midpoint, with weights in inverse proportion to the two's errors.
func (t traitPair) withMidpoint(x *mat.Dense, weights []float64) []float64 {
	const least = 0.01
	c := t.correlations(combine(x, weights))
	own := max(least, min(1, c[0]*c[1]/t.imaged))
	midpoint, reliability := t.midpoint(x)
	floats.AddScaled(weights, (1-own)/math.Sqrt(own)/max(least, 1-reliability), midpoint)
	floats.Scale(1/stat.StdDev(combine(x, weights), nil), weights)
	return weights
}

// firstOrthogonalized gives the variables' weights in the first of the uncorrelated variables of variance 1
// that lie nearest to them: Löwdin's symmetric orthogonalisation. They are nil if the variables are dependent.
func firstOrthogonalized(variables [][]float64) []float64 {
	var correlations mat.SymDense
	stat.CorrelationMatrix(&correlations, FromColumns(variables...), nil)
	var root mat.SymDense
	if slices.ContainsFunc(variables, isConstant) || root.PowPSD(&correlations, -0.5) != nil {
		return nil
	}
	weights := mat.Col(nil, 0, &root)
	for j, variable := range variables {
		weights[j] /= stat.StdDev(variable, nil)
	}
	return weights
}

// agreedWeights weighs each candidate by the product of its covariances with the others, and scales the total to variance 1.
func agreedWeights(x *mat.Dense, candidates [][]float64) []float64 {
	const leastSupport = 0.01
	total := make([]float64, len(candidates[0]))
	for i, candidate := range candidates {
		support := 1.0
		for j, other := range candidates {
			if i != j {
				support *= max(leastSupport, stat.Covariance(combine(x, candidate), combine(x, other), nil))
			}
		}
		floats.AddScaled(total, support, candidate)
	}
	floats.Scale(1/stat.StdDev(combine(x, total), nil), total)
	return total
}

// weightedSum adds two maps of one output, which take the same inputs.
func weightedSum(weightM float64, m Map, weightN float64, n Map) Map {
	weights := floats.ScaleTo(make([]float64, m.Inputs()), weightM, m.Weights[0])
	floats.AddScaled(weights, weightN, n.Weights[0])
	at := mat.NewDense(1, m.Inputs(), m.Center)
	return Map{Center: m.Center, Weights: [][]float64{weights}, Offset: []float64{weightM*m.Vector(at)[0] + weightN*n.Vector(at)[0]}}
}
