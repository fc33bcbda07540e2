package analysis

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// rankTolerance is the variance, relative to the largest, under which a
// direction is taken for rounding error. It suits features stored as float32.
const rankTolerance = 1e-11

// A PCA maps rows to their principal components, in order of falling variance.
type PCA struct {
	Map
	// Variances has the variance of each component.
	Variances []float64
	// columnVariance is the mean variance of the columns that were used.
	columnVariance float64
}

// FitPCA finds the fewest principal components of the n×p matrix x that hold
// the given share of its variance, which lies in (0, 1].
//
// A share of 1 keeps every direction that is not rounding error. The columns
// are then standardised first, so that their units do not matter. Columns that
// are constant, or repeat an earlier one, get no weight, and a constant x has no
// components. The largest weight of each component is positive.
func FitPCA(x *mat.Dense, share float64) (PCA, error) {
	d, err := decompose(x, share)
	return d.PCA, err
}

// A decomposition is a PCA with the rows that it was fitted on.
type decomposition struct {
	PCA
	// scaled is those rows, centred and perhaps standardised. Unused columns are zeros.
	scaled *mat.Dense
	// axes takes scaled to the components.
	axes Map
}

func decompose(x *mat.Dense, share float64) (decomposition, error) {
	n, p := x.Dims()
	means, scaled := Center(x)
	d := decomposition{Center: means, scaled: scaled, axes: Map{Center: make([]float64, p)}}
	kept, norms := distinctColumns(scaled)
	if len(kept) == 0 {
		return d, nil
	}
	if sum := floats.Sum(norms); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return decomposition{}, errNoComponents
	}
	scales := make([]float64, p)
	for _, j := range kept {
		if scales[j] = 1; share == 1 {
			scales[j] = math.Sqrt(float64(n-1)) / norms[j]
		}
	}
	for i := range n {
		floats.Mul(scaled.RawRowView(i), scales)
	}
	variances, axes, err := principalAxes(scaled)
	if err != nil {
		return decomposition{}, err
	}
	total, held := floats.Sum(variances), 0.0
	d.columnVariance = total / float64(len(kept))
	for k, variance := range variances {
		if variance <= rankTolerance*variances[0] || share < 1 && held >= share*total {
			break
		}
		held += variance
		axis := mat.Col(nil, k, axes)
		floats.Scale(math.Copysign(1/floats.Norm(axis, 2), largest(axis)), axis)
		d.axes.Weights = append(d.axes.Weights, axis)
		d.Weights = append(d.Weights, floats.MulTo(make([]float64, p), axis, scales))
		d.Variances = append(d.Variances, variance)
	}
	return d, nil
}

var errNoComponents = errors.New("the values have no principal components: check them for NaN or numbers beyond 1e150")

// principalAxes decomposes the covariance of centred rows. The variances fall,
// and the axes are columns of any length. With more columns
// than rows it goes by the rows' inner products, which are fewer.
func principalAxes(x *mat.Dense) (variances []float64, axes *mat.Dense, err error) {
	n, p := x.Dims()
	var products mat.Dense
	if p <= n {
		products.Mul(x.T(), x)
	} else {
		products.Mul(x, x.T())
	}
	// These are its eigenvectors too, and gonum finds them four times as fast this way.
	var svd mat.SVD
	if !svd.Factorize(&products, mat.SVDThinV) {
		return nil, nil, errNoComponents
	}
	variances, axes = svd.Values(nil), new(mat.Dense)
	floats.Scale(1/float64(n-1), variances)
	svd.VTo(axes)
	if p > n {
		var wide mat.Dense
		wide.Mul(x.T(), axes)
		axes = &wide
	}
	return variances, axes, nil
}

// distinctColumns lists the centred columns that are neither zero nor a multiple
// of an earlier one, and gives every column's length. Multiples make the same
// angle with any vector, so sorting by that angle brings them together.
func distinctColumns(x *mat.Dense) (kept []int, norms []float64) {
	const sameAngle, parallel = 1e-6, 1 - 1e-12
	n, p := x.Dims()
	random, probeSquares := rand.New(rand.NewPCG(1, 1)), 0.0
	norms, cosines := make([]float64, p), make([]float64, p)
	for i := range n {
		probe := random.NormFloat64()
		probeSquares += probe * probe
		for j, value := range x.RawRowView(i) {
			norms[j] += value * value
			cosines[j] += value * probe
		}
	}
	var order []int
	for j := range p {
		if norms[j] = math.Sqrt(norms[j]); norms[j] != 0 {
			cosines[j] = math.Abs(cosines[j]) / norms[j] / math.Sqrt(probeSquares)
			order = append(order, j)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(cosines[i], cosines[j]) })
	repeats := make([]bool, p)
	for at, i := range order {
		for _, j := range order[at+1:] {
			if repeats[i] || cosines[j]-cosines[i] > sameAngle {
				break
			}
			if math.Abs(mat.Dot(x.ColView(i), x.ColView(j))) > parallel*norms[i]*norms[j] {
				repeats[max(i, j)] = true
			}
		}
	}
	slices.Sort(order)
	return slices.DeleteFunc(order, func(j int) bool { return repeats[j] }), norms
}
