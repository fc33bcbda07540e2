package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
	"github.com/dcid/dcid/stages/artifact"
)

// A verdict is what the page leads with.
type verdict struct {
	// Lead gives the imaged correlation.
	Headline, Lead, Detail string
	// Advice says what to try.
	Advice string
	Found  bool
	// Table has a row for each pair of traits, where there are several.
	Table *grid
}

// judged is one cell's verdict, adjusted for the others of its stage.
type judged struct {
	artifact.Verdict
	label string
	cell  pipeline.Cell
}

// judged lists the verdicts of the stages that give one, less those that a later stage pools.
func (b *builder) judged() (all []judged) {
	pooled := map[string]bool{}
	var judges []pipeline.Output
	for _, o := range slices.Backward(b.outputs) {
		if !artifact.GivesVerdict(o.Kind) || pooled[o.Stage] {
			continue
		}
		judges = slices.Insert(judges, 0, o)
		for _, cell := range o.Cells {
			for _, input := range b.stepOf(cell).Inputs() {
				pooled[input.Stage] = true
			}
		}
	}
	for _, o := range judges {
		t, err := export.Stacked(b.ctx, o, artifact.VerdictFile.Name)
		if !b.ok(err) {
			return nil
		}
		rows, err := artifact.VerdictFile.Parse(t)
		if !b.ok(err) {
			return nil
		}
		label := labeller(o)
		for i, cell := range o.Cells {
			all = append(all, judged{rows[i], strings.TrimSpace(o.Stage + " " + label(cell)), cell})
		}
	}
	return all
}

func (b *builder) verdict() verdict {
	if v, ok := b.recoveryVerdict(); ok {
		return v
	}
	all := b.judged()
	v := b.leadWith(all)
	v.Advice = advise(all)
	return v
}

// advise is for a signal that was found, and whose surrogates cannot be used as they are.
func advise(all []judged) string {
	switch {
	case slices.ContainsFunc(all, func(v judged) bool { return v.Withheld != "" }):
		return "What to try: a surrogate is withheld when the fit does not account for the traits' covariance. Adjust for what both traits depend on " +
			"outside the images, such as age, sex or site. If a trait is poorly predicted, use more participants, a finer grid or more epochs. " +
			"The imaged correlation holds as it is."
	case slices.ContainsFunc(all, func(v judged) bool { return v.Found && v.Undetermined != "" }):
		return "What to try: determining ψ takes more participants than finding a signal does, usually thousands, and registered images. " +
			"The manifest selfcheck shows what your images allow. The imaged correlation and the bounds hold as they are."
	}
	return ""
}

// recoveryVerdict leads a check on planted factors, whose single verdicts are of made-up traits.
func (b *builder) recoveryVerdict() (verdict, bool) {
	at := slices.IndexFunc(b.outputs, func(o pipeline.Output) bool {
		return o.Cells[0].Artifact.Is(artifact.SortRecovery) && len(o.Cells) == 1
	})
	if at < 0 {
		return verdict{}, false
	}
	r, err := view[artifact.Recovery](b.outputs[at].Cells[0]).Read()
	v := verdict{
		Headline: fmt.Sprintf("A planted signal was found in %.0f of %d studies", r.Found*float64(r.Studies), r.Studies),
		Lead:     fmt.Sprintf("Its estimate scored an ICM of %.2f, where the two traits alone give %.2f and 1 is perfect.", r.ICM, r.Floor),
		Detail: fmt.Sprintf("Of %d intervals, %.0f%% covered the true correlation of %.2f, and %.0f%% were narrower than the model's bounds. "+
			"The made-up traits were predicted with an R² of %.2f on held-out rows.", r.Intervals, 100*r.Coverage, r.Truth, 100*r.Identified, r.R2),
	}
	return v, b.ok(err)
}

func (b *builder) leadWith(all []judged) verdict {
	switch len(all) {
	case 0:
		return b.noVerdict()
	case 1:
		return oneVerdict(all[0].Verdict)
	default:
		return manyVerdicts(all)
	}
}

func (b *builder) noVerdict() verdict {
	if slices.ContainsFunc(b.plan.Steps, func(step *pipeline.Step) bool { return artifact.GivesVerdict(step.Kind) }) {
		return verdict{Headline: "This run gives no verdict", Detail: "A verdict comes from a shared stage, and none has finished."}
	}
	return verdict{Headline: "The results of " + b.plan.Manifest.Name, Detail: "This run has no shared stage, so it gives no verdict on a shared signal."}
}

// oneVerdict names the covariates as part of the traits' names.
func oneVerdict(row artifact.Verdict) verdict {
	traits := setOff(row.Y1) + " and " + setOff(row.Y2)
	v := verdict{Found: row.Found, Headline: "No shared signal was found between " + traits}
	switch {
	case row.Withheld != "":
		v.Headline = traits + " share a signal, but " + row.Withheld + " had to be withheld"
	case row.Undetermined != "":
		v.Headline = traits + " share a signal, but what it is in each subject is not determined"
	case row.Found:
		v.Headline = traits + " share a signal"
	case row.Answer() == artifact.NotTested:
		v.Headline = traits + " could not be tested for a shared signal"
	}
	if interval := row.ImagedInterval(); interval != "" {
		v.Lead = fmt.Sprintf("The images carry a correlation of %.2f (%s interval %s). The traits' whole correlation is %.2f.",
			row.Imaged, analysis.Confidence(), interval, row.Raw)
	}
	evidence := fmt.Sprintf("%d held-out rows", row.HeldOut)
	if !math.IsNaN(row.P) {
		evidence = pValue(row.P) + ", with " + evidence
	}
	v.Detail = fmt.Sprintf("Why: %s (%s).", row.Reason, evidence) + describeIdentification(row) +
		describeClasses(row.Y1, row.ScoresFirst, row.AUCFirst) + describeClasses(row.Y2, row.ScoresSecond, row.AUCSecond)
	return v
}

// describeIdentification says what the surrogates rest on, or why they are not determined.
func describeIdentification(row artifact.Verdict) string {
	switch {
	case row.Identified:
		return " Ẑ and ψ rest on the assumption that " + artifact.Premise(row.Assumption) + ", which the study's checks support."
	case row.Undetermined != "" && row.Withheld == "":
		return " " + row.Caution() + "."
	}
	return ""
}

// describeClasses says how a trait's classes count as numbers, and how well they are told apart.
func describeClasses(trait, scores string, auc float64) (sentences string) {
	if scores != "" {
		sentences = fmt.Sprintf(" The classes of %s count as %s.", setOff(trait), scores)
	}
	if !math.IsNaN(auc) {
		sentences += fmt.Sprintf(" The held-out AUC of %s is %.2f.", setOff(trait), auc)
	}
	return sentences
}

// setOff quotes a trait of several words, so that a sentence shows where it ends.
func setOff(trait string) string {
	if strings.Contains(trait, " ") {
		return "“" + trait + "”"
	}
	return trait
}

func pValue(p float64) string {
	const tiny = 1e-16
	if p < tiny {
		return fmt.Sprint("p < ", tiny)
	}
	return "p = " + console.Cell(p, false)
}

// manyVerdicts lists the pairs of traits from the smallest p-value up. Among twenty
// unrelated pairs one passes by itself, so only those that pass the adjustment count as found.
func manyVerdicts(all []judged) verdict {
	summary := pipeline.Summary{Columns: []string{"first trait", "second trait", "verdict", "imaged r", analysis.Confidence() + " interval", "p", "Holm's p", "q", "test", "reason"}}
	var found, alone, withheld, undetermined, untested int
	for _, row := range byPValue(all) {
		answer, reason := row.Answer(), row.Reason
		switch {
		case answer == artifact.NotTested:
			untested++
		case !row.Found:
		case row.PHolm > analysis.Level:
			answer, reason, alone = "doubtful", "found only before Holm's adjustment", alone+1
		case row.Withheld != "":
			reason, found, withheld = row.Withheld+" withheld", found+1, withheld+1
		case row.Undetermined != "":
			reason, found, undetermined = "ψ is not determined: "+row.Undetermined, found+1, undetermined+1
		default:
			reason, found = "", found+1
		}
		summary.Rows = append(summary.Rows, []any{row.Y1, row.Y2, answer, row.Imaged, row.ImagedInterval(), row.P, row.PHolm, row.Q, row.label, reason})
	}
	v := verdict{
		Found: found > 0, Table: newGrid(summary, 0), Headline: countHeadline(found, len(all)-untested, untested) + givenCovariates(all),
		Detail: fmt.Sprintf("That is at the %g%% level, after Holm's adjustment for the number of tests in each stage.", 100*analysis.Level),
	}
	if withheld > 0 {
		v.Headline += fmt.Sprintf("; in %d of them a surrogate had to be withheld", withheld)
	}
	if undetermined > 0 {
		v.Headline += fmt.Sprintf("; in %d ψ is not determined", undetermined)
	}
	if untested > 0 && untested < len(all) {
		v.Headline += fmt.Sprintf("; %d more could not be made", untested)
	}
	if alone > 0 {
		v.Detail += fmt.Sprintf(" Without it there would be %d.", found+alone)
	}
	return v
}

func byPValue(all []judged) []judged {
	// cmp.Compare puts NaN first, and an untested pair belongs last.
	return slices.SortedStableFunc(slices.Values(all), func(a, b judged) int { return cmp.Compare(-b.P, -a.P) })
}

func countHeadline(found, tested, untested int) string {
	switch {
	case tested == 0:
		return fmt.Sprintf("None of the %d tests for a shared signal could be made", untested)
	case found == 0:
		return fmt.Sprintf("No shared signal was found in any of %d tests", tested)
	}
	return fmt.Sprintf("A shared signal was found in %d of %d tests", found, tested)
}

// givenCovariates is the end of a headline for several verdicts.
func givenCovariates(all []judged) string {
	switch {
	case slices.ContainsFunc(all, func(v judged) bool { return v.Adjust != all[0].Adjust }):
		return ", with the covariates that the table names"
	case all[0].Adjust != "":
		return ", adjusted for " + all[0].Adjust
	}
	return ""
}

// failures lists why steps failed.
func (b *builder) failures() []string {
	const most = 10
	var lines []string
	for _, step := range b.plan.Failures() {
		lines = append(lines, fmt.Sprintf("%s: %v", step, step.Err))
	}
	if len(lines) > most {
		return append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return lines
}
