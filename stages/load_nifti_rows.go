package stages

import (
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// scanRows has a row for each scan that the tables know.
type scanRows struct {
	*table.Table
	matches       []int // the pattern's match for each row
	noRow, noScan []string
}

// leftOut lists all that is not among the kept rows.
func (r *scanRows) leftOut(kept []int) *table.Table {
	var ids, reasons []string
	add := func(more []string, reason string) {
		ids, reasons = append(ids, more...), append(reasons, slices.Repeat([]string{reason}, len(more))...)
	}
	add(r.noRow, "no row in the tables")
	add(r.noScan, "no scan")
	add(idsOutside(r.IDs(), kept), "does not meet where")
	return table.New(table.Text(table.ID, ids), table.Text("reason", reasons))
}

func (s *loadNIfTI) scanRows() (*scanRows, error) {
	subjects, err := s.subjects(false)
	if err != nil {
		return nil, err
	}
	var rows, matches []int
	var noScan, noRow []string
	used, subjectIDs := make([]bool, len(s.sources)), subjects.IDs()
	for row, own := range matchFields(subjects, s.Images) {
		if len(own) == 0 {
			noScan = append(noScan, s.describeRow(subjects, row))
		}
		for _, m := range own {
			if used[m] {
				return nil, pipeline.Errorf("images", "%s matches several rows, among them %q; put a {column} that tells them apart in the pattern", s.Images.Matches[m].Path, subjectIDs[row])
			}
			rows, matches, used[m] = append(rows, row), append(matches, m), true
		}
	}
	for m, match := range s.Images.Matches {
		if !used[m] {
			noRow = append(noRow, strings.Join(match.Values, "_"))
		}
	}
	if len(rows) == 0 {
		return nil, pipeline.Errorf("images", "no scan has a row in the tables: the scans have ids such as %q, and the tables such as %q", noRow[0], noScan[0])
	}
	return &scanRows{s.identify(subjects, rows, matches), matches, noRow, noScan}, nil
}

// describeRow is a table row's values of the pattern's fields.
func (s *loadNIfTI) describeRow(t *table.Table, row int) string {
	var values []string
	for _, field := range s.Images.Fields {
		if name, ok := table.FindName(t.Names(), field); ok {
			column, _ := t.Column(name)
			values = append(values, column.String(row))
		}
	}
	return strings.Trim(strings.Join(values, "_"), "_")
}

// identify adds the captured fields to the subjects' rows. Where a subject can
// have several scans, a row's id is the subject's followed by those fields.
func (s *loadNIfTI) identify(subjects *table.Table, rows, matches []int) *table.Table {
	t, captured := subjects.Take(rows), s.captured(subjects)
	subject, ids := t.IDs(), slices.Clone(t.IDs())
	repeated := subjects.CheckUnique(table.ID) != nil
	for i, field := range s.Images.Fields {
		values := make([]string, len(matches))
		for row, m := range matches {
			values[row] = s.Images.Matches[m].Values[i]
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
		t = t.With(table.Text(subjectColumn, subject))
	}
	return t.With(table.Text(table.ID, ids))
}
