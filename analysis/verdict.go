package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"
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
	// P is the one-sided p-value of their rank correlation with the trait. It is 1
	// if they are no better than its mean, and NaN if there are too few groups.
	P float64
	// AUC is the area under the ROC curve for a trait of two values, and its mean over
	// the pairs of classes, each in the order of its scores, for more. It is NaN for other traits.
	AUC float64
	// Scores are as in [Pool.Scores].
	Scores map[string]float64
}

// scorePrediction doubles the variance for a cross-fit. There each row helps to
// predict the rows that help to predict it, so under the null every pair counts twice.
func (c clusters) scorePrediction(trait string, predicted, y []float64, crossFitted bool) Prediction {
	score := Prediction{Trait: trait, P: 1}
	if !isConstant(y) {
		score.R2 = Explained(predicted, y)
	}
	if c.tooFew("") != "" {
		score.P = math.NaN()
	} else if score.R2 > 0 {
		z := c.z(product{1, c.column(ranks(predicted)), c.column(ranks(y))})
		if crossFitted {
			z /= math.Sqrt2
		}
		if score.P = twoSided(z) / 2; z < 0 {
			score.P = 1 - score.P
		}
	}
	return score
}

// An Outcome is the kind of answer that a verdict gives.
type Outcome int

// The outcomes.
const (
	// Independent traits show no dependence.
	Independent Outcome = iota
	// NotImaged traits depend on each other, but the images are not shown to carry that.
	NotImaged
	// TooFewGroups leaves the traits untested.
	TooFewGroups
	// TooFewHeldOut leaves the images untested.
	TooFewHeldOut
	// SharedSignal is the outcome when every test rejects.
	SharedSignal
)

// A Verdict says whether two traits share a signal that the images show.
type Verdict struct {
	Outcome Outcome
	// Found is whether P is at most [Level].
	Found bool
	// P is the largest p-value of the tests below, all of which must reject. It is
	// NaN if one could not be made.
	P float64
	// Reason says why, in plain words.
	Reason string

	Dependence  Dependence
	Predictions [2]Prediction
	// Imaged has the test of the curved part where the traits' dependence is curved.
	Imaged Imaged
	// HeldOut is the number of rows behind Predictions and Imaged.
	HeldOut int
}

// Judge finds a shared signal if the traits depend on each other, each is
// predicted on held-out rows, and the predictions carry the dependence. Canonical
// correlations have no say: two networks that look at one image agree on much,
// whatever their traits.
//
// t has every row with both traits, with or without an image. A row that several
// fits held out counts once, with their mean prediction.
func (p Pool) Judge(t Traits) (Verdict, error) {
	held := p.gather(Fold.scoredRows)
	if len(held.ids) < FewestHeldOut {
		return Verdict{}, fmt.Errorf("%d test rows have features and both traits, and a verdict needs %d", len(held.ids), FewestHeldOut)
	}
	// The traits' ids are distinct and come first, so an id's number is its row among them.
	numbers, count := Number(slices.Concat(t.IDs, held.ids))
	if count != len(t.Y[0]) {
		return Verdict{}, fmt.Errorf("the traits must have one id for each of their %d rows, and every test row among those", len(t.Y[0]))
	}
	heldTraits := t.Take(numbers[len(t.IDs):])
	v := Verdict{Dependence: t.Dependence(), HeldOut: len(held.ids)}
	groups, crossFitted := newClusters(heldTraits.Groups, v.HeldOut), len(held.rows[0]) < v.HeldOut
	scored := held.scored(heldTraits)
	var predicted [2][]float64
	for side, name := range t.Names {
		predicted[side] = held.mean(func(f Fold) []float64 { return f.Predicted[side] })
		v.Predictions[side] = groups.scorePrediction(name, predicted[side], held.mean(func(f Fold) []float64 { return f.Y[side] }), crossFitted)
		v.Predictions[side].AUC, v.Predictions[side].Scores = heldTraits.auc(side, scored.Y[side], predicted[side]), p.Scores(side)
	}
	c := scored.condition(predicted[:]...)
	curved := v.testImages(c, heldTraits, predicted)
	v.P = max(v.Dependence.P, v.Predictions[0].P, v.Predictions[1].P, v.Imaged.P)
	v.Found = v.P <= Level
	v.Outcome, v.Reason = v.explain(c.tooFew("held-out "), curved)
	return v, nil
}

// testImages asks whether the images carry the dependence that the traits show:
// their correlation, or their strongest pair of scores if that is curved. Each
// test is two-sided and counts in one direction only, so the two together keep the level.
// c has the held-out traits as numbers.
func (v *Verdict) testImages(c *conditioned, held Traits, predicted [2][]float64) (curved bool) {
	d := v.Dependence
	v.Imaged = c.imaged(predicted, d.linear)
	if d.Degrees == [2]int{1, 1} || !(d.P <= Level) || math.IsNaN(v.Imaged.P) {
		return false
	}
	if twoSided(d.linear) > Level {
		v.Imaged.P = 1
	}
	curved = v.Imaged.P > Level
	for side, classes := range held.Classes {
		if classes != nil {
			held.Y[side], held.Classes[side] = indicator(held.Y[side], d.classes[side]), nil
			c = held.condition(predicted[:]...)
		}
	}
	v.Imaged.P = min(v.Imaged.P, c.curvedImagedP(predicted, d.Degrees, d.strongest))
	return curved
}

func (v *Verdict) explain(tooFewHeldOut string, curved bool) (Outcome, string) {
	const notImaged = "the traits are related, but not through these images"
	var unpredicted []string
	for _, score := range v.Predictions {
		if score.P > Level {
			unpredicted = append(unpredicted, score.fault())
		}
	}
	switch {
	case v.Dependence.tooFew != "":
		return TooFewGroups, v.Dependence.tooFew
	case v.Dependence.P > Level:
		first := fmt.Sprintf("the traits show no dependence (p = %.2g)", v.Dependence.P)
		return Independent, strings.Join(append([]string{first}, unpredicted...), "; ")
	case tooFewHeldOut != "":
		return TooFewHeldOut, "the traits are related, but " + tooFewHeldOut
	case v.Found && curved:
		return SharedSignal, "the traits depend on each other in a curved way, which the images carry and a correlation does not show"
	case v.Found:
		return SharedSignal, "the traits depend on each other, both are predicted on held-out rows, and the images carry their correlation"
	case unpredicted != nil:
		return NotImaged, notImaged + ", as far as the networks can tell: " + strings.Join(unpredicted, "; ")
	case v.Imaged.Low <= v.Imaged.Raw && v.Imaged.Raw <= v.Imaged.High:
		return NotImaged, fmt.Sprintf("%s, as far as %d held-out rows can tell", notImaged, v.HeldOut)
	}
	return NotImaged, notImaged
}

func (p Prediction) fault() string {
	if p.R2 > 0 {
		return fmt.Sprintf("%s is not predicted beyond chance on held-out rows (R² = %.2f, p = %.2g)", p.Trait, p.R2, p.P)
	}
	return fmt.Sprintf("%s is not predicted on held-out rows (R² = %.2f)", p.Trait, p.R2)
}
