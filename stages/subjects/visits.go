package subjects

import (
	"regexp"

	"github.com/dcid/dcid/io/table"
)

var visitName = regexp.MustCompile(`(?i)(^|[^a-z])(ses|session|vis|visit|viscode|event|wave|time_?point|instance|tp|run)(id|no|num|name)?([^a-z]|$)`)

// NamesVisits reports whether a column's name is one that a subject's visits usually have.
func NamesVisits(column string) bool { return visitName.MatchString(column) }

// FindVisit finds a column that tells the rows of each id apart: one named for
// visits, or else the one with the fewest values, if they repeat.
func FindVisit(t *table.Table) (name string, found bool) {
	const searched = 300
	fewest := t.Len()/2 + 1
	for _, c := range t.Columns()[:min(searched, len(t.Columns()))] {
		if t.CheckUnique(table.ID, c.Name()) != nil {
			continue
		}
		if NamesVisits(c.Name()) && (c.Kind() == table.KindText || c.IsWhole()) && len(c.Classes(nil)) < t.Len() {
			return c.Name(), true
		}
		if n := len(c.Classes(nil)); n < fewest {
			name, fewest = c.Name(), n
		}
	}
	return name, name != ""
}
