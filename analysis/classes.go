package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/internal/seq"
)

// mostTestedClasses bounds the classes that a test of dependence sets against the rest, one by one.
const mostTestedClasses = 10

// ScoreClasses is Fisher's optimal scoring: it gives each class of a trait the
// number that makes the trait correlate best with another, and positively. Each
// side has a 0/1 column for each class, which may have been adjusted for
// covariates, or else a trait of numbers as its one column.
//
// The result has a score for each column. The scored traits have mean 0 and
// variance 1, or are 0 if either side is constant.
func ScoreClasses(sides [2]*mat.Dense) (scores [2][]float64, err error) {
	pairs, err := FitCCA(sides[0], sides[1], CCAOptions{Ridge: AutoRidge(sides[0], sides[1])})
	if err != nil {
		return scores, err
	}
	sign := 1.0
	for side, variates := range [2]Map{pairs.A, pairs.B} {
		if scores[side] = make([]float64, variates.Inputs()); variates.Outputs() == 0 {
			continue
		}
		copy(scores[side], variates.Weights[0])
		if len(scores[side]) == 1 {
			sign = math.Copysign(1, scores[side][0])
		} else {
			floats.AddConst(-floats.Dot(scores[side], variates.Center), scores[side])
		}
	}
	floats.Scale(sign, scores[0])
	floats.Scale(sign, scores[1])
	return scores, nil
}

// indicator is 1 in the rows of a class, and 0 in the others.
func indicator(classes []float64, class int) []float64 {
	values := make([]float64, len(classes))
	for row, own := range classes {
		if int(own) == class {
			values[row] = 1
		}
	}
	return values
}

// classSizes counts the rows of each class. Classes are numbered from 0.
func classSizes(classes []float64) []float64 {
	sizes := make([]float64, int(slices.Max(classes))+1)
	for _, class := range classes {
		sizes[int(class)]++
	}
	return sizes
}

// testedClasses are the largest classes. Of two, the second would repeat the first.
func testedClasses(classes []float64) []int {
	sizes := classSizes(classes)
	present := slices.DeleteFunc(seq.UpTo(len(sizes)), func(class int) bool { return sizes[class] == 0 })
	slices.SortStableFunc(present, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	if len(present) == 2 {
		return present[:1]
	}
	return present[:min(len(present), mostTestedClasses)]
}

// pairwiseAUC is the chance that a row of a class with a higher score gets a higher
// prediction than a row of one with a lower, with half for a tie, averaged over the
// pairs of classes. For two classes it is the area under the ROC curve, and for one NaN.
func pairwiseAUC(predicted, classes []float64, scores []float64) float64 {
	sizes, order := classSizes(classes), seq.UpTo(len(classes))
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(predicted[i], predicted[j]) })
	// below is the share of each class that has a lower prediction, and half of that with the same.
	below, concordant, pairs := make([]float64, len(sizes)), 0.0, 0.0
	addHalf := func(rows []int) {
		for _, row := range rows {
			below[int(classes[row])] += 0.5 / sizes[int(classes[row])]
		}
	}
	for len(order) > 0 {
		count := 1
		for count < len(order) && predicted[order[count]] == predicted[order[0]] {
			count++
		}
		addHalf(order[:count])
		for _, row := range order[:count] {
			own := int(classes[row])
			for other, size := range sizes {
				if size > 0 && scores[other] < scores[own] {
					concordant, pairs = concordant+below[other]/sizes[own], pairs+1/sizes[own]
				}
			}
		}
		addHalf(order[:count])
		order = order[count:]
	}
	return concordant / pairs
}

// auc scores predictions of a trait that has classes or two values, and is NaN for any other.
// scored has each row's number.
func (t Traits) auc(side int, scored, predicted []float64) float64 {
	y := t.Y[side]
	if t.Classes[side] == nil {
		if countDistinct(y, 3) != 2 {
			return math.NaN()
		}
		classes := make([]float64, len(y))
		for low, row := slices.Min(y), 0; row < len(y); row++ {
			classes[row] = float64(cmp.Compare(y[row], low))
		}
		return pairwiseAUC(predicted, classes, []float64{0, 1})
	}
	sizes := classSizes(y)
	means := make([]float64, len(sizes))
	for row, class := range y {
		means[int(class)] += scored[row] / sizes[int(class)]
	}
	return pairwiseAUC(predicted, y, means)
}

// scored gives a trait of classes, on the pooled rows, the scores of the folds that have each row.
func (g pooledRows) scored(t Traits) Traits {
	for side, names := range t.Classes {
		if names == nil {
			continue
		}
		values := make([]float64, len(g.ids))
		for k, f := range g.pool {
			for _, at := range g.positions[k] {
				values[at] += f.Scores[side][names[int(t.Y[side][at])]] / g.counts[at]
			}
		}
		t.Y[side], t.Classes[side] = values, nil
	}
	return t
}

// Oriented gives the fold the signs of another. Where both traits have scores that
// were learned, their negatives fit as well, and two folds could not be averaged.
func (f Fold) Oriented(like Fold) Fold {
	for side, scores := range f.Scores {
		own := 0.0
		for _, class := range slices.Sorted(maps.Keys(scores)) {
			own += scores[class] * like.Scores[side][class]
		}
		if own >= 0 {
			return f
		}
	}
	negated := func(x []float64) []float64 { return floats.ScaleTo(make([]float64, len(x)), -1, x) }
	for side, scores := range f.Scores {
		f.Y[side], f.Scores[side] = negated(f.Y[side]), map[string]float64{}
		for class, score := range scores {
			f.Scores[side][class] = -score
		}
		for _, p := range f.pairs() {
			p.values[side] = negated(p.values[side])
		}
	}
	return f
}

// Scores are the means of the folds' scores for one trait's classes, or nil for a trait of numbers.
func (p Pool) Scores(side int) (means map[string]float64) {
	counts := map[string]float64{}
	for _, f := range p {
		for class, score := range f.Scores[side] {
			if means == nil {
				means = map[string]float64{}
			}
			counts[class]++
			means[class] += (score - means[class]) / counts[class]
		}
	}
	return means
}
