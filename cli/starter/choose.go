package starter

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/stages/subjects"
)

// A finding is the scans of a folder that one column gives a study.
type finding struct {
	column table.Column
	// visit is a second column whose values stand in the paths, or empty.
	visit string
	// scans are the chosen ones, among all that have a row.
	scans, all []scan
	// standing is how much the column looks like ids, from −1 for the rows' numbers.
	standing int
}

// findScans finds the column whose values stand in the paths, and the scans to study.
func findScans(files []string, t *table.Table, columns []string, asked bool) (finding, error) {
	var findings []finding
	for _, c := range promising(files, t, columns, asked) {
		if f := newFinding(files, t, c); countDistinct(f.scans, subjectOf) >= min(2, len(files), t.Len()) {
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 {
		return finding{}, fmt.Errorf("no column that the tables share has values that stand in the paths of anatomical scans, such as %s; "+
			"add a column of ids that are spelt as they are there", files[0])
	}
	most := 0
	for _, f := range findings {
		most = max(most, countDistinct(f.scans, rowOf))
	}
	merit := func(f finding) []int {
		rows := countDistinct(f.scans, rowOf)
		return []int{truth(f.standing >= 0), truth(2*rows >= most), int(f.scans[0].sort), truth(10*rows >= 9*most), f.standing, rows}
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return slices.Compare(merit(b), merit(a)) })
	best := findings[0]
	if best.standing < 0 && !asked {
		return finding{}, fmt.Errorf("only the table's row numbers stand in the scans' paths, such as %s; add a column of ids, or give --id %q if those are the ids", best.scans[0].file, best.column.Name())
	}
	for _, other := range findings[1:] {
		if file, differs := best.disagreement(other); differs && slices.Equal(merit(other), merit(best)) {
			return finding{}, fmt.Errorf("the columns %s and %s both fit the scans' paths, and give %s different rows; name the right one with --id", best.column.Name(), other.column.Name(), file)
		}
	}
	return best, nil
}

// promising lists the columns that are worth a search of all files, by a sample of those.
func promising(files []string, t *table.Table, names []string, asked bool) (columns []table.Column) {
	const mostVisits, sampled, slack = 30, 300, 4
	sample, hits, most := seq.Thin(files, sampled), map[string]int{}, 0
	for _, name := range names {
		if c := columnOf(t, name); mayBeField(c) && (asked || mostVisits*len(c.Classes(nil)) > t.Len()) {
			columns, hits[name] = append(columns, c), countDistinct(scansOf(sample, c), subjectOf)
			most = max(most, hits[name])
		}
	}
	return slices.DeleteFunc(columns, func(c table.Column) bool { return slack*hits[c.Name()] < most })
}

func newFinding(files []string, t *table.Table, c table.Column) finding {
	f := finding{column: c, all: scansOf(files, c)}
	switch isIndex := c.Name() == t.RowLabels() || table.NamedAsIndex(c.Name()); {
	case isIndex && c.Kind() != table.KindText && c.IsWhole() && slices.Max(c.Numbers()) <= float64(2*c.Len()), isIndex && c.Counts():
		f.standing = -1
	case isIndex || table.NamedAsLabel(c.Name()) || c.Kind() == table.KindText:
		f.standing = 2
	case c.IsDistinct() && !c.Counts():
		f.standing = 1
	}
	if f.scans = chooseScans(f.all); repeats(f.scans, c) {
		if visits, name := withVisits(f.scans, t, c); name != "" {
			// Marked alike, the others show whether a pattern would take them too.
			f.visit, f.scans, f.all = name, visits, markVisits(f.all, rowsOf(c), columnOf(t, name))
		}
	}
	return f
}

// disagreement names a scan to which two findings give different rows.
func (f finding) disagreement(other finding) (file string, found bool) {
	own, theirs := f.column.Strings(), other.column.Strings()
	pairs, subjectOf := map[[2]string]bool{}, map[string]string{}
	for row := range own {
		pairs[[2]string{own[row], theirs[row]}] = true
	}
	for _, s := range f.scans {
		subjectOf[s.file] = s.subject
	}
	for _, s := range other.scans {
		if subject, shared := subjectOf[s.file]; shared && !pairs[[2]string{subject, s.subject}] {
			return s.file, true
		}
	}
	return "", false
}

var (
	sessionEntity  = regexp.MustCompile(`ses-[[:alnum:]]+`)
	sessionFolder  = regexp.MustCompile(`/ses-[^/]+`)
	runEntity      = regexp.MustCompile(`run-\d+`)
	contrastEntity = regexp.MustCompile(`_(echo|inv|flip)-\d`)
	digits         = regexp.MustCompile(`\d+`)
)

// family is the same for scans that one pattern can name: they are as deep, of one
// origin, and end in one word.
func family(s scan) string {
	stem, _ := subjects.CutExtension(s.marked)
	last := lastWord.FindString(stem)
	if !contrastWord.MatchString(last) {
		last = digits.ReplaceAllString(last, "#")
	}
	return fmt.Sprint(kinship(s), " ", last)
}

func kinship(s scan) string {
	origin := ""
	if at := derivedName.FindStringIndex(s.marked); at != nil {
		origin, _, _ = strings.Cut(s.marked[at[1]:], "/")
		origin = s.marked[:at[1]] + origin
	}
	return fmt.Sprint(strings.Count(sessionFolder.ReplaceAllString(s.marked, ""), "/"), " ", min(s.sort, unknown), " ", origin)
}

// chooseScans takes the best family, and the best that each subject has in it.
func chooseScans(all []scan) []scan {
	families := groupBy(slices.DeleteFunc(slices.Clone(all), func(s scan) bool { return s.sort == series }), family)
	if len(families) == 0 {
		return nil
	}
	most := 0
	for i, scans := range families {
		families[i] = bestOfEach(scans)
		most = max(most, countDistinct(scans, subjectOf))
	}
	merit := func(scans []scan) []int {
		n, s := countDistinct(scans, subjectOf), scans[0]
		return []int{truth(s.sort >= unknown), truth(2*n >= most), int(s.sort), truth(!derivedName.MatchString(s.marked)), n, -len(path.Base(s.marked))}
	}
	slices.SortStableFunc(families, func(a, b []scan) int { return slices.Compare(merit(b), merit(a)) })
	// Names may end in what differs between subjects, such as a site.
	chosen, has := families[0], map[string]bool{}
	for _, scans := range families {
		stem, _ := subjects.CutExtension(scans[0].marked)
		isNew := !slices.ContainsFunc(scans, func(s scan) bool { return has[s.subject] })
		if len(has) > 0 && (!isNew || kinship(scans[0]) != kinship(chosen[0]) || contrastWord.MatchString(lastWord.FindString(stem))) {
			continue
		} else if len(has) > 0 {
			chosen = append(chosen, scans...)
		}
		for _, s := range scans {
			has[s.subject] = true
		}
	}
	return oneSeries(chosen)
}

// bestOfEach keeps each subject's scans of its highest sort, with the highest first.
func bestOfEach(scans []scan) (best []scan) {
	for _, own := range groupBy(scans, subjectOf) {
		top := slices.MaxFunc(own, func(a, b scan) int { return int(a.sort - b.sort) }).sort
		best = append(best, slices.DeleteFunc(own, func(s scan) bool { return s.sort < top })...)
	}
	slices.SortStableFunc(best, func(a, b scan) int { return int(b.sort - a.sort) })
	return best
}

// oneSeries narrows scans to those that are named alike but for sessions and runs, if every session has one of them.
func oneSeries(scans []scan) []scan {
	session := func(s scan) string { return s.subject + " " + sessionEntity.FindString(s.file) }
	sessions := countDistinct(scans, session)
	whole := slices.DeleteFunc(groupBy(scans, func(s scan) string {
		stem, _ := subjects.CutExtension(withRepeats(s.marked, "", ""))
		return stem
	}), func(alike []scan) bool { return countDistinct(alike, session) < sessions })
	// Where a number differs, as in visit1 and visit2, they may be repeats and not alternatives.
	areRepeats := countDistinct(scans, func(s scan) string { return digits.ReplaceAllString(s.marked, "") }) == 1 && !contrastEntity.MatchString(scans[0].file)
	if len(whole) == 0 || areRepeats {
		return scans
	}
	return slices.MinFunc(whole, func(a, b []scan) int { return len(a[0].marked) - len(b[0].marked) })
}

// withRepeats puts fields in the places of BIDS's sessions and runs.
func withRepeats(marked, session, run string) string {
	return runEntity.ReplaceAllLiteralString(sessionEntity.ReplaceAllLiteralString(marked, field(session)), "run-"+field(run))
}
