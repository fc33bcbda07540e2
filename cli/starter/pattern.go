package starter

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/stages/subjects"
)

// A pattern is a path in parts: text, *, and fields in braces.
type pattern []string

var fieldOrStar = regexp.MustCompile(`\{[^{}]+\}|\*`)

func isWild(part string) bool { return part == "*" || strings.HasPrefix(part, "{") }

// partsOf cuts a name into pieces and fields.
func partsOf(name string) (parts pattern) {
	fields := fieldOrStar.FindAllString(name, -1)
	for i, text := range fieldOrStar.Split(name, -1) {
		if parts = append(parts, subjects.Pieces(text)...); i < len(fields) {
			parts = append(parts, fields[i])
		}
	}
	return parts
}

func (p pattern) String() string { return strings.Join(p, "") }

// patternFor gives the narrowest pattern that names a finding's scans and tells
// them apart. If it names others too, the condition leaves those out. Taken tells the names that a new field cannot have.
func patternFor(f finding, taken func(string) bool) (text, condition string, err error) {
	var added []string
	free := func(name string) string {
		for n := 2; taken(name) || slices.Contains(added, name); n++ {
			name = strings.TrimRight(name, "0123456789") + strconv.Itoa(n)
		}
		added = append(added, name)
		return name
	}
	columns := []string{field(f.column.Name()), field(f.visit)}
	p := generalize(f.scans, columns, free("session_id"), free("run"))
	own, others := p.read(f, columns)
	if own == nil {
		return "", "", fmt.Errorf("no pattern names all of the scans, such as %s; list them in a table, and give that to load_nifti as `paths`", f.scans[0].file)
	}
	if len(others) > 0 {
		if i, values := p.separating(own, others); values != nil {
			name := free("series")
			p[i] = p.capture(i, name, append(own, others...))
			condition = fmt.Sprintf(`not ((%s ?? "-") in [%s])`, name, strings.Join(values, ", "))
		} else {
			own = append(own, others...)
		}
	}
	for !p.tellsApart(own) {
		i := p.mostTelling(own)
		if i < 0 {
			return "", "", fmt.Errorf("several files fit %s for one row, such as one that is also there as .gz; remove the copies", p)
		}
		p[i] = p.capture(i, free("scan"), own)
	}
	return p.String(), condition, nil
}

// generalize keeps what the scans' paths have in common, name by name, with * for the rest.
func generalize(scans []scan, columns []string, session, run string) (p pattern) {
	var paths [][]string
	extensions, deepest := map[string]bool{}, 0
	for _, s := range scans {
		stem, extension := subjects.CutExtension(withRepeats(s.marked, session, run))
		paths, extensions[extension] = append(paths, strings.Split(stem, "/")), true
		deepest = max(deepest, strings.Count(stem, "/")+1)
	}
	for level := range deepest {
		names := map[string]bool{}
		isSession := slices.ContainsFunc(paths, func(path []string) bool { return level < len(path) && path[level] == field(session) })
		for i, path := range paths {
			if isSession && len(path) < deepest {
				paths[i] = slices.Insert(path, level, "")
			}
			names[paths[i][min(level, len(paths[i])-1)]] = true
		}
		if names[""] { // Only some subjects have sessions. An optional field stands once.
			p = append(p, field(session+"?"), "/")
			for _, path := range paths {
				path[len(path)-1] = strings.ReplaceAll(path[len(path)-1], field(session), "*")
			}
			continue
		}
		var parts []pattern
		for _, name := range slices.Sorted(maps.Keys(names)) {
			parts = append(parts, partsOf(name))
		}
		p = append(append(p, common(parts, columns)...), "/")
	}
	_, extension := subjects.CutExtension(scans[0].file)
	if p[len(p)-1] = extension; len(extensions) > 1 {
		p[len(p)-1] = strings.TrimSuffix(extension, ".gz")
		p = append(p, "*")
	}
	return p
}

// common is a name that fits all of some: their shared start and end, and the columns that all have between those.
func common(names []pattern, columns []string) pattern {
	all := func(test func(pattern) bool) bool {
		return !slices.ContainsFunc(names, func(name pattern) bool { return !test(name) })
	}
	each := func(cut func(pattern) pattern) (cuts []pattern) {
		for _, name := range names {
			cuts = append(cuts, cut(name))
		}
		return cuts
	}
	first := names[0]
	if all(func(name pattern) bool { return slices.Equal(name, first) }) {
		return first
	}
	for _, column := range columns {
		if all(func(name pattern) bool { return slices.Contains(name, column) }) {
			before := each(func(name pattern) pattern { return name[:slices.Index(name, column)] })
			after := each(func(name pattern) pattern { return name[slices.Index(name, column)+1:] })
			return slices.Concat(common(before, columns), pattern{column}, common(after, columns))
		}
	}
	start, end := 0, 0
	for all(func(name pattern) bool { return end < len(name) && name[len(name)-1-end] == first[len(first)-1-end] }) {
		end++
	}
	for all(func(name pattern) bool { return start+end < len(name) && name[start] == first[start] }) {
		start++
	}
	return slices.Concat(first[:start], pattern{"*"}, first[len(first)-end:])
}

// A reading is a scan's row, and its text for each part of a pattern.
type reading struct {
	row   string
	texts []string
}

// read matches the finding's scans, and the other files with a row that the pattern names. Own is nil if one of the scans does not fit.
func (p pattern) read(f finding, columns []string) (own, others []reading) {
	var expression strings.Builder
	for i, part := range p {
		switch {
		case strings.HasSuffix(part, "?}"):
			expression.WriteString(`((?:[^/]+/)?)`)
		case i > 0 && strings.HasSuffix(p[i-1], "?}"): // Its slash is with the folder.
			expression.WriteString(`()`)
		case part == "*":
			expression.WriteString(`([^/]*?)`)
		case isWild(part) && !slices.Contains(columns, part): // a session or a run
			expression.WriteString(`(` + sessionEntity.String() + `|\d+)`)
		default:
			expression.WriteString("(" + regexp.QuoteMeta(part) + ")")
		}
	}
	fits, chosen := regexp.MustCompile("^"+expression.String()+"$"), map[string]bool{}
	for _, s := range f.scans {
		chosen[s.file] = true
	}
	for _, s := range f.all {
		if texts := fits.FindStringSubmatch(s.marked); texts != nil && chosen[s.file] {
			own = append(own, reading{s.row, texts[1:]})
		} else if texts != nil {
			others = append(others, reading{s.row, texts[1:]})
		}
	}
	if len(own) < len(f.scans) {
		return nil, nil
	}
	return own, others
}

// distinct counts the readings that differ in their rows, their fields or one further part.
func (p pattern) distinct(readings []reading, further int) int {
	keys := map[string]bool{}
	for _, r := range readings {
		key := []string{r.row}
		for i, part := range p {
			if i == further || strings.HasPrefix(part, "{") {
				key = append(key, r.texts[i])
			}
		}
		keys[strings.Join(key, "/")] = true
	}
	return len(keys)
}

func (p pattern) tellsApart(readings []reading) bool {
	return p.distinct(readings, -1) == len(readings)
}

// mostTelling is the * that tells the most readings apart, by the shortest text, or −1 if none does.
func (p pattern) mostTelling(readings []reading) int {
	best, merit := -1, []int{p.distinct(readings, -1), 1}
	for i, part := range p[:len(p)-1] { // A last * is for .gz.
		if own := []int{p.distinct(readings, i), -len(readings[0].texts[i])}; part == "*" && slices.Compare(own, merit) > 0 {
			best, merit = i, own
		}
	}
	return best
}

// capture is the field to put in the place of a *.
func (p pattern) capture(i int, name string, readings []reading) string {
	if slices.ContainsFunc(readings, func(r reading) bool { return r.texts[i] == "" || r.texts[i] != trimmed(r.texts[i]) }) {
		name += "?"
	}
	return field(name)
}

func trimmed(text string) string { return strings.Trim(text, "_-.") }

// separating finds a * whose few texts in the other files are in none of the scans, and gives those in quotes.
func (p pattern) separating(own, others []reading) (int, []string) {
	const few = 20
	for i, part := range p[:len(p)-1] {
		texts := map[string]bool{}
		for _, r := range others {
			texts[cmp.Or(trimmed(r.texts[i]), "-")] = true
		}
		if part != "*" || len(texts) > few || slices.ContainsFunc(own, func(r reading) bool { return texts[cmp.Or(trimmed(r.texts[i]), "-")] }) {
			continue
		}
		var quoted []string
		for _, text := range slices.Sorted(maps.Keys(texts)) {
			quoted = append(quoted, strconv.Quote(text))
		}
		return i, quoted
	}
	return 0, nil
}
