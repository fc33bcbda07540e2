package report

import (
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline"
)

const (
	leftOutFile = "left_out.parquet"

	mostWarnings = 20
	mostIDs      = 500
)

// leftOut is the rows that a stage left out for one reason.
type leftOut struct {
	Reason string
	Count  int
	IDs    string
}

// leftOut pools the cells of a sweep, which mostly leave out the same rows.
func (b *builder) leftOut(o pipeline.Output) []leftOut {
	var reasons []string
	ids, seen := map[string][]string{}, map[[2]string]bool{}
	read := map[pipeline.Digest]bool{}
	for _, cell := range o.Cells {
		digest, ok := cell.Artifact.Part(leftOutFile)
		if !ok || read[digest] {
			continue
		}
		read[digest] = true
		t := b.read(cell.Artifact, leftOutFile, "reason")
		if t == nil {
			return nil
		}
		why := column(t, "reason").Strings()
		for row, id := range t.IDs() {
			if ids[why[row]] == nil {
				reasons = append(reasons, why[row])
			}
			if key := [2]string{why[row], id}; !seen[key] {
				seen[key], ids[why[row]] = true, append(ids[why[row]], id)
			}
		}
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
			listed := strings.HasPrefix(warning, "left out ") && cell.Artifact.Has(leftOutFile)
			if !listed && len(warnings) < mostWarnings && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
