// Package subjects finds the rows that are not independent, because they are of
// one subject or one family: by a column's name, by the structure of the ids, and by
// columns whose values repeat as labels do.
package subjects

import (
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
)

// Column tells whose scan a row is, where a subject may have several.
const Column = "subject"

// subjectColumns are the names by which a table's column of subjects is known,
// in lower case and without separators.
var subjectColumns = []string{
	Column, "participantid", "subjectid", "subjid", "subid", "participant", "patientid", "ptid", "eid",
	"feid", "rid", "usubjid", "srcsubjectid", "subjectkey", "recordid", "subj",
}

var dropSeparators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// FindColumn finds the column that tells whose a row is.
func FindColumn(columns []string) (string, bool) {
	plain := make([]string, len(columns))
	for i, name := range columns {
		plain[i] = plainName(name)
	}
	for _, name := range subjectColumns {
		if i := slices.Index(plain, name); i >= 0 {
			return columns[i], true
		}
	}
	return "", false
}

func plainName(name string) string { return strings.ToLower(dropSeparators.Replace(name)) }

// Labels gives every labelling of a table's rows that looks like its subjects or
// families, for [partition.Link]. It is for a test, which loses little by grouping too much.
func Labels(t *table.Table) (labels [][]string) {
	names := Suspects(t)
	if name, ok := FindColumn(t.Names()); ok {
		names = append(names, name)
	}
	for _, name := range names {
		column, _ := t.Strings(name)
		labels = append(labels, column)
	}
	return append(labels, InIDs(t)...)
}

// A grouping counts the rows that have a label, and the distinct labels.
type grouping struct{ rows, groups int }

func groupingOf(labels []string) (g grouping) {
	seen := map[string]bool{}
	for _, label := range labels {
		if label != "" {
			g.rows, seen[label] = g.rows+1, true
		}
	}
	g.groups = len(seen)
	return g
}

// maxVisits is the mean number of rows above which a group is a site or a class, unless its name says otherwise.
const maxVisits = 20

// smallGroups reports whether labels repeat, in groups of at most that mean size
// that outnumber their own rows. Sites and sexes are few and large.
func (g grouping) smallGroups(size int) bool {
	return g.groups < g.rows && g.rows <= size*g.groups && g.rows <= g.groups*g.groups
}

// Divided finds two rows with one label that are in different groups.
func Divided(labels, groups []string) (a, b int, found bool) {
	first := map[string]int{}
	for row, label := range labels {
		earlier, seen := first[label]
		if seen && groups[earlier] != groups[row] {
			return earlier, row, true
		} else if !seen && label != "" {
			first[label] = row
		}
	}
	return 0, 0, false
}
