package load

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/subjects"
)

// pathColumn is the column of `paths` that has the scans of a modality, from 0.
func pathColumn(modality int) string {
	if modality == 0 {
		return "path"
	}
	return fmt.Sprint("path", modality+1)
}

// readPaths makes a pattern of each modality that `paths` lists. Its other columns are their fields.
func (s *fileRows) readPaths(c *pipeline.Check) error {
	options := table.ReadOptions{Expect: pathColumn(0), Encoding: s.Encoding, HeaderOnly: true}
	t, err := table.ReadFile(s.list, options)
	if err == nil {
		options.Text, options.HeaderOnly = t.Names(), false
		t, err = table.ReadFile(s.list, options)
	}
	if err != nil {
		return err
	}
	fields, modalities := t.Without(t.RowLabels()), 0
	for ; t.Has(pathColumn(modalities)); modalities++ {
		fields = fields.Without(pathColumn(modalities))
	}
	if modalities == 0 || t.Len() == 0 {
		return fmt.Errorf("%s needs a column `path`, with a row for each %s", s.list, s.noun)
	}
	s.listed, _ = t.Strings(pathColumn(0))
	s.idsInPaths = !fields.Has(table.ID) && !fields.Has(s.subjectID()) && !fields.Has("participant_id")
	if s.idsInPaths {
		fields = fields.Prepend(table.Text(table.ID, s.listed))
	}
	for modality := range modalities {
		paths, _ := t.Strings(pathColumn(modality))
		pattern, err := s.listedPattern(c, paths, fields)
		if err != nil {
			return err
		}
		s.patterns = append(s.patterns, pattern)
	}
	return nil
}

func (s *fileRows) listedPattern(c *pipeline.Check, paths []string, fields *table.Table) (pipeline.Pattern, error) {
	pattern := pipeline.Pattern{Text: s.list, Fields: fields.Names()}
	paths = slices.Clone(paths)
	for row, path := range paths {
		if path == "" {
			return pattern, fmt.Errorf("%s: row %d lacks a path; fill it in or remove the row", s.list, row+1)
		} else if !filepath.IsAbs(path) {
			paths[row] = filepath.Join(filepath.Dir(s.list), path)
		}
	}
	files, err := c.AddFiles(paths)
	for row, file := range files {
		match := pipeline.Match{File: file}
		for _, column := range fields.Columns() {
			match.Values = append(match.Values, column.String(row))
		}
		pattern.Matches = append(pattern.Matches, match)
	}
	return pattern, err
}

// findIDsInPaths gives each listed scan the one of the tables' ids that stands in its path.
func (s *fileRows) findIDsInPaths(ids []string) error {
	paths := make([]string, len(s.listed))
	for i, path := range s.listed {
		paths[i] = filepath.ToSlash(path)
	}
	speller := subjects.NewSpeller(ids)
	mentions := subjects.InPaths(paths, ids)
	distinct := map[string]bool{}
	for _, m := range mentions {
		distinct[m.ID] = true
	}
	for i, m := range mentions {
		// Among several scans, the spot where the ids differ settles which number is one.
		others := slices.DeleteFunc(speller.Mentions(paths[i]), func(other subjects.Mention) bool {
			return other.ID == m.ID || other.End-other.Start < m.End-m.Start
		})
		if m.ID != "" && len(distinct) == 1 && len(others) > 0 {
			return pipeline.Errorf("paths", "%s could be the %s of %q or of %q; give the list a column `id`", paths[i], s.noun, m.ID, others[0].ID)
		}
		for _, pattern := range s.patterns {
			pattern.Matches[i].Values[0] = cmp.Or(m.ID, s.listed[i])
		}
	}
	return nil
}
