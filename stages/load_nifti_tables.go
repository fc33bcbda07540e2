package stages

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
func (s *loadNIfTI) subjects(headerOnly bool) (t *table.Table, err error) {
	var files []pipeline.File
	var patterns []pipeline.Pattern
	for _, pattern := range s.Tables {
		if len(pattern.Fields) == 0 && len(pattern.Matches) == 1 {
			files = append(files, pattern.Matches[0].File)
		} else {
			patterns = append(patterns, pattern)
		}
	}
	if files == nil {
		t, err = s.subjectsFromPaths(headerOnly)
	} else if err = s.defaultID(files[0]); err == nil {
		t, err = s.join("tables", files, s.Images.Fields, headerOnly)
	}
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		stacked, err := s.stackTables(pattern, headerOnly)
		if err != nil {
			return nil, err
		}
		on := slices.DeleteFunc(keyColumns(stacked, s.Images.Fields), func(key string) bool { return !t.Has(key) })
		if t, err = table.Join(t, stacked, on...); err != nil {
			return nil, pipeline.Errorf("tables", "joining %s: %w", pattern.Text, err)
		}
	}
	return t, nil
}

// defaultID takes a field of the pattern for the id column, where a table has none of the usual names.
func (s *loadNIfTI) defaultID(first pipeline.File) error {
	if s.ID != "" {
		return nil
	}
	one, err := s.readOne("tables", first.Path, s.Images.Fields, true)
	if err != nil {
		return err
	}
	s.ID = one.id
	if slices.ContainsFunc(slices.Concat(usualIDs, s.Images.Fields), func(name string) bool { return strings.EqualFold(name, one.id) }) {
		return nil
	}
	if i := slices.IndexFunc(s.Images.Fields, one.rows.Has); i >= 0 {
		s.ID = s.Images.Fields[i]
	}
	return nil
}

// subjectsFromPaths lists the values of the field that `id` names, or of the first.
func (s *loadNIfTI) subjectsFromPaths(headerOnly bool) (*table.Table, error) {
	if len(s.Images.Fields) == 0 {
		return table.New(table.Text(table.ID, table.RowNumbers(1))), nil
	}
	s.ID = cmp.Or(s.ID, s.Images.Fields[0])
	field := slices.Index(s.Images.Fields, s.ID)
	if field < 0 {
		return nil, pipeline.Unknown("id", "field", s.ID, s.Images.Fields)
	}
	var ids []string
	if !headerOnly {
		for _, match := range s.Images.Matches {
			ids = append(ids, match.Values[field])
		}
		ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	return table.New(table.Text(table.ID, ids)).With(table.Text(s.ID, ids)), nil
}

// stackTables stacks tables such as BIDS's sub-01_sessions.tsv, whose paths give the columns that they lack.
func (s *loadNIfTI) stackTables(pattern pipeline.Pattern, headerOnly bool) (*table.Table, error) {
	step := 1
	if headerOnly {
		step += len(pattern.Matches) / sampledHeaders
	}
	var parts []*table.Table
	for m := 0; m < len(pattern.Matches); m += step {
		match := pattern.Matches[m]
		t, err := table.ReadFile(match.Path, table.ReadOptions{
			Text: append([]string{s.ID}, s.Images.Fields...), Columns: s.Columns, Decimal: s.Decimal, HeaderOnly: headerOnly,
		})
		if err != nil {
			return nil, pipeline.Errorf("tables", "%w", err)
		}
		for i, field := range pattern.Fields {
			t = t.With(table.Text(field, slices.Repeat(match.Values[i:i+1], t.Len())))
		}
		parts = append(parts, t)
	}
	t := table.Stack(parts...)
	ids, err := t.Strings(s.ID)
	if err != nil {
		return nil, pipeline.Errorf("tables", "%s has the subject neither in a column nor in its path; write {%s} in the path", pattern.Text, s.ID)
	}
	t = t.With(table.Text(table.ID, ids))
	if err := t.CheckUnique(keyColumns(t, s.Images.Fields)...); err != nil {
		return nil, pipeline.Errorf("tables", "%s, stacked: %w", pattern.Text, err)
	}
	return t, nil
}
