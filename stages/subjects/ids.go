package subjects

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
)

var (
	bidsSubject = regexp.MustCompile(`(?:^|[_/])(sub-[[:alnum:]]+)(?:[_/.]|$)`)
	// visit matches the start of the part of an id that names a visit, a scan or a date.
	visit = regexp.MustCompile(`(?i)^(?:(?:ses|sess|session|run|echo|visit|v|mri?|scan|rescan|t|tp|time|wave|w|m|month|y|year|d|day|fu|i|rep)[-_]?\d+` +
		`|bl|sc|base|baseline|followup|pre|post|test|retest|rescan|repeat|(?:19|20)\d\d-?[01]\d-?[0-3]\d)(?:$|[^[:alnum:]])`)
	// session matches the words that mean a visit whatever their number.
	session = regexp.MustCompile(`(?i)^(?:ses|session|run|echo|visit)[-_]?\d`)
)

// fewVisits is the mean number of rows up to which a reused ending, such as _1 and _2, is taken for a visit.
const fewVisits = 6

// InIDs gives the labellings by subject that the table's ids hold: BIDS's
// sub-01_anything, or a stem that several ids share, as in OAS1_0061_MR2 or V1_P007.
func InIDs(t *table.Table) (labels [][]string) {
	ids := t.IDs()
	if named := bidsSubjects(ids); named != nil {
		labels = append(labels, named)
	}
	breaks, most := make([][]int, len(ids)), 0
	for row, id := range ids {
		breaks[row] = breaksIn(id)
		most = max(most, len(breaks[row]))
	}
	const mostBreaks = 8
	evidence := sync.OnceValue(func() [][]float64 { return measurements(t) })
	for k := range min(most, mostBreaks) {
		heads, tails := make([]string, len(ids)), make([]string, len(ids))
		for row, id := range ids {
			if heads[row] = id; k < len(breaks[row]) {
				heads[row], tails[row] = id[:breaks[row][k]], strings.TrimLeft(id[breaks[row][k]:], separators)
			}
		}
		if areSubjects(heads, tails, true, evidence) {
			return append(labels, heads)
		}
		if areSubjects(tails, heads, false, evidence) {
			return append(labels, tails)
		}
	}
	return labels
}

// bidsSubjects is nil unless an id has more than its subject.
func bidsSubjects(ids []string) []string {
	subjects, more := make([]string, len(ids)), false
	for row, id := range ids {
		if !strings.Contains(id, "sub-") { // much quicker than the pattern
			continue
		}
		if match := bidsSubject.FindStringSubmatch(id); match != nil {
			subjects[row], more = match[1], more || match[1] != id
		}
	}
	if !more {
		return nil
	}
	return subjects
}

const separators = "_-./: "

// breaksIn lists where an id's parts end: at a separator, or at a letter after a digit.
func breaksIn(id string) (breaks []int) {
	for i := 1; i < len(id); i++ {
		afterDigit := unicode.IsDigit(rune(id[i-1])) && unicode.IsLetter(rune(id[i]))
		if afterDigit || strings.IndexByte(separators, id[i]) >= 0 && strings.IndexByte(separators, id[i-1]) < 0 {
			breaks = append(breaks, i)
		}
	}
	return breaks
}

// areSubjects reports whether the stems of ids name subjects, given the rest of each id.
// Where a site comes first, the rest is a subject's number: no word for a visit, and hardly reused.
func areSubjects(stems, rests []string, stemFirst bool, evidence func() [][]float64) bool {
	g := groupingOf(stems)
	if g.groups == g.rows || g.groups < 2 {
		return false
	}
	if !g.smallGroups(maxVisits) {
		return stemFirst && mostMatch(session, rests)
	}
	reused := stemFirst && g.smallGroups(fewVisits) && 2*groupingOf(rests).groups <= g.groups
	return mostMatch(visit, rests) || !mostMatch(place, stems) && (reused || agreeWithin(stems, evidence(), 1))
}

// mostMatch goes by a sample of the texts that are not empty.
func mostMatch(pattern *regexp.Regexp, texts []string) bool {
	const sampled = 200
	texts = seq.Thin(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), sampled)
	others := slices.DeleteFunc(slices.Clone(texts), pattern.MatchString)
	return 2*len(others) < len(texts)
}
