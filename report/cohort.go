package report

import (
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

const (
	mostWarnings = 20
	mostIDs      = 500
)

// leftOut is the rows that a stage left out for one reason.
type leftOut struct {
	Reason string
	Count  int
	IDs    string
}

// leftOutRows pools the cells of a sweep, which mostly leave out the same rows.
func (b *builder) leftOutRows(o pipeline.Output) (all []artifact.LeftOut) {
	seen, read := map[artifact.LeftOut]bool{}, map[pipeline.Digest]bool{}
	for _, cell := range o.Cells {
		digest, ok := cell.Artifact.Part(artifact.LeftOutFile.Name)
		if !ok || read[digest] {
			continue
		}
		read[digest] = true
		rows, err := artifact.ReadLeftOut(cell.Artifact)
		if !b.ok(err) {
			return nil
		}
		for _, row := range rows {
			if !seen[row] {
				seen[row], all = true, append(all, row)
			}
		}
	}
	return all
}

func (b *builder) leftOut(o pipeline.Output) []leftOut {
	var reasons []string
	ids := map[string][]string{}
	for _, row := range b.leftOutRows(o) {
		if ids[row.Reason] == nil {
			reasons = append(reasons, row.Reason)
		}
		ids[row.Reason] = append(ids[row.Reason], row.ID)
	}
	var lists []leftOut
	for _, reason := range reasons[:min(len(reasons), mostWarnings)] {
		shown := ids[reason][:min(len(ids[reason]), mostIDs)]
		lists = append(lists, leftOut{reason, len(ids[reason]), strings.Join(shown, ", ") + "." + sampled(len(shown), len(ids[reason]), "ids")})
	}
	return lists
}

// warnings is what the stage's steps told the user, besides the rows that they listed as left out.
func (b *builder) warnings(o pipeline.Output) []string {
	var warnings []string
	for _, cell := range o.Cells {
		for _, warning := range b.stepOf(cell).Record.Warnings {
			if !artifact.ListsLeftOut(cell.Artifact, warning) && len(warnings) < mostWarnings && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
