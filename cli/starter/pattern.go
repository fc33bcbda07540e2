package starter

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
)

// A finding is a pattern for the scans of a folder.
type finding struct {
	pattern, column string
	// scans are those that the pattern gives a row of their own.
	scans []string
}

// note says how many of the folder's scans are taken, and names one that is not.
func (f finding) note(files []string) string {
	note := fmt.Sprintf("%d of %d scans fit %s and have a row", len(f.scans), len(files), f.pattern)
	if missed := slices.Index(table.Lookup(files, f.scans), -1); missed >= 0 {
		note += fmt.Sprintf("\n%s is among the others; if it belongs, spell its %s in the table as in its path, leading zeros too", files[missed], f.column)
	}
	return note
}

var (
	// A piece of a path is T1 or T2, a number, a word, or one other letter. An id is some pieces in a row.
	piece = regexp.MustCompile(`[tT][12](?:w|\b)|\d+|\pL+|.`)
	// Repeats of a subject's scan, as BIDS names them.
	sessionEntity = regexp.MustCompile(`ses-[[:alnum:]]+`)
	runEntity     = regexp.MustCompile(`run-\d+`)
	// The end of a name: its last word and its extensions.
	nameEnd = regexp.MustCompile(`(_[[:alnum:]]+)?(\.[[:alnum:]]+){1,2}$`)

	wantedName   = regexp.MustCompile(`(?i)t1|mprage`)
	unwantedName = regexp.MustCompile(`(?i)mask|seg|label|bold|dwi|derivatives`)
)

// findPattern finds the column whose values are in the scans' paths, and the
// pattern that gives the most of them one scan each.
func findPattern(files []string, t *table.Table, columns []string) (finding, error) {
	var findings []finding
	for _, name := range columns {
		c, _ := t.Column(name)
		if ids := c.Classes(nil); 10*len(ids) > t.Len() {
			findings = append(findings, patternsFor(name, ids, files)...)
		}
	}
	if len(findings) == 0 {
		return finding{}, fmt.Errorf("no column that the tables share has values that stand in the scans' paths, such as %s; "+
			"add a column of ids that are spelt as they are there", files[0])
	}
	most := 0
	for _, f := range findings {
		most = max(most, len(f.scans))
	}
	return slices.MaxFunc(findings, func(a, b finding) int { return slices.Compare(a.merit(most), b.merit(most)) }), nil
}

// merit ranks findings. Among those that cover much, an anatomical scan beats a more complete series of another sort.
func (f finding) merit(most int) []int {
	sort := 0
	if wantedName.MatchString(path.Base(f.pattern)) {
		sort++
	}
	if unwantedName.MatchString(f.pattern) {
		sort -= 2
	}
	return []int{min(1, 2*len(f.scans)/most), sort, len(f.scans), -strings.Count(f.pattern, "*"), -len(f.pattern)}
}

// patternsFor lists the patterns that come of putting {column} for an id in a path.
func patternsFor(column string, ids, files []string) []finding {
	known, longest := map[string]bool{}, 0
	for _, id := range ids {
		known[id], longest = true, max(longest, len(id))
	}
	field := "{" + column + "}"
	scans, rows := map[string][]string{}, map[string]map[string]bool{} // by pattern
	for _, file := range files {
		repeat := sessionEntity.FindString(file) + runEntity.FindString(file)
		for id, exact := range replaceIDs(file, known, longest, field) {
			for _, pattern := range widen(exact) {
				if rows[pattern] == nil {
					rows[pattern] = map[string]bool{}
				}
				scans[pattern], rows[pattern][id+" "+repeat] = append(scans[pattern], file), true
			}
		}
	}
	var findings []finding
	for _, pattern := range slices.Sorted(maps.Keys(scans)) {
		if n := len(scans[pattern]); n == len(rows[pattern]) && n >= min(2, len(files)) {
			findings = append(findings, finding{pattern, column, scans[pattern]})
		}
	}
	return findings
}

// replaceIDs gives, for each known id in a path, the path with the field in its places.
func replaceIDs(file string, known map[string]bool, longest int, field string) map[string]string {
	pieces := piece.FindAllStringIndex(file, -1)
	replaced, done := map[string]string{}, map[string]int{}
	for i, first := range pieces {
		for _, last := range pieces[i:] {
			id := file[first[0]:last[1]]
			if len(id) > longest {
				break
			}
			if known[id] && first[0] >= done[id] {
				replaced[id], done[id] = replaced[id]+file[done[id]:first[0]]+field, last[1]
			}
		}
	}
	for id := range replaced {
		replaced[id] += file[done[id]:]
	}
	return replaced
}

// widen lists a pattern as it is, with either extension, and with * for what
// else differs between subjects' names.
func widen(pattern string) []string {
	pattern = sessionEntity.ReplaceAllString(pattern, "{session_id}")
	pattern = runEntity.ReplaceAllString(pattern, "run-{run}")
	patterns := []string{pattern}
	if stem, ok := strings.CutSuffix(strings.TrimSuffix(pattern, ".gz"), ".nii"); ok {
		patterns = append(patterns, stem+".nii*")
	}
	after := max(strings.LastIndex(pattern, "}"), strings.LastIndex(pattern, "/")) + 1
	if end := nameEnd.FindStringIndex(pattern[after:]); end != nil && end[0] > 0 {
		start := pattern[:after]
		if strings.HasSuffix(start, "}") {
			start += pattern[after : after+1] // the letter that ends the field
		}
		patterns = append(patterns, start+"*"+pattern[after+end[0]:])
	}
	return patterns
}
