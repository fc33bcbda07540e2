// Package report draws a run's results as one self-contained web page, with
// each plot also as an SVG file.
//
// It reads results through stages/artifact, and draws a bounded sample of a large
// table or sweep, so that the page stays small.
package report

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"slices"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
	"github.com/dcid/dcid/stages/artifact"
)

// File is the page's name in the export folder.
const File = "report.html"

// version is raised whenever the same run comes to give another page.
const version = "1"

//go:embed report.html
var pageTemplate string

// Bundle is the report of a plan that has run, to be exported to dir in the format.
func Bundle(ctx context.Context, plan *pipeline.Plan, format, dir string) export.Bundle {
	hash := store.NewHash().Add(File, version, pipeline.Build(), format, dir, plan.Manifest.Name, string(plan.Resolved()))
	for _, step := range plan.Steps {
		if step.Done() {
			hash.Add(step.Key.String(), fmt.Sprint(step.Record.Origin.Started.UnixNano()))
		} else {
			hash.Add(fmt.Sprint(step.Err))
		}
	}
	return export.Bundle{Origin: hash.Digest(), Files: func() (map[string][]byte, error) { return build(ctx, plan, format, dir) }}
}

// A builder gathers the page and the files of its plots.
type builder struct {
	ctx     context.Context
	plan    *pipeline.Plan
	noun    string            // see [builder.rowsNoun]
	dir     string            // the export folder
	outputs []pipeline.Output // of the stages that have a result
	steps   map[string]*pipeline.Step
	files   map[string][]byte
	taken   map[string]bool // the files in lower case, as macOS and Windows see them
	err     error           // the first
}

func build(ctx context.Context, plan *pipeline.Plan, format, dir string) (map[string][]byte, error) {
	b := &builder{ctx: ctx, dir: dir, plan: plan, steps: map[string]*pipeline.Step{}, files: map[string][]byte{}, taken: map[string]bool{}}
	b.outputs = slices.DeleteFunc(plan.Outputs(), func(o pipeline.Output) bool { return len(o.Cells) == 0 })
	for _, step := range plan.Steps {
		if step.Done() {
			b.steps[step.Artifact().Path("")] = step
		}
	}
	b.noun = b.rowsNoun()
	p := page{Title: plan.Manifest.Name, Failures: b.failures(), Flagged: b.flagged(), Verdict: b.verdict(), Paper: b.paper(), Graph: b.graph(), Provenance: b.provenance(format)}
	p.Sections = slices.DeleteFunc(b.sections(), func(s section) bool { return len(s.Blocks) == 0 })
	if b.reword(&p); b.err != nil {
		return nil, fmt.Errorf("%s: %w", File, b.err)
	}
	var html bytes.Buffer
	err := template.Must(template.New(File).Parse(pageTemplate)).Execute(&html, p)
	b.files[File] = html.Bytes()
	return b.files, err
}

// ok keeps the first error, and reports whether there is none. An error fails the whole
// report, so that no figure goes missing unnoticed.
func (b *builder) ok(err error) bool {
	b.err = cmp.Or(b.err, err, b.ctx.Err())
	return b.err == nil
}

func (b *builder) stepOf(cell pipeline.Cell) *pipeline.Step { return b.steps[cell.Artifact.Path("")] }

// sections puts each stage under the first heading that takes it.
func (b *builder) sections() []section {
	sections := []section{
		{ID: "signal", Title: "The shared signal", sorts: []string{artifact.SortSurrogate, artifact.SortShared},
			Intro: "ψ1 is the part of the first trait, Y1, that comes from the signal it shares with the second, Y2, and ψ2 is that part of Y2. All figures are from held-out rows."},
		{ID: "columns", Title: "Many columns", sorts: []string{artifact.SortScreen, artifact.SortAssociations},
			Intro: "q is the false discovery rate: of the columns with q up to 0.05, about one in twenty is expected to be false."},
		{ID: "maps", Title: "Where the signal is", sorts: []string{artifact.SortMaps},
			Intro: "The maps run from red to yellow where a network reads the signal. Parts that carry it too, and that the network does without, stay dark."},
		{ID: "scores", Title: "Scores"},
		{ID: "cohort", Title: "Cohort", sorts: []string{artifact.SortTable, artifact.SortImages, artifact.SortFeatures, artifact.SortSplit, artifact.SortTarget}},
		{ID: "networks", Title: "Networks", sorts: []string{artifact.SortNetwork},
			Intro: "A result means nothing unless each network predicts its trait on rows that it never saw."},
		{ID: "pairs", Title: "Canonical correlations", sorts: []string{artifact.SortPairs},
			Intro: "On the fitted rows these are high even for noise. Judge them by the held-out rows."},
	}
	others := slices.IndexFunc(sections, func(s section) bool { return s.sorts == nil })
	for _, o := range b.outputs {
		at := slices.IndexFunc(sections, func(s section) bool { return slices.ContainsFunc(s.sorts, o.Cells[0].Artifact.Is) })
		if at < 0 {
			at = others
		}
		sections[at].add(b.block(o))
	}
	slices.Reverse(sections[0].Blocks) // what pools the fits comes before them
	sections[others].add(block{Stage: "ICM over the sweep", Figures: b.icmSweeps()})
	return sections
}

// drawers lists the figures of each sort of artifact.
var drawers = []struct {
	sort string
	draw func(*builder, pipeline.Output) []figure
}{
	{artifact.SortTraining, (*builder).learningCurves},
	{artifact.SortTraining, (*builder).predictions},
	{artifact.SortPairs, (*builder).canonicalCorrelations},
	{artifact.SortSurrogate, (*builder).surrogateFigures},
	{artifact.SortScreen, (*builder).screenFigures},
	{artifact.SortAssociations, (*builder).associationFigures},
	{artifact.SortMaps, (*builder).regions},
	{artifact.SortScores, (*builder).icmBars},
	{artifact.SortSummary, (*builder).methodScores},
	{artifact.SortDCor, (*builder).dcorSweep},
	{artifact.SortComparison, (*builder).layerMaps},
	{artifact.SortComparison, (*builder).gradCAM},
}

// view is a cell's artifact as one of the types of stages/artifact.
func view[T artifact.Edge](cell pipeline.Cell) T { return T{cell.Artifact.Input()} }

// block is all that is shown of one stage.
func (b *builder) block(o pipeline.Output) block {
	result := block{Stage: o.Stage, Kind: o.Kind.Name, Table: newGrid(o.Printed(), len(o.Axes)), Warnings: b.warnings(o), LeftOut: b.leftOut(o)}
	for _, d := range drawers {
		if slices.Contains(o.Kind.Makes, d.sort) {
			result.Figures = append(result.Figures, d.draw(b, o)...)
		}
	}
	result.Figures = append(result.Figures, b.storedPictures(o)...)
	result.Sheet, result.Errors = b.sheet(o), b.largestErrors(o)
	result.Next = b.followUp(o)
	return result
}
