package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
)

const verdictFile = "verdict.parquet"

// A verdict is what the page leads with.
type verdict struct {
	Headline, Detail string
	Found            bool
	// Table has a row for each pair of traits, where there are several.
	Table *grid
}

// verdict reports the stages that give one, less those that a later stage pools.
func (b *builder) verdict() verdict {
	pooled := map[string]bool{}
	var judges []pipeline.Output
	for _, o := range slices.Backward(b.outputs) {
		if !o.Cells[0].Artifact.Has(verdictFile) || pooled[o.Stage] {
			continue
		}
		judges = slices.Insert(judges, 0, o)
		for _, cell := range o.Cells {
			for _, input := range b.stepOf(cell).Inputs() {
				pooled[input.Stage] = true
			}
		}
	}
	var tables []*table.Table
	var labels []string
	for _, o := range judges {
		t, err := export.Stacked(b.ctx, o, verdictFile)
		if !b.ok(err) {
			return verdict{}
		}
		tables = append(tables, t)
		label := labeller(o)
		for _, cell := range o.Cells {
			labels = append(labels, strings.TrimSpace(o.Stage+" "+label(cell)))
		}
	}
	switch all := table.Stack(tables...); all.Len() {
	case 0:
		return b.noVerdict()
	case 1:
		return oneVerdict(all)
	default:
		return manyVerdicts(all, labels)
	}
}

func (b *builder) noVerdict() verdict {
	if slices.ContainsFunc(b.plan.Steps, func(step *pipeline.Step) bool { return slices.Contains(step.Kind.Exports, verdictFile) }) {
		return verdict{Headline: "This run gives no verdict", Detail: "A verdict comes from a shared stage, and none has finished."}
	}
	return verdict{Headline: "The results of " + b.plan.Manifest.Name, Detail: "This run has no shared stage, so it gives no verdict on a shared signal."}
}

func oneVerdict(t *table.Table) verdict {
	text := func(name string) string { return column(t, name).String(0) }
	traits := setOff(text("y1")) + " and " + setOff(text("y2"))
	v := verdict{
		Found:    text("found") == "true",
		Headline: "No shared signal was found between " + traits,
		Detail:   fmt.Sprintf("Why: %s (%s, with %s held-out rows).", text("reason"), pValue(column(t, "p").Numbers()[0]), text("held_out")),
	}
	if v.Found {
		v.Headline = traits + " share a signal"
	}
	return v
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
func manyVerdicts(t *table.Table, labels []string) verdict {
	p, holm := column(t, "p").Numbers(), column(t, "p_holm").Numbers()
	summary := pipeline.Summary{Columns: []string{"first trait", "second trait", "verdict", "p", "Holm's p", "test", "reason"}}
	found, alone := 0, 0
	for row := range t.Len() {
		text := func(name string) string { return column(t, name).String(row) }
		answer, reason := "not found", text("reason")
		if passes := text("found") == "true"; passes && holm[row] <= analysis.Level {
			answer, reason, found = "found", "", found+1
		} else if passes {
			answer, reason, alone = "doubtful", "found only before Holm's adjustment", alone+1
		}
		summary.Rows = append(summary.Rows, []any{text("y1"), text("y2"), answer, p[row], holm[row], labels[row], reason})
	}
	slices.SortStableFunc(summary.Rows, func(a, b []any) int { return cmp.Compare(a[3].(float64), b[3].(float64)) })
	v := verdict{
		Found: found > 0, Table: newGrid(summary, 0),
		Headline: fmt.Sprintf("No shared signal was found in any of %d tests", t.Len()),
		Detail:   fmt.Sprintf("That is at the %g%% level, after Holm's adjustment for the number of tests in each stage.", 100*analysis.Level),
	}
	if v.Found {
		v.Headline = fmt.Sprintf("A shared signal was found in %d of %d tests", found, t.Len())
	}
	if alone > 0 {
		v.Detail += fmt.Sprintf(" Without it there would be %d.", found+alone)
	}
	return v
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
