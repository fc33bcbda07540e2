package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/subjects"
)

// scanRows makes a row for each scan that the tables know and `where` keeps, and tells which match each is.
func (s *fileRows) scanRows(job *pipeline.Job) (*table.Table, []int, error) {
	reader := s.reader("tables", false, s.first().Fields...)
	people, err := s.subjects(reader)
	if err != nil {
		return nil, nil, err
	}
	reader.warn(job)
	if s.idsInPaths && len(s.Tables) > 0 {
		if err := s.findIDsInPaths(people.IDs()); err != nil {
			return nil, nil, err
		}
	}
	if s.patterns[0], err = settle(people, s.first()); err != nil {
		return nil, nil, pipeline.Errorf("images", "%w", err)
	}
	rows, matches, err := s.pairRows(job, people)
	if err != nil {
		return nil, nil, err
	}
	t := s.identify(people, rows, matches)
	kept, err := s.selectRows(job, t)
	if err != nil {
		return nil, nil, err
	}
	t.Keep(kept)
	matches = seq.Pick(matches, kept)
	return t, matches, s.checkOneToOne(t, matches)
}

// pairRows lists each pair of a table's row and a scan that fits it.
func (s *fileRows) pairRows(job *pipeline.Job, people *table.Table) (rows, matches []int, err error) {
	var noScan, noRow []string
	used := make([]bool, len(s.sources[0]))
	for row, own := range matchFields(people, s.first()) {
		if len(own) == 0 {
			noScan = append(noScan, cmp.Or(s.describeRow(people, row), people.IDs()[row]))
		}
		for _, m := range own {
			rows, matches, used[m] = append(rows, row), append(matches, m), true
		}
		if len(rows) > table.MaxRows/100 {
			return nil, nil, pipeline.Errorf("images", "the pattern pairs each %s with many rows; put a {column} that tells them apart in it", s.noun)
		}
	}
	for m, match := range s.first().Matches {
		if !used[m] {
			noRow = append(noRow, strings.Join(match.Values, "_"))
		}
	}
	if len(rows) == 0 {
		return nil, nil, pipeline.Errorf("images", "no %s has a row in the tables: the %[1]ss have ids such as %q, and the tables such as %q", s.noun, noRow[0], noScan[0])
	}
	artifact.WarnLeftOut(job, table.SortIDs(noRow), "a "+s.noun+" and no row")
	artifact.WarnLeftOut(job, table.SortIDs(noScan), "a row and no "+s.noun)
	return rows, matches, nil
}

// checkOneToOne makes sure that no scan has two rows, and no row two scans. The rows are in the order of their ids.
func (s *fileRows) checkOneToOne(t *table.Table, matches []int) error {
	ids, rowOf := t.IDs(), map[int]int{}
	for row, m := range matches {
		if earlier, taken := rowOf[m]; taken {
			advice := "put a {column} that tells them apart in the pattern, or keep one with `where`"
			if visit, ok := subjects.FindVisit(t); ok {
				column, _ := t.Column(visit)
				advice = fmt.Sprintf("put {%s} in the pattern, or keep the scans' visit, as with `where: %[1]s == %q`", visit, column.String(earlier))
			}
			return pipeline.Errorf("images", "%s matches several rows, among them %q; %s", s.first().Matches[m].Path, ids[row], advice)
		}
		rowOf[m] = row
	}
	for row := 1; row < len(ids); row++ {
		if ids[row] == ids[row-1] {
			return twoFilesError("images", ids[row], s.first(), matches[row-1], matches[row])
		}
	}
	return nil
}

// describeRow is a table row's values of the pattern's fields.
func (s *fileRows) describeRow(t *table.Table, row int) string {
	var values []string
	for _, field := range s.first().Fields {
		if name, ok := table.FindName(t.Names(), field); ok {
			column, _ := t.Column(name)
			values = append(values, column.String(row))
		}
	}
	return strings.Trim(strings.Join(values, "_"), "_")
}

// identify takes the subjects' rows in place, and adds the captured fields. Where a
// subject can have several scans, a row's id is the subject's followed by what tells them apart.
func (s *fileRows) identify(t *table.Table, rows, matches []int) *table.Table {
	captured, repeated := s.captured(t), t.CheckUnique(table.ID) != nil
	t.Keep(rows)
	subject, ids := t.IDs(), slices.Clone(t.IDs())
	for _, name := range s.visitIDs() {
		if !slices.Contains(s.first().Fields, name) {
			visits, _ := t.Strings(name)
			appendToIDs(ids, visits)
		}
	}
	for i, field := range s.first().Fields {
		values := make([]string, len(matches))
		for row, m := range matches {
			values[row] = s.first().Matches[m].Values[i]
		}
		if slices.Contains(captured, field) {
			t = t.With(table.Text(field, values))
		} else if !repeated && !slices.Contains(s.visitIDs(), field) || slices.Equal(values, subject) {
			continue
		}
		appendToIDs(ids, values)
	}
	if s.inFolders && !s.byFile && table.Text("", subject).IsDistinct() {
		ids = subject // A class's folder adds nothing to an id.
	}
	if s.addsSubject(t.Names()) {
		t = t.With(table.Text(subjects.Column, subject))
	}
	return t.With(table.Text(table.ID, ids))
}
