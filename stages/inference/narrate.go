package inference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// What the kinds say of themselves in a paper's Methods. See [pipeline.Narrator].

func (*cca) Narrate(pipeline.Done) (string, error) {
	return "The two traits' features were related by canonical correlation analysis, fitted without the test set.", nil
}

func (*shared) Narrate(done pipeline.Done) (string, error) {
	text := "The signal Z that the traits share was estimated by deep canonical information decomposition (DCID) [1]"
	if threshold := done.Setting("threshold"); threshold != nil {
		text += fmt.Sprintf(", from the canonical pairs with a correlation above %s.", threshold)
	}
	if len(done.Setting("method")) > 1 || done.Setting("threshold") == nil {
		text = narrateEstimator(done, text)
	}
	if slices.ContainsFunc(slices.Concat(done.Printed("scores1"), done.Printed("scores2")), func(scores string) bool { return strings.Count(scores, " = ") > 2 }) {
		text += " A trait of several classes was given the scores that correlated best with the other trait in the training set (Fisher's optimal scoring), " +
			"after any covariates were regressed out, and was tested for dependence class by class."
	}
	return text + fmt.Sprintf(" A shared signal was declared if three conditions held at the %g%% level: the traits depended on each other, given any covariates "+
		"(generalised covariance tests of polynomials of their ranks); each was predicted in held-out data; and the part of their correlation that the images carry, "+
		"estimated by a doubly robust score in held-out data, differed from zero. Standard errors allowed for related images.", 100*analysis.Level), nil
}

func narrateEstimator(done pipeline.Done, text string) string {
	if done.Setting("threshold") != nil {
		return text + " It was also estimated by dcid's default estimator."
	}
	return text + ", with dcid's default estimator. It identifies Z as what both networks hold best, or as a signal that lies apart from the private ones in the images, " +
		"if checks on the data support either assumption, and otherwise reports only the bounds that follow from the model."
}

func (*surrogate) Narrate(done pipeline.Done) (string, error) {
	text := fmt.Sprintf("The surrogates ψ1 and ψ2, each trait's expected value given Z, were scored in held-out data only, with %s confidence intervals.", analysis.Confidence())
	if len(done) > 1 {
		text += fmt.Sprintf(" P-values were adjusted for %d tests by Holm's method, and q-values are Benjamini and Hochberg's.", len(done))
	}
	return text, nil
}

func (*saliency) Narrate(done pipeline.Done) (string, error) {
	text := fmt.Sprintf("Maps of %s were made by %s gradients in held-out images.", done.Setting("of").List("and"), done.Setting("method").List("and"))
	if done[0].Artifact().Has(artifact.RegionsFile.Name) {
		text += " The regions of an atlas were ranked by their shares of the mean map."
	}
	return text, nil
}

func (*distanceCorrelation) Narrate(done pipeline.Done) (string, error) {
	return fmt.Sprintf("Dependence was measured by bias-corrected distance correlation [2] over %s observations, with a %s test.", done.Printed("rows"), done.Printed("test")), nil
}

func (*predict) Narrate(done pipeline.Done) (string, error) {
	return fmt.Sprintf("A DCID model [1] from an earlier study (%s fits, averaged) was applied with no refitting: its preprocessing, networks, definitions of the traits "+
		"and effects of the covariates were those of that study. Images that it had learned from were not scored. The tests were those of the earlier study, "+
		"at the %g%% level: of the traits' dependence, of each prediction, and of the part of the traits' correlation that the images carry.", done.Note("fits"), 100*analysis.Level), nil
}
