package starter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/subjects"
)

// A scan is a file in whose path a column's value stands.
type scan struct {
	file string
	// marked is the file with {column} in the places of the table's values.
	marked string
	// subject is the first column's value, and row is that with the visit's, if there is one.
	subject, row string
	sort         sort
}

func field(name string) string { return "{" + name + "}" }

// scansOf lists the files in whose paths a column's values stand.
func scansOf(files []string, c table.Column) (scans []scan) {
	for i, m := range subjects.InPaths(files, c.Classes(nil)) {
		if m.ID != "" {
			marked := mark(files[i], m, c.Name())
			scans = append(scans, scan{files[i], marked, m.ID, m.ID, sortOf(strings.ReplaceAll(marked, field(c.Name()), "-"))})
		}
	}
	return scans
}

// mark puts a field in the place of a mention, and wherever else its text stands
// for the same: after the same word or, if it is long, anywhere.
func mark(file string, m subjects.Mention, column string) string {
	const long = 4
	text, word := file[m.Start:m.End], wordBefore(file[:m.Start])
	marked, done := "", 0
	for _, other := range subjects.NewSpeller([]string{text}).Mentions(file) {
		isSame := file[other.Start:other.End] == text && (len(text) >= long || wordBefore(file[:other.Start]) == word)
		inField := strings.Count(file[:other.Start], "{") > strings.Count(file[:other.Start], "}")
		if isSame && !inField && other.Start >= done {
			marked, done = marked+file[done:other.Start]+field(column), other.End
		}
	}
	return marked + file[done:]
}

func wordBefore(text string) string {
	return lastWord.FindString(strings.TrimRight(text[strings.LastIndex(text, "/")+1:], "_-. "))
}

// withVisits finds, in a table with several rows for a subject, the column that
// says which of them a scan's is. It gives the scans that have such a row.
func withVisits(scans []scan, t *table.Table, id table.Column) (best []scan, visit string) {
	rows := rowsOf(id)
	for _, c := range t.Columns() {
		if !mayBeField(c) || c.Name() == id.Name() || c.Kind() != table.KindText && !table.NamedAsLabel(c.Name()) && !subjects.NamesVisits(c.Name()) {
			continue
		}
		found := markVisits(scans, rows, c)
		// A date or a number may fit some scans by chance.
		isMost := 10*countDistinct(found, subjectOf) >= 9*countDistinct(scans, subjectOf) && 2*len(found) > len(scans)
		if isMost && cmp.Or(countDistinct(found, rowOf)-countDistinct(best, rowOf), truth(subjects.NamesVisits(c.Name()))-truth(subjects.NamesVisits(visit))) > 0 {
			best, visit = found, c.Name()
		}
	}
	return best, visit
}

// markVisits is nil if the column does not tell some subject's rows apart.
func markVisits(scans []scan, rowsOf map[string][]int, c table.Column) (found []scan) {
	values := c.Strings()
	marked := make([]string, len(scans))
	for i, s := range scans {
		marked[i] = s.marked
	}
	for i, m := range subjects.InPaths(marked, values) {
		s, own := scans[i], 0
		for _, row := range rowsOf[s.subject] {
			own += truth(m.ID != "" && values[row] == m.ID)
		}
		if own > 1 {
			return nil
		} else if own == 1 {
			s.marked, s.row = mark(s.marked, m, c.Name()), s.subject+"/"+m.ID
			found = append(found, s)
		}
	}
	return found
}

// mayBeField reports whether a pattern can name a column, and a path hold its values.
func mayBeField(c table.Column) bool {
	return !strings.ContainsAny(c.Name(), "{}/*?") && (c.Kind() == table.KindText || c.IsWhole())
}

func subjectOf(s scan) string { return s.subject }

func rowOf(s scan) string { return s.row }

func countDistinct(scans []scan, key func(scan) string) int { return len(groupBy(scans, key)) }

// groupBy gives the groups in the order of their first scans.
func groupBy(scans []scan, key func(scan) string) (groups [][]scan) {
	index := map[string]int{}
	for _, s := range scans {
		k := key(s)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], s)
	}
	return groups
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}

// repeats reports whether any of the scans' subjects has several rows.
func repeats(scans []scan, id table.Column) bool {
	rows := rowsOf(id)
	return slices.ContainsFunc(scans, func(s scan) bool { return len(rows[s.subject]) > 1 })
}

func rowsOf(c table.Column) map[string][]int {
	rows := map[string][]int{}
	for row, value := range c.Strings() {
		rows[value] = append(rows[value], row)
	}
	return rows
}

func columnOf(t *table.Table, name string) table.Column {
	c, _ := t.Column(name)
	return c
}
