package load

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// finish judges each scan by the cohort's norms, and writes the step's files.
func (s *downsample) finish(p *preparation, t *table.Table) error {
	ids, recipe := t.IDs(), p.recipe
	recipe.SetNorms(p.measures)
	checks := make([]artifact.Quality, len(ids))
	for row, id := range ids {
		fault := recipe.Fault(p.measures[row])
		checks[row] = artifact.Quality{ID: id, Score: recipe.Score(p.measures[row]), Flagged: fault != "", Reason: fault}
	}
	used := s.leaveOut(p.job, checks)
	if len(used) == 0 {
		return fmt.Errorf("every scan was flagged, the first as %s; mend them, or name them in `keep`", checks[0].Reason)
	}
	s.warn(p, ids, used)
	mm := recipe.Grid.Voxel
	p.job.Summarize("images", len(used), "left_out", len(ids)-len(used), "shape", array.FormatShape(recipe.Grid.ImageShape()),
		"voxel_mm", fmt.Sprintf("%.3g × %.3g × %.3g", mm[0], mm[1], mm[2]), "space", recipe.Space())

	frame, err := s.frame(p, ids)
	index := artifact.ImageIndex{Layout: p.index.Layout, Files: seq.Pick(p.index.Files, used)}
	return errors.Join(err, artifact.WriteQuality(p.job, checks, p.index), artifact.WriteResampling(p.job, recipe, frame, ids, p.poses),
		index.Write(p.job, t.Take(used)))
}

// leaveOut names the flagged scans, and returns the rows that are used.
func (s *downsample) leaveOut(job *pipeline.Job, checks []artifact.Quality) (used []int) {
	byReason := map[string][]string{}
	var kept []string
	for row, check := range checks {
		switch {
		case !check.Flagged:
			used = append(used, row)
		case slices.Contains(s.Keep, check.ID):
			used, kept = append(used, row), append(kept, fmt.Sprintf("%s (%s)", check.ID, check.Reason))
		default:
			byReason[check.Reason] = append(byReason[check.Reason], check.ID)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		artifact.WarnLeftOut(job, byReason[reason], fmt.Sprintf("a flagged scan (%s)", reason))
	}
	if kept != nil {
		job.Warnf("kept %d flagged scans: %s", len(kept), artifact.SomeOf(kept))
	}
	return used
}

// warn tells of what is odd about the scans that are used.
func (s *downsample) warn(p *preparation, ids []string, used []int) {
	var strays, blank []string
	for _, row := range used {
		if p.recipe.Space() == prepare.Common && !p.recipe.Grid.Shares(p.scans[row].Lattice) {
			strays = append(strays, ids[row])
		}
		if p.measures[row][0].Blank && p.recipe.Norms[0].Blank {
			blank = append(blank, ids[row])
		}
	}
	if strays != nil {
		p.job.Warnf("centred %d scans that are not in the others' common space; check their registration: %s", len(strays), artifact.SomeOf(strays))
	}
	if blank != nil {
		p.job.Warnf("%d scans are blank, with one value all over, which is too many to flag: %s", len(blank), artifact.SomeOf(blank))
	}
	switch asked := s.Space == prepare.Rigid || s.Space == prepare.Affine; {
	case asked && p.recipe.Registration == "":
		p.job.Warnf("the scans have nothing in common to register by, so they were centred")
	case s.template != nil && len(ids) > 1 && !p.recipe.HasAnatomy(0):
		p.job.Warnf("once registered to the template the scans show no common anatomy; check that it is of the same object")
	case p.recipe.Space() == prepare.Common && p.recipe.HasAnatomy(0) && !p.recipe.InPlace:
		p.job.Warnf("the scans' headers put them in one space, but the scans do not line up; set space: rigid to register them")
	}
}

// frame is that of the template's file, or of a scan in the common space. Otherwise the grid's world is dcid's own.
func (s *downsample) frame(p *preparation, ids []string) (nifti.Frame, error) {
	if s.template != nil {
		return nifti.ReadFrame(s.template.files())
	}
	for _, row := range prepare.Candidates(ids) {
		if p.recipe.Grid.Shares(p.scans[row].Lattice) {
			return p.source.Frame(p.scans[row])
		}
	}
	return nifti.Frame{}, nil
}
