package subjects

import (
	"math"
	"regexp"
	"strings"

	"github.com/dcid/dcid/io/table"
)

var (
	// kin matches the plain name of a column that labels people or their relatives.
	kin = regexp.MustCompile(`^(?:(?:subj|subject|patient|participant|person|individual|animal|donor|fam|family|household|pedigree|twinpair|sibship)` +
		`(?:id|no|nr|num|number|code|key|name)?|(?:mother|father|twin|pair|sibling)id|[fips]id)$`)
	// identifier matches the name of any column of ids.
	identifier = regexp.MustCompile(`(?:[-_. ](?i:id)|[a-z]I[Dd])$`)
	// place matches what labels a place, an instrument or a time.
	place = regexp.MustCompile(`(?i)site|cent(?:er|re)|scanner|hospital|clinic|institut|batch|cohort|country|city|region|zip|postcode|date|time`)
	date  = regexp.MustCompile(`^\d{1,4}[-/. ](?:\d{1,2}|\pL{3,9})[-/. ]\d{1,4}`)
)

// Suspects names the columns whose values repeat as the labels of subjects or families do.
//
// Such a column has many small groups. So has a measurement in whole numbers, and
// therefore one more sign is needed: the column's name, its values standing in the
// ids, or measurements that agree within its groups.
func Suspects(t *table.Table) (names []string) {
	var unsure []table.Column
	t.Without(table.ID).Visit(func(c table.Column) {
		if !holdsLabels(c) || place.MatchString(c.Name()) {
			return
		}
		labels := c.Strings()
		switch g := groupingOf(labels); {
		case g.groups == g.rows:
		case namesSubjects(c, g):
			names = append(names, c.Name())
		case !g.smallGroups(maxVisits) || mostMatch(date, labels):
		case c.Kind() == table.KindText && g.smallGroups(fewVisits) && startsIDs(labels, t.IDs()):
			names = append(names, c.Name())
		default:
			unsure = append(unsure, c)
		}
	})
	if unsure == nil {
		return names
	}
	evidence := measurements(t)
	for _, c := range unsure {
		if agreeWithin(c.Strings(), evidence, len(unsure)) {
			names = append(names, c.Name())
		}
	}
	return names
}

// holdsLabels reports whether a column has text, or whole numbers with enough values to label subjects.
func holdsLabels(c table.Column) bool {
	if c.Kind() == table.KindText || c.Kind() == table.KindBool {
		return c.Kind() == table.KindText
	}
	rows, seen := 0, map[float64]bool{}
	for _, v := range c.Numbers() {
		if math.IsNaN(v) {
			continue
		} else if v != math.Trunc(v) {
			return false
		}
		rows, seen[v] = rows+1, true
	}
	return rows <= len(seen)*len(seen) || kin.MatchString(plainName(c.Name()))
}

func namesSubjects(c table.Column, g grouping) bool {
	const fewestPeople, relatives = 5, 4
	if kin.MatchString(plainName(c.Name())) {
		return g.groups >= fewestPeople
	}
	isID := identifier.MatchString(c.Name()) || c.Kind() == table.KindText && strings.HasSuffix(c.Name(), "ID")
	return isID && g.smallGroups(relatives)
}

// startsIDs reports whether every label is a code, with a digit in it, that its row's id starts with.
func startsIDs(labels, ids []string) bool {
	for row, label := range labels {
		if label != "" && (!strings.HasPrefix(ids[row], label) || !strings.ContainsAny(label, "0123456789")) {
			return false
		}
	}
	return !mostMatch(place, labels)
}
