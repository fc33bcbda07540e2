package inference

import (
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/subjects"
)

// dcorRows are the rows that a distance correlation is measured on.
type dcorRows struct {
	ids []string
	// groups numbers each row's subject or family, from 0 in order of appearance.
	groups []int
	// learned marks the rows that a model above has learned from. There are some only if `part` asks for them.
	learned []bool
}

// chooseRows keeps the held-out ones of the rows, unless a split has chosen them.
func (s *distanceCorrelation) chooseRows(job *pipeline.Job, parts *artifact.Partition, ids []string) (*dcorRows, error) {
	groups, err := s.groupsOf(parts, ids)
	if err != nil {
		return nil, err
	}
	learned, err := artifact.Learned(job, ids, groups)
	if err != nil {
		return nil, err
	}
	if parts != nil {
		if slices.Contains(learned, true) {
			job.Warnf("`part: %s` has rows that a model has learned from, which inflate the statistics; p is from the other rows alone", s.Part)
		}
		return &dcorRows{ids, groups, learned}, nil
	}
	kept, err := artifact.HeldOut(job, "x", ids, seq.UpTo(len(ids)), learned)
	groups, _ = analysis.Number(seq.Pick(groups, kept))
	return &dcorRows{seq.Pick(ids, kept), groups, seq.Pick(learned, kept)}, err
}

// groupsOf takes the split's groups. Without a split, it links all rows that look related in any variable's table.
func (s *distanceCorrelation) groupsOf(parts *artifact.Partition, ids []string) ([]int, error) {
	if parts != nil {
		return parts.GroupsOf(ids), nil
	}
	labels, seen := subjects.InIDs(table.New(table.Text(table.ID, ids))), map[pipeline.Digest]bool{}
	for _, v := range s.variables {
		if !v.input.Is(artifact.SortTable) || seen[v.input.Artifact().Digest()] {
			continue
		}
		seen[v.input.Artifact().Digest()] = true
		t, err := v.input.ReadAll()
		if err != nil {
			return nil, err
		}
		rows := table.Lookup(ids, t.IDs())
		for _, column := range subjects.Labels(t) {
			labels = append(labels, seq.Pick(column, rows))
		}
	}
	groups, _ := analysis.Number(partition.Link(ids, labels...))
	return groups, nil
}

// independent lists the rows that a test may use: the first of each group that is held out.
func (r *dcorRows) independent() []int {
	return slices.DeleteFunc(firstOfEach(r.groups), func(row int) bool { return r.learned[row] })
}

// firstOfEach lists the first row of each group. They are numbered from 0 in order of appearance.
func firstOfEach(groups []int) (rows []int) {
	for row, group := range groups {
		if group == len(rows) {
			rows = append(rows, row)
		}
	}
	return rows
}
