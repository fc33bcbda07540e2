package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/internal/seq"
)

// TrimPointZero removes the .0 that a whole number gets in a column of floats.
func TrimPointZero(id string) string {
	whole, fraction, found := strings.Cut(id, ".")
	if found && fraction == "0" && whole != "" && countDigits(whole) == len(whole) {
		return whole
	}
	return id
}

// PlainID is an id without what spreadsheets and data frames add or drop: the
// leading zeros of its numbers, and a final .0. Zeros after a point stay.
func PlainID(id string) string {
	id = TrimPointZero(id)
	if !strings.Contains(id, "0") {
		return id
	}
	plain, leading := make([]byte, 0, len(id)), true
	for i := range len(id) {
		if leading && id[i] == '0' && countDigits(id[i+1:]) > 0 {
			continue
		}
		plain, leading = append(plain, id[i]), id[i]-'0' >= 10 && id[i] != '.'
	}
	return string(plain)
}

// Respell gives each id the spelling that it has among the others, where the two
// have the same [PlainID]. A side that has both 007 and 7 keeps them apart, and
// it is an error if a third spelling could then be either.
func Respell(ids, others []string) ([]string, error) {
	rows := Lookup(ids, others)
	if !slices.Contains(rows, -1) {
		return ids, nil
	}
	own, theirs := spellings(ids), spellings(others)
	out := slices.Clone(ids)
	for i, id := range ids {
		if rows[i] >= 0 {
			continue
		}
		a, b := own[PlainID(id)], theirs[PlainID(id)]
		switch free := slices.IndexFunc(b, func(other string) bool { return !slices.Contains(a, other) }); {
		case free < 0:
		case len(a) == 1 && len(b) == 1:
			out[i] = b[0]
		default:
			return nil, fmt.Errorf("the ids %q on one side and %q on the other differ only by leading zeros or .0, and could be matched in several ways; spell them alike", a, b)
		}
	}
	return out, nil
}

// spellings lists the distinct ids by their plain form.
func spellings(ids []string) map[string][]string {
	const enough = 8 // to see that they are ambiguous
	byPlain := make(map[string][]string, len(ids))
	for _, id := range ids {
		if plain := PlainID(id); len(byPlain[plain]) < enough && !slices.Contains(byPlain[plain], id) {
			byPlain[plain] = append(byPlain[plain], id)
		}
	}
	return byPlain
}

// checkSpelling refuses two lists of ids that would have more in common if they were spelt alike.
func checkSpelling(ids, others []string) error {
	respelt, err := Respell(ids, others)
	for i := range respelt {
		if respelt[i] != ids[i] {
			return fmt.Errorf("one side has the id %q and the other %q, which differ only by leading zeros or .0; spell them alike in the files", ids[i], respelt[i])
		}
	}
	return err
}

// CompareIDs orders ids as text, but the numbers in them by value: s2 comes before s10.
func CompareIDs(a, b string) int {
	for x, y := a, b; x != "" || y != ""; {
		n, m := countDigits(x), countDigits(y)
		var order int
		switch {
		case x == "" || y == "":
			order = cmp.Compare(len(x), len(y))
		case n > 0 && m > 0:
			p, q := strings.TrimLeft(x[:n], "0"), strings.TrimLeft(y[:m], "0")
			order = cmp.Or(cmp.Compare(len(p), len(q)), strings.Compare(p, q))
		default:
			order, n, m = cmp.Compare(x[0], y[0]), 1, 1
		}
		if order != 0 {
			return order
		}
		x, y = x[n:], y[m:]
	}
	return strings.Compare(a, b)
}

// OrderOf is the positions of the ids in the order of [CompareIDs].
func OrderOf(ids []string) []int {
	order := seq.UpTo(len(ids))
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(CompareIDs(ids[a], ids[b]), a-b) })
	return order
}

// SortIDs is the ids in the order of [CompareIDs].
func SortIDs(ids []string) []string { return slices.SortedFunc(slices.Values(ids), CompareIDs) }
