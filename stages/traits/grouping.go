package traits

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis/partition"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/subjects"
)

// A Grouping finds the rows that are one subject's, or otherwise related.
type Grouping struct {
	data    artifact.Table
	columns []string
}

// CheckGrouping adds the subject to the setting `group`, the columns that tie rows together. Unless the
// user overrules it, the step looks for related rows in all of its data.
func CheckGrouping(data artifact.Table, group *[]string) (*Grouping, error) {
	s, columns := &Grouping{data, *group}, data.Columns()
	for i, name := range s.columns {
		found, ok := table.FindName(columns, name)
		if !ok {
			return nil, pipeline.Unknown("group", "column", name, columns)
		}
		s.columns[i] = found
	}
	if subject, ok := subjects.FindColumn(columns); ok && !slices.Contains(s.columns, subject) && !s.ungrouped() {
		s.columns = append(s.columns, subject)
	}
	if s.data.Use(s.columns...); !s.ungrouped() {
		s.data.UseAll()
	}
	*group = s.columns
	return s, nil
}

func (s *Grouping) ungrouped() bool { return slices.Contains(s.columns, table.ID) }

// Read gives the rows, and the name of each one's group.
func (s *Grouping) Read(ctx context.Context, job *pipeline.Job) (t *table.Table, groups []string, err error) {
	if s.ungrouped() || !s.data.Is(artifact.SortTable) {
		t, err = s.data.Read(s.columns...)
	} else {
		t, err = s.data.ReadAll()
	}
	if err != nil {
		return nil, nil, err
	}
	labels := make([][]string, len(s.columns))
	for i, name := range s.columns {
		if labels[i], err = t.Strings(name); err != nil {
			return nil, nil, err
		}
	}
	if s.ungrouped() {
		return t, partition.Link(t.IDs(), labels...), nil
	}
	found := subjects.InIDs(t)
	if cohort, ok := artifact.As[artifact.Cohort](s.data.Input); ok {
		copies, err := cohort.Copies(ctx, job)
		if err != nil {
			return nil, nil, err
		}
		found = append(found, copies)
	}
	warnGrouped(job, t.IDs(), partition.Link(t.IDs(), labels...), found)
	groups = partition.Link(t.IDs(), slices.Concat(labels, found)...)
	return t, groups, s.checkSuspects(job, t, groups)
}

// warnGrouped tells of a grouping that the manifest did not ask for.
func warnGrouped(job *pipeline.Job, ids, asked []string, found [][]string) {
	for _, labels := range found {
		if a, b, ok := subjects.Divided(labels, asked); ok {
			job.Warnf("rows such as %q and %q look like one subject's, by their ids or their images, and stay in one part; `group: id` overrules that", ids[a], ids[b])
			return
		}
	}
}

// checkSuspects refuses groups that divide rows which a column shows to be related.
func (s *Grouping) checkSuspects(job *pipeline.Job, t *table.Table, groups []string) error {
	suspects, err := s.suspects(job, t)
	if err != nil {
		return err
	}
	for _, name := range suspects {
		labels, _ := t.Strings(name)
		if a, b, ok := subjects.Divided(labels, groups); ok {
			ids, group := t.IDs(), name
			if len(s.columns) > 0 {
				group = "[" + strings.Join(append(slices.Clone(s.columns), name), ", ") + "]"
			}
			return pipeline.Errorf("group", "rows such as %q and %q have the same %s, as a subject's or a family's do, and a network could learn from one and be tested on the other; "+
				"write `group: %s`, or `group: id` if the rows are independent", ids[a], ids[b], name, group)
		}
	}
	return nil
}

// suspects searches a table once for all its folds and seeds.
func (s *Grouping) suspects(job *pipeline.Job, t *table.Table) (names []string, err error) {
	if !s.data.Is(artifact.SortTable) {
		return subjects.Suspects(t), nil
	}
	item, err := job.Item("suspects "+s.data.Artifact().Digest().String(), func(w io.Writer) error { return json.NewEncoder(w).Encode(subjects.Suspects(t)) })
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(item.Path)
	if err == nil {
		err = json.Unmarshal(text, &names)
	}
	return names, err
}
