package load

import (
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/subjects"
)

// scanRows makes a row for each scan that the tables know, and tells which match each is.
func (s *loadNIfTI) scanRows(job *pipeline.Job) (*table.Table, []int, error) {
	reader := s.reader("tables", false, s.first().Fields...)
	people, err := s.subjects(reader)
	if err != nil {
		return nil, nil, err
	}
	reader.warn(job)
	var rows, matches []int
	var noScan, noRow []string
	used, subjectIDs := make([]bool, len(s.sources[0])), people.IDs()
	for row, own := range matchFields(people, s.first()) {
		if len(own) == 0 {
			noScan = append(noScan, s.describeRow(people, row))
		}
		for _, m := range own {
			if used[m] {
				return nil, nil, pipeline.Errorf("images", "%s matches several rows, among them %q; put a {column} that tells them apart in the pattern", s.first().Matches[m].Path, subjectIDs[row])
			}
			rows, matches, used[m] = append(rows, row), append(matches, m), true
		}
	}
	for m, match := range s.first().Matches {
		if !used[m] {
			noRow = append(noRow, strings.Join(match.Values, "_"))
		}
	}
	if len(rows) == 0 {
		return nil, nil, pipeline.Errorf("images", "no scan has a row in the tables: the scans have ids such as %q, and the tables such as %q", noRow[0], noScan[0])
	}
	artifact.WarnLeftOut(job, noRow, "a scan and no row")
	artifact.WarnLeftOut(job, noScan, "a row and no scan")
	return s.identify(people, rows, matches), matches, nil
}

// describeRow is a table row's values of the pattern's fields.
func (s *loadNIfTI) describeRow(t *table.Table, row int) string {
	var values []string
	for _, field := range s.first().Fields {
		if name, ok := table.FindName(t.Names(), field); ok {
			column, _ := t.Column(name)
			values = append(values, column.String(row))
		}
	}
	return strings.Trim(strings.Join(values, "_"), "_")
}

// identify adds the captured fields to the subjects' rows. Where a subject can
// have several scans, a row's id is the subject's followed by those fields.
func (s *loadNIfTI) identify(people *table.Table, rows, matches []int) *table.Table {
	t, captured := people.Take(rows), s.captured(people)
	subject, ids := t.IDs(), slices.Clone(t.IDs())
	repeated := people.CheckUnique(table.ID) != nil
	for i, field := range s.first().Fields {
		values := make([]string, len(matches))
		for row, m := range matches {
			values[row] = s.first().Matches[m].Values[i]
		}
		if slices.Contains(captured, field) {
			t = t.With(table.Text(field, values))
		} else if !repeated || slices.Equal(values, subject) {
			continue
		}
		for row := range ids {
			ids[row] += "_" + values[row]
		}
	}
	if s.addsSubject(t.Names()) {
		t = t.With(table.Text(subjects.Column, subject))
	}
	return t.With(table.Text(table.ID, ids))
}
