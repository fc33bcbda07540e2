package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
)

// Level is the significance level of a verdict. Intervals cover 1 − Level.
const Level = 0.05

// Confidence is the coverage of intervals as text, such as "95%".
func Confidence() string { return fmt.Sprintf("%g%%", 100*(1-Level)) }

// A Prediction says how well a trait is predicted on held-out rows.
type Prediction struct {
	// Trait is the trait's name, for messages.
	Trait string
	// R2 is the share of the trait's variance that the predictions explain.
	R2 float64
	// P is the one-sided p-value of their rank correlation with the trait, and 1
	// if they are no better than its mean.
	P float64
}

// ScorePrediction compares predictions with the trait on rows that they were
// not fitted on. groups is as in [Sample].
func ScorePrediction(trait string, predicted, y []float64, groups []int) Prediction {
	score := Prediction{Trait: trait, P: 1}
	if !isConstant(y) {
		score.R2 = Explained(predicted, y)
	}
	if score.R2 > 0 {
		numbers, count := numberGroups(groups, len(y))
		z := studentize(unit(sumGroups(ranks(predicted), numbers, count)), unit(sumGroups(ranks(y), numbers, count)))
		score.P = max(smallestP, math.Erfc(z/math.Sqrt2)/2)
	}
	return score
}

// A Verdict says whether two traits share a signal that the images could show.
type Verdict struct {
	// Found is whether P is at most [Level].
	Found bool
	// P is the largest p-value of the three conditions, all of which must hold.
	P float64
	// Reason says why, in plain words.
	Reason string
	// DependenceP and Predictions are the tests that it rests on.
	DependenceP float64
	Predictions [2]Prediction
	// HeldOut is the number of rows that [Pool.Judge] scored the predictions on.
	HeldOut int
}

// Judge finds a shared signal if the traits depend on each other, by
// [DependenceP], and each is predicted on held-out rows. Canonical correlations
// have no say: two networks that look at one image agree on much, whatever
// their traits.
func Judge(dependenceP float64, first, second Prediction) Verdict {
	var faults []string
	if dependenceP > Level {
		faults = append(faults, fmt.Sprintf("the traits show no dependence (p = %.2g)", dependenceP))
	}
	for _, score := range []Prediction{first, second} {
		if score.P > Level {
			faults = append(faults, fmt.Sprintf("%s is not predicted on held-out rows (R² = %.2f)", score.Trait, score.R2))
		}
	}
	verdict := Verdict{
		Found: len(faults) == 0, P: max(dependenceP, first.P, second.P), Reason: strings.Join(faults, "; "),
		DependenceP: dependenceP, Predictions: [2]Prediction{first, second},
	}
	if verdict.Found {
		verdict.Reason = "the traits depend on each other, and both are predicted on held-out rows"
	}
	return verdict
}

// Holm adjusts a family of p-values, so that rejecting those at or under a level
// makes any false rejection at most that likely.
func Holm(p []float64) []float64 {
	order := seq.UpTo(len(p))
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(p[i], p[j]) })
	adjusted, highest := make([]float64, len(p)), 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(p)-rank)*p[i]))
		adjusted[i] = highest
	}
	return adjusted
}
