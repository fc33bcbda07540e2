package footprint

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/dcid/dcid/internal/dense"
)

// The constants of the contrast.
const (
	// energyFloor is the energy, relative to the traits' mean, under which a footprint counts as absent.
	energyFloor = 0.1
	// filterPenalty keeps a direction from becoming local by taking in faint components.
	filterPenalty = 0.15
	// correlationPenalty keeps the two private factors uncorrelated.
	correlationPenalty = 10.0
	// contrastTolerance is the rise in the contrast within which directions are equally good.
	contrastTolerance = 0.05
	// mostHeld is the share of a trait's predicted variance beyond which Z is that prediction.
	mostHeld = 0.87
)

// A Separation is a direction for Z among the scores of some [Components].
type Separation struct {
	// Direction has length 1.
	Direction []float64
	// Overlap is the share of energy that Z's footprint has in common with a private
	// factor's, for the one that it is larger for.
	Overlap float64
	// Interior is false if the direction is about one trait's prediction. That leaves the
	// trait's private factor free to be any local direction, so it is a minimum in any data.
	Interior bool

	contrast float64
}

// Separate finds Z, given each trait's correlations with the scores, whose products must have a
// positive sum. It starts between the two traits' predictions and near either, and takes the
// lowest interior minimum, or else the lowest.
func (c *Components) Separate(loadings [2][]float64) (best Separation) {
	f := c.newContrast(loadings)
	for i, ratio := range []float64{1, 1.0 / 3, 3} {
		start, _ := normalized(loadings[0])
		floats.AddScaled(start, ratio/floats.Norm(loadings[1], 2), loadings[1])
		found := f.minimize(start)
		if i == 0 || found.Interior && !best.Interior || found.Interior == best.Interior && found.contrast < best.contrast {
			best = found
		}
	}
	return best
}

// Rivals are the directions that fit about as well as z. They are sought among the directions that
// meet the model's equation and lie in the span of z and the loadings, which form a curve from one
// trait's prediction to the other's.
func (c *Components) Rivals(loadings [2][]float64, z []float64) (rivals [][]float64) {
	const steps = 40
	first, _ := normalized(loadings[0])
	second, _ := normalized(loadings[1])
	cosine := floats.Dot(first, second)
	across, sine := normalized(reject(second, first))
	third, _ := normalized(reject(reject(z, first), across))

	f, contrasts := c.newContrast(loadings), make([]float64, steps-1)
	curve := make([][]float64, len(contrasts))
	for i := range curve {
		x := math.Pow(cosine, float64(i+1)/steps)
		y := (cosine/x - cosine*x) / sine
		curve[i] = floats.ScaleTo(make([]float64, len(z)), x, first)
		floats.AddScaled(curve[i], y, across)
		floats.AddScaled(curve[i], math.Sqrt(max(0, 1-x*x-y*y)), third)
		contrasts[i], _ = f.evaluate(curve[i])
	}
	for i, direction := range curve {
		if contrasts[i] <= floats.Min(contrasts)+contrastTolerance {
			rivals = append(rivals, direction)
		}
	}
	return rivals
}

// A contrast is the function of Z's direction that is minimised.
type contrast struct {
	*Components
	loadings [2][]float64
	// gains scale each component's axis to its footprint.
	gains []float64
}

func (c *Components) newContrast(loadings [2][]float64) *contrast {
	f, energy := &contrast{Components: c, loadings: loadings}, 0.0
	for _, variance := range c.Variances {
		f.gains = append(f.gains, math.Pow(variance, 0.25))
	}
	for _, loading := range loadings {
		direction, _ := normalized(loading)
		floats.Mul(direction, f.gains)
		energy += floats.Dot(direction, direction) / float64(2*len(c.Mean))
	}
	floats.Scale(1/math.Sqrt(energy), f.gains)
	return f
}

func (f *contrast) minimize(start []float64) Separation {
	// The optimiser asks for the value and the gradient in turn, and they share their work.
	var at, gradient []float64
	var value float64
	evaluate := func(x []float64) float64 {
		if !slices.Equal(x, at) {
			at = slices.Clone(x)
			value, gradient = f.evaluate(x)
		}
		return value
	}
	problem := optimize.Problem{Func: evaluate, Grad: func(to, x []float64) { evaluate(x); copy(to, gradient) }}
	settings := optimize.Settings{MajorIterations: 200, Converger: &optimize.FunctionConverge{Absolute: 1e-6, Iterations: 3}}
	best, _ := normalized(start)
	// A line search that can get no further is an error, and leaves the best point so far.
	if result, _ := optimize.Minimize(problem, best, &settings, &optimize.LBFGS{}); result != nil && result.F < math.Inf(1) {
		best, _ = normalized(result.X)
	}
	floats.Scale(math.Copysign(1, floats.Dot(best, f.loadings[0])), best)
	directions, _ := f.frame(best)
	return Separation{Direction: best, Overlap: overlap(f.energies(f.footprints(directions))), Interior: f.isInterior(best), contrast: evaluate(best)}
}

func (f *contrast) isInterior(z []float64) bool {
	return !slices.ContainsFunc(f.loadings[:], func(loading []float64) bool {
		return !(math.Pow(floats.Dot(z, loading), 2) <= mostHeld*floats.Dot(loading, loading))
	})
}

// frame has the directions of Z, Z1 and Z2, of which the last two are what z leaves of each
// trait's loadings, with the lengths of those remainders.
func (f *contrast) frame(z []float64) (directions [3][]float64, lengths [2]float64) {
	directions[0] = z
	for t, loading := range f.loadings {
		directions[t+1], lengths[t] = normalized(reject(loading, z))
	}
	return directions, lengths
}

func (f *contrast) footprints(directions [3][]float64) *mat.Dense {
	scaled := mat.NewDense(3, len(f.gains), nil)
	for j, direction := range directions {
		floats.MulTo(scaled.RawRowView(j), direction, f.gains)
	}
	return dense.Product(scaled, f.Axes)
}

// energies are the local means of the footprints' squares.
func (f *contrast) energies(footprints *mat.Dense) (energies [3][]float64) {
	scratch := make([]float64, len(f.Mean))
	for j := range energies {
		energies[j] = floats.MulTo(make([]float64, len(scratch)), footprints.RawRowView(j), footprints.RawRowView(j))
		smooth(f.Blocks.Shape, energies[j], scratch)
	}
	return energies
}

// evaluate gives the contrast at the direction of x, and its gradient with respect to x.
func (f *contrast) evaluate(x []float64) (value float64, gradient []float64) {
	z, length := normalized(x)
	directions, lengths := f.frame(z)
	value, partials := f.spread(directions)
	correlation := floats.Dot(directions[1], directions[2])
	value += correlationPenalty * correlation * correlation

	gradient = partials[0]
	for t, loading := range f.loadings {
		floats.AddScaled(partials[t+1], 2*correlationPenalty*correlation, directions[2-t])
		remainder := reject(partials[t+1], directions[t+1])
		floats.AddScaled(gradient, -floats.Dot(z, loading)/lengths[t], remainder)
		floats.AddScaled(gradient, -floats.Dot(z, remainder)/lengths[t], loading)
	}
	gradient = reject(gradient, z)
	floats.Scale(1/length, gradient)
	return value, gradient
}

// spread sums, over the directions, the mean log energy of the footprint and the penalty on
// the filter. It also gives the gradient with respect to each direction.
func (f *contrast) spread(directions [3][]float64) (value float64, partials [3][]float64) {
	footprints, scratch := f.footprints(directions), make([]float64, len(f.Mean))
	cells := float64(len(scratch))
	for j, energy := range f.energies(footprints) {
		for cell, e := range energy {
			value += math.Log(energyFloor+e) / cells
			energy[cell] = 2 / cells / (energyFloor + e)
		}
		smooth(f.Blocks.Shape, energy, scratch)
		floats.Mul(footprints.RawRowView(j), energy)
	}
	slopes := dense.Product(footprints, f.Axes.T())
	for j, direction := range directions {
		partials[j] = slopes.RawRowView(j)
		floats.Mul(partials[j], f.gains)
		inverse := floats.DivTo(make([]float64, len(direction)), direction, f.Variances)
		filterSquares := floats.Dot(direction, inverse)
		value += filterPenalty * math.Log(filterSquares)
		floats.AddScaled(partials[j], 2*filterPenalty/filterSquares, inverse)
	}
	return value, partials
}

func overlap(energies [3][]float64) (largest float64) {
	for _, energy := range energies {
		floats.Scale(1/floats.Sum(energy), energy)
	}
	for _, private := range energies[1:] {
		common := 0.0
		for cell, e := range private {
			common += min(e, energies[0][cell])
		}
		largest = max(largest, common)
	}
	return largest
}

// smooth replaces each value of an image by the sum over the 3 × 3 (× 3) cells around it in its own
// channel, divided by 9 (or 27). It is its own transpose. scratch is as long as values.
func smooth(shape []int, values, scratch []float64) {
	stride := len(values)
	for _, n := range shape[:len(shape)-1] {
		run := stride
		stride /= n
		copy(scratch, values)
		for first := 0; first < len(values); first += run {
			floats.Add(values[first+stride:first+run], scratch[first:first+run-stride])
			floats.Add(values[first:first+run-stride], scratch[first+stride:first+run])
		}
		floats.Scale(1.0/3, values)
	}
}

// normalized is a copy of x at length 1, and x's length.
func normalized(x []float64) (unit []float64, length float64) {
	length = floats.Norm(x, 2)
	return floats.ScaleTo(make([]float64, len(x)), 1/length, x), length
}

// reject is x less its projection on a unit vector.
func reject(x, unit []float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(x)), x, -floats.Dot(x, unit), unit)
}
