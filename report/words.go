package report

import (
	"regexp"
	"slices"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// rowsNoun is what a study's rows are: participants where each has one brain scan, and else scans, images or rows.
func (b *builder) rowsNoun() string {
	first := func(sort string) *pipeline.Step {
		if at := slices.IndexFunc(b.plan.Steps, func(s *pipeline.Step) bool { return s.Done() && s.Artifact().Is(sort) }); at >= 0 {
			return b.plan.Steps[at]
		}
		return nil
	}
	switch split := first(artifact.SortSplit); {
	case first(artifact.SortImages) == nil:
		return "rows"
	case first(artifact.SortScans) == nil:
		return "images"
	case split != nil:
		parts, err := artifact.Split{Input: split.Artifact().Input()}.Read()
		if b.ok(err) && len(slices.Compact(slices.Sorted(slices.Values(parts.Groups)))) == len(parts.IDs) {
			return "participants"
		}
	}
	return "scans"
}

var rowsPhrase = regexp.MustCompile(`\b(held-out|fitted|test|training|on|\d) rows\b`)

// words calls the rows by their noun, in the phrases that dcid's own messages use.
func (b *builder) words(text string) string { return rowsPhrase.ReplaceAllString(text, "$1 "+b.noun) }

// reword applies [builder.words] to a page's prose.
func (b *builder) reword(p *page) {
	p.Verdict.Detail = b.words(p.Verdict.Detail)
	b.rewordReasons(p.Verdict.Table)
	if p.Paper != nil {
		p.Paper.Results = b.words(p.Paper.Results)
	}
	for i := range p.Sections {
		s := &p.Sections[i]
		s.Intro = b.words(s.Intro)
		for _, block := range s.Blocks {
			b.rewordReasons(block.Table)
			for k := range block.Figures {
				block.Figures[k].Caption = b.words(block.Figures[k].Caption)
			}
		}
	}
}

func (b *builder) rewordReasons(g *grid) {
	if g == nil || g.Columns[len(g.Columns)-1].Text != "reason" {
		return
	}
	for _, row := range g.Rows {
		row[len(row)-1].Text = b.words(row[len(row)-1].Text)
	}
}
