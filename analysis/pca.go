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
	means, centered := center(x)
	n, p := x.Dims()
	pca := PCA{Center: means}
	columns := columnsOf(centered)
	kept := distinctColumns(columns)
	if len(kept) == 0 {
		return pca, nil
	}
	scales := make([]float64, len(kept))
	for i, j := range kept {
		scales[i] = 1
		if share == 1 {
			scales[i] = math.Sqrt(float64(n-1)) / floats.Norm(columns[j], 2)
			floats.Scale(scales[i], columns[j])
		}
	}
	variances, axes, err := principalAxes(FromColumns(Take(columns, kept)...))
	if err != nil {
		return PCA{}, err
	}
	total, held := floats.Sum(variances), 0.0
	pca.columnVariance = total / float64(len(kept))
	for k, variance := range variances {
		if variance <= rankTolerance*variances[0] || share < 1 && held >= share*total {
			break
		}
		held += variance
		axis, weights := mat.Col(nil, len(variances)-1-k, axes), make([]float64, p)
		unit := math.Copysign(1/floats.Norm(axis, 2), largest(axis))
		for i, j := range kept {
			weights[j] = unit * axis[i] * scales[i]
		}
		pca.Weights = append(pca.Weights, weights)
		pca.Variances = append(pca.Variances, variance)
	}
	return pca, nil
}

// principalAxes decomposes the covariance of centred rows. The variances fall;
// the axes are columns of any length, in the opposite order. With more columns
// than rows it goes by the rows' inner products, which are fewer.
func principalAxes(x *mat.Dense) (variances []float64, axes *mat.Dense, err error) {
	n, p := x.Dims()
	var products mat.Dense
	if p <= n {
		products.Mul(x.T(), x)
	} else {
		products.Mul(x, x.T())
	}
	var eigen mat.EigenSym
	if sum := mat.Trace(&products); math.IsNaN(sum) || math.IsInf(sum, 0) || !eigen.Factorize(symmetric(&products), true) {
		return nil, nil, errors.New("the values have no principal components: check them for NaN or numbers beyond 1e150")
	}
	variances, axes = eigen.Values(nil), new(mat.Dense)
	slices.Reverse(variances)
	floats.Scale(1/float64(n-1), variances)
	eigen.VectorsTo(axes)
	if p > n {
		var wide mat.Dense
		wide.Mul(x.T(), axes)
		axes = &wide
	}
	return variances, axes, nil
}

// distinctColumns lists the centred columns that are neither zero nor a multiple
// of an earlier one. Multiples make the same angle with any vector, so sorting
// by that angle brings them together.
func distinctColumns(columns [][]float64) []int {
	const sameAngle, parallel = 1e-6, 1 - 1e-12
	random, probe := rand.New(rand.NewPCG(1, 1)), make([]float64, len(columns[0]))
	for i := range probe {
		probe[i] = random.NormFloat64()
	}
	floats.Scale(1/floats.Norm(probe, 2), probe)

	var order []int
	norms, cosines := make([]float64, len(columns)), make([]float64, len(columns))
	for j, column := range columns {
		if norms[j] = floats.Norm(column, 2); norms[j] != 0 {
			cosines[j] = math.Abs(floats.Dot(column, probe)) / norms[j]
			order = append(order, j)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(cosines[i], cosines[j]) })
	repeats := make([]bool, len(columns))
	for at, i := range order {
		for _, j := range order[at+1:] {
			if repeats[i] || cosines[j]-cosines[i] > sameAngle {
				break
			}
			if math.Abs(floats.Dot(columns[i], columns[j])) > parallel*norms[i]*norms[j] {
				repeats[max(i, j)] = true
			}
		}
	}
	slices.Sort(order)
	return slices.DeleteFunc(order, func(j int) bool { return repeats[j] })
}
