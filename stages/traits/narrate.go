package traits

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// What the kinds say of themselves in a paper's Methods. See [pipeline.Narrator].

func (*split) Narrate(done pipeline.Done) (string, error) {
	sizes := fmt.Sprintf("%s for training", done.Printed(artifact.Train))
	if validation := done.Printed(artifact.Validation).String(); validation != "0" {
		sizes += ", " + validation + " for validation"
	}
	sizes += fmt.Sprintf(" and %s for testing", done.Printed(artifact.Test))
	var text string
	switch folds, where := done.Setting("folds"), done.Setting("test_where"); {
	case folds != nil:
		tested := fmt.Sprint(len(done.Setting("fold")))
		if tested == folds.String() {
			tested = "each"
		}
		text = fmt.Sprintf("The data were divided at random into %s folds, %s of which served as the test set (%s).", folds, tested, sizes)
	case where != nil:
		text = fmt.Sprintf("The test set was the data with %s (%s).", where.List("and then"), sizes)
	default:
		text = fmt.Sprintf("The data were divided at random (%s).", sizes)
	}
	if seeds := len(done.Setting("seed")); seeds > 1 {
		text += fmt.Sprintf(" This was done with %d seeds.", seeds)
	}
	for _, step := range done {
		parts, err := artifact.Split{Input: step.Artifact().Input()}.Read()
		if err != nil {
			return "", err
		}
		if groups := len(slices.Compact(slices.Sorted(slices.Values(parts.Groups)))); groups < len(parts.IDs) {
			return text + fmt.Sprintf(" Related images were kept in one set; they formed %d groups.", groups), nil
		}
	}
	return text, nil
}

func (*target) Narrate(done pipeline.Done) (string, error) {
	traits := done.Printed("trait")
	text := "The traits were " + traits.List("and") + "."
	if len(traits) == 1 {
		text = "The trait was " + traits[0] + "."
	}
	if slices.ContainsFunc(traits, func(name string) bool { return strings.Contains(name, artifact.AdjustedFor) }) {
		text += " Covariates were regressed out by least squares on the training set, with a cubic spline for each continuous one."
	}
	return text, nil
}
