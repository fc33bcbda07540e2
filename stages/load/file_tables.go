package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// sampledHeaders is how many of a pattern's tables are looked at for their columns while planning.
const sampledHeaders = 200

// subjects joins the tables. Its ids are the subjects', and repeat where a table has a row for each session.
func (s *fileRows) subjects(r *tableReader) (t *table.Table, err error) {
	files, patterns := s.tableFiles()
	if files == nil {
		t, err = s.subjectsFromPaths(r.headerOnly)
	} else {
		t, _, err = r.join(files)
	}
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		if pattern, err = settle(t, pattern); err != nil {
			return nil, pipeline.Errorf("tables", "%w", err)
		}
		stacked, err := stackTables(r, pattern)
		if err != nil {
			return nil, err
		}
		if t, err = r.joinByKeys(t, stacked); err != nil {
			return nil, pipeline.Errorf("tables", "joining %s: %w", pattern.Text, err)
		}
	}
	return t, nil
}

// tableFiles tells the tables that are one file from those that are a file for each subject.
func (s *fileRows) tableFiles() (files []pipeline.File, patterns []pipeline.Pattern) {
	for _, pattern := range s.Tables {
		if len(pattern.Fields) == 0 && len(pattern.Matches) == 1 {
			files = append(files, pattern.Matches[0].File)
		} else {
			patterns = append(patterns, pattern)
		}
	}
	return files, patterns
}

// defaultID takes a field of the pattern for the id column, where there is no table with one of the usual names.
func (s *fileRows) defaultID() error {
	files, _ := s.tableFiles()
	if s.subjectID() != "" {
		return nil
	}
	if files == nil {
		s.ID = []string{cmp.Or(s.first().Fields...)}
		return nil
	}
	t, one, err := s.reader("tables", true, s.first().Fields...).one(files[0].Path)
	if err != nil {
		return err
	}
	s.ID = []string{one.id}
	if slices.ContainsFunc(slices.Concat(usualIDs, s.first().Fields), func(name string) bool { return strings.EqualFold(name, one.id) }) {
		return nil
	}
	if i := slices.IndexFunc(s.first().Fields, func(field string) bool { return field != table.ID && t.Has(field) }); i >= 0 {
		s.ID[0] = s.first().Fields[i]
	}
	return nil
}

// subjectsFromPaths lists the values of the field that `id` names.
func (s *fileRows) subjectsFromPaths(headerOnly bool) (*table.Table, error) {
	if len(s.first().Fields) == 0 {
		return table.New(table.Text(table.ID, table.RowNumbers(1))), nil
	}
	field := slices.Index(s.first().Fields, s.subjectID())
	if field < 0 {
		return nil, pipeline.Unknown("id", "field", s.subjectID(), s.first().Fields)
	}
	var ids []string
	if !headerOnly {
		for _, match := range s.first().Matches {
			ids = append(ids, match.Values[field])
		}
		ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	return table.New(table.Text(table.ID, ids)).With(table.Text(s.subjectID(), ids)), nil
}

// stackTables stacks tables such as BIDS's sub-01_sessions.tsv, whose paths give the columns that they lack.
func stackTables(r *tableReader, pattern pipeline.Pattern) (*table.Table, error) {
	step := 1
	if r.headerOnly {
		step += len(pattern.Matches) / sampledHeaders
	}
	var parts []*table.Table
	for m := 0; m < len(pattern.Matches); m += step {
		match := pattern.Matches[m]
		t, err := r.file(match.Path, r.subjectID())
		if err != nil {
			return nil, err
		}
		t = r.respellKeys(t, "")
		for i, field := range pattern.Fields {
			t = t.With(table.Text(field, slices.Repeat(match.Values[i:i+1], t.Len())))
		}
		parts = append(parts, t)
	}
	t := table.Stack(parts...)
	ids, err := t.Strings(r.subjectID())
	if err != nil {
		return nil, pipeline.Errorf("tables", "%s has the subject neither in a column nor in its path; write {%s} in the path", pattern.Text, r.subjectID())
	}
	return t.With(table.Text(table.ID, ids)), nil
}
