package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// A paper is text and a table to start a manuscript from.
type paper struct {
	Methods, Results string
	References       []string
	Cohort           *grid
}

var references = []string{
	"Rakowski A, Lippert C. DCID: Deep Canonical Information Decomposition. 2023. arXiv:2306.15619.",
	"Zhen X, Meng Z, Chakraborty R, Singh V. On the Versatile Uses of Partial Distance Correlation in Deep Learning. ECCV 2022. arXiv:2207.09684.",
}

// paper is nil for a run that has no finding to write up.
func (b *builder) paper() *paper {
	results := slices.Concat(b.signalResults(), b.columnResults())
	if _, planted := b.recoveryVerdict(); planted || len(results) == 0 {
		return nil
	}
	return &paper{Methods: b.methods(), Results: strings.Join(results, " "), References: references, Cohort: b.demographics()}
}

// methods lets each kind tell what its steps did, and whom they left out.
func (b *builder) methods() string {
	var kinds []*pipeline.Kind
	done, builds := map[*pipeline.Kind]pipeline.Done{}, map[string]bool{}
	for _, step := range b.plan.Steps {
		if !step.Done() {
			continue
		}
		if done[step.Kind] == nil {
			kinds = append(kinds, step.Kind)
		}
		done[step.Kind], builds[step.Record.Origin.Build] = append(done[step.Kind], step), true
	}
	// The engine lists the kinds in the order of a study.
	position := func(kind *pipeline.Kind) int {
		return slices.IndexFunc(b.plan.Engine.Kinds, func(k pipeline.Kind) bool { return k.Name == kind.Name })
	}
	slices.SortFunc(kinds, func(x, y *pipeline.Kind) int { return position(x) - position(y) })
	var sentences []string
	told := map[artifact.LeftOut]bool{}
	for _, kind := range kinds {
		if narrator, ok := kind.Settings.(pipeline.Narrator); ok {
			text, err := narrator.Narrate(done[kind])
			b.ok(err)
			sentences = append(sentences, text)
		}
		sentences = append(sentences, b.exclusions(kind, told)...)
	}
	return strings.Join(append(sentences, fmt.Sprintf("All steps were run with dcid (version %s), which implements [1] and [2].", listOf(builds))), " ")
}

// exclusions counts the rows that a kind's stages left out, but for those that were told of already.
func (b *builder) exclusions(kind *pipeline.Kind, told map[artifact.LeftOut]bool) []string {
	var reasons []string
	counts := map[string]int{}
	for _, o := range b.outputs {
		if o.Kind != kind {
			continue
		}
		for _, row := range b.leftOutRows(o) {
			if !told[row] {
				if told[row] = true; counts[row.Reason] == 0 {
					reasons = append(reasons, row.Reason)
				}
				counts[row.Reason]++
			}
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%d with %s", counts[reason], reason)
	}
	return []string{"We excluded " + pipeline.Values(reasons).List("and") + "."}
}

func interval(value, low, high float64) string {
	if math.IsNaN(low) {
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.2f (%s CI %.2f to %.2f)", value, analysis.Confidence(), low, high)
}

// mostWrittenUp is how many pairs of traits, or columns, get sentences of their own.
const mostWrittenUp = 3

// signalResults writes up one pair of traits, or the best of several.
func (b *builder) signalResults() (sentences []string) {
	all := b.judged()
	if len(all) > 1 {
		v := manyVerdicts(all)
		sentences = []string{v.Headline + ". " + v.Detail}
		all = slices.DeleteFunc(byPValue(all), func(j judged) bool { return !j.Found || j.PHolm > analysis.Level })
	}
	for _, j := range all[:min(len(all), mostWrittenUp)] {
		sentences = append(sentences, b.pairResults(j)...)
	}
	return sentences
}

func (b *builder) pairResults(v judged) []string {
	sentences := []string{fmt.Sprintf("In %d held-out rows, the models explained %.0f%% of the variance of %s and %.0f%% of that of %s.",
		v.HeldOut, 100*max(0, v.R2First), v.Y1, 100*max(0, v.R2Second), v.Y2) +
		describeClasses(v.Y1, v.ScoresFirst, v.AUCFirst) + describeClasses(v.Y2, v.ScoresSecond, v.AUCSecond)}
	if !math.IsNaN(v.Raw) {
		sentences = append(sentences, fmt.Sprintf("The traits correlated at r = %.2f, of which the images carried %s.", v.Raw, interval(v.Imaged, v.ImagedLow, v.ImagedHigh)))
	}
	switch {
	case v.Answer() == artifact.NotTested:
		return append(sentences, "They could not be tested for a shared signal: "+v.Reason+".")
	case !v.Found:
		return append(sentences, "No shared signal was found: "+v.Reason+".")
	}
	sentences = append(sentences, "They shared a signal in the images ("+pValue(v.P)+").")
	psi, ok := artifact.As[artifact.Surrogate](v.cell.Artifact.Input())
	if !ok {
		return sentences
	}
	correlations, err := psi.Correlations()
	b.ok(err)
	for side, c := range correlations {
		sentences = append(sentences, surrogateResult(fmt.Sprint("ψ", side+1), c))
	}
	return sentences
}

func surrogateResult(name string, c artifact.SurrogateCorrelation) string {
	if c.Withheld {
		return fmt.Sprintf("The shared part of %s (%s) is not reported: %s.", c.Of, name, c.Reason)
	}
	if !c.Identified {
		return fmt.Sprintf("The shared part of %s (%s) was not determined, because %s. Under the model alone, its correlation with %s lies between %.2f and %.2f.",
			c.Of, name, c.Reason, c.With, c.Low, c.High)
	}
	return fmt.Sprintf("The shared part of %s (%s) correlated with %s at %s, assuming that %s. Under the model alone, that correlation lies between %.2f and %.2f.",
		c.Of, name, c.With, interval(c.Correlation, c.Low, c.High), artifact.Premise(c.Assumption), c.BoundLow, c.BoundHigh)
}

// columnResults writes up the screens and the associations.
func (b *builder) columnResults() (sentences []string) {
	for _, o := range b.outputs {
		for _, cell := range o.Cells[:min(len(o.Cells), mostWrittenUp)] {
			var texts []string
			if screen, ok := artifact.As[artifact.Screen](cell.Artifact.Input()); ok {
				texts = b.screenResults(screen)
			} else if associations, ok := artifact.As[artifact.Associations](cell.Artifact.Input()); ok {
				texts = b.associationResults(associations)
			}
			if len(texts) > 0 {
				sentences = append(sentences, captioned(cellLabel(o, cell), strings.Join(texts, " ")))
			}
		}
	}
	return sentences
}

func (b *builder) screenResults(screen artifact.Screen) []string {
	rows, err := screen.Read()
	if !b.ok(err) {
		return nil
	}
	var hits []string
	for _, r := range rows {
		if r.Q <= analysis.Level {
			hits = append(hits, r.Column+", "+interval(r.Imaged, r.Low, r.High))
		}
	}
	return []string{discoveries("The images carried a correlation of "+rows[0].Trait+" with", hits, len(rows))}
}

func (b *builder) associationResults(associations artifact.Associations) (sentences []string) {
	rows, err := associations.Read()
	b.ok(err)
	for side := range 2 {
		var hits []string
		tested := 0
		for _, r := range rows {
			if r.Surrogate != analysis.PsiName(side) || math.IsNaN(r.P) {
				continue
			}
			if tested++; r.Q <= analysis.Level {
				hits = append(hits, fmt.Sprintf("%s, r = %s against %.2f for the raw trait", r.Column, interval(r.Correlation, r.Low, r.High), r.Raw))
			}
		}
		if tested > 0 {
			sentences = append(sentences, discoveries(fmt.Sprint("ψ", side+1, " was associated with"), hits, tested))
		}
	}
	return sentences
}

func discoveries(lead string, hits []string, of int) string {
	text := fmt.Sprintf("%s %d of %d measures at a false discovery rate of %g%%", lead, len(hits), of, 100*analysis.Level)
	if len(hits) > 0 {
		text += ", most clearly with " + strings.Join(hits[:min(len(hits), mostWrittenUp)], "; ")
	}
	return text + "."
}
