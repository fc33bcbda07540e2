package analysis

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// degree is that of the polynomials through which two traits are compared.
	degree = 5
	// permutations are drawn for up to permutedGroups groups. With more, the
	// normal approximation is as good.
	permutations, permutedGroups = 1999, 2000
	// smallestP keeps a p-value from underflowing to 0.
	smallestP = 1e-300
)

// DependenceP is the p-value for two traits being independent, given the
// covariates if those are not nil. groups is as in [Sample].
//
// It correlates polynomials of one trait's ranks with those of the other's, so
// it finds traits that are dependent though uncorrelated. The statistic is the
// least of those correlations' p-values, each divided by a weight that favours
// low degrees, and whole groups are permuted to calibrate it. The covariates are
// regressed out of every polynomial, so one that changes the spread of both
// traits does not pass for dependence.
//
// The weights sum to 1, so the statistic is itself a p-value in large samples.
// It stands in where there are too many groups to need permutations, and where
// no permutation comes up to the traits' own order.
func DependenceP(y1, y2 []float64, groups []int, covariates *mat.Dense) (float64, error) {
	numbers, count := numberGroups(groups, len(y1))
	terms, err := withInteractions(covariates, count)
	if err != nil {
		return 0, err
	}
	var sides [2][][]float64
	for i, y := range [2][]float64{y1, y2} {
		for _, score := range rankScores(y, terms) {
			sides[i] = append(sides[i], unit(sumGroups(score, numbers, count)))
		}
	}
	// Two sets of residuals lie in the same smaller space, which inflates their products.
	free := count - 1 - terms.Outputs()
	if free < 2 || len(sides[0]) == 0 || len(sides[1]) == 0 {
		return 1, nil
	}
	observed := leastP(sides[0], sides[1], math.Sqrt(float64(free)/float64(count-1)))
	if count > permutedGroups {
		return max(smallestP, min(1, observed)), nil
	}
	hits := countHits(sides[0], sides[1], observed)
	if hits == 0 {
		return max(smallestP, min(observed, 1.0/(1+permutations))), nil
	}
	return float64(1+hits) / (1 + permutations), nil
}

// countHits counts the permutations whose statistic is as extreme as that observed.
func countHits(left, right [][]float64, observed float64) (hits int) {
	random := rand.New(rand.NewPCG(1, 1))
	for range permutations {
		random.Shuffle(len(right[0]), func(i, j int) {
			for _, column := range right {
				column[i], column[j] = column[j], column[i]
			}
		})
		if leastP(left, right, 1) <= observed*(1+1e-9) {
			hits++
		}
	}
	return hits
}

// leastP is the weighted Bonferroni bound over all pairs of polynomials, with
// weights in proportion to 1/(jk)² for degrees j and k.
func leastP(left, right [][]float64, discount float64) float64 {
	least, total := math.Inf(1), 0.0
	for j, u := range left {
		for k, v := range right {
			weight := 1 / float64((j+1)*(j+1)*(k+1)*(k+1))
			least = min(least, math.Erfc(math.Abs(discount*studentize(u, v))/math.Sqrt2)/weight)
			total += weight
		}
	}
	return least * total
}

// studentize is the correlation of two [unit] vectors over its standard error
// under the null. Of the robust error and that of independent rows it takes the
// larger: the first is too small for rare events, the second for uneven spreads.
func studentize(u, v []float64) float64 {
	sum, squares := 0.0, 0.0
	for i, x := range u {
		product := x * v[i]
		sum += product
		squares += product * product
	}
	return sum / math.Sqrt(max(squares, 1/float64(len(u))))
}

// rankScores are orthogonal polynomials of y's ranks, with the covariates
// regressed out of y and again out of each. A trait of few values has fewer.
func rankScores(y []float64, covariates decomposition) [][]float64 {
	if covariates.Outputs() == 0 {
		return polynomials(ranks(y))
	}
	scores := polynomials(ranks(covariates.residuals(FromColumns(y)).RawMatrix().Data))
	if len(scores) == 0 {
		return nil
	}
	return columnsOf(covariates.residuals(FromColumns(scores...)))
}

// ranks spreads the values evenly over (−1, 1). Ties share their mean.
func ranks(y []float64) []float64 {
	type entry struct {
		value float64
		row   int
	}
	entries := make([]entry, len(y))
	for row, value := range y {
		entries[row] = entry{value, row}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.value, b.value) })
	out := make([]float64, len(y))
	for first := 0; first < len(y); {
		last := first + 1
		for last < len(y) && entries[last].value == entries[first].value {
			last++
		}
		for _, e := range entries[first:last] {
			out[e.row] = float64(first+last)/float64(len(y)) - 1
		}
		first = last
	}
	return out
}

// polynomials of x, of rising degree from 1, as orthogonal [unit] vectors.
func polynomials(x []float64) [][]float64 {
	var basis [][]float64
	next := slices.Clone(x)
	for range degree {
		floats.AddConst(-floats.Sum(next)/float64(len(next)), next)
		for _, earlier := range basis {
			floats.AddScaled(next, -floats.Dot(next, earlier), earlier)
		}
		if floats.Dot(next, next) < 1e-16 {
			break
		}
		basis = append(basis, unit(next))
		floats.MulTo(next, basis[len(basis)-1], x)
	}
	return basis
}

// withInteractions adds the products of the covariates' columns where there are
// rows to spare. A large cohort would otherwise detect the little that an
// additive adjustment leaves behind, such as an effect of age that differs by sex.
func withInteractions(covariates *mat.Dense, units int) (decomposition, error) {
	const rowsPerTerm, mostTerms = 10, 250
	if covariates == nil {
		return decomposition{}, nil
	}
	// The two traits' terms are often the same, and count once.
	basis, err := decompose(covariates, 1)
	p := basis.Outputs()
	all := p + p*(p+1)/2
	if err != nil || p == 0 || all > min(units/rowsPerTerm, mostTerms) {
		return basis, err
	}
	scores := basis.Apply(covariates)
	terms := mat.NewDense(scores.RawMatrix().Rows, all, nil)
	for i := range scores.RawMatrix().Rows {
		own, row := scores.RawRowView(i), terms.RawRowView(i)
		products := row[copy(row, own):]
		for j, factor := range own {
			floats.ScaleTo(products[:j+1], factor, own[:j+1])
			products = products[j+1:]
		}
	}
	return decompose(terms, 1)
}
