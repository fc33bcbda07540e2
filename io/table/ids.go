package table

import (
	"fmt"
	"slices"
	"strconv"
)

// RowNumbers is the ids of n rows that have none of their own: "0", "1", ….
func RowNumbers(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return ids
}

// IDs is the column [ID], or the row numbers if the table lacks it.
func (t *Table) IDs() []string {
	if i, ok := t.index[ID]; ok {
		return t.columns[i].Strings()
	}
	return RowNumbers(t.Len())
}

// ByID is the rows with the given ids, in that order. An absent id is an error.
func (t *Table) ByID(ids []string) (*Table, error) {
	have := t.IDs()
	if slices.Equal(ids, have) {
		return t, nil
	}
	rows := Lookup(ids, have)
	if i := slices.Index(rows, -1); i >= 0 {
		return nil, fmt.Errorf("no row has the id %q", ids[i])
	}
	return t.Take(rows), nil
}

// Lookup is the position in have of each id in want, or −1 where it is absent.
func Lookup(want, have []string) []int {
	rows := make([]int, len(want))
	if lookupInOrder(rows, want, have) {
		return rows
	}
	position := make(map[string]int, len(have))
	for i, id := range have {
		position[id] = i + 1
	}
	for i, id := range want {
		rows[i] = position[id] - 1
	}
	return rows
}

// lookupInOrder serves the usual case, where want is have less some rows,
// without building a map.
func lookupInOrder(rows []int, want, have []string) bool {
	found := 0
	for row, id := range have {
		if found < len(want) && want[found] == id {
			rows[found] = row
			found++
		}
	}
	return found == len(want)
}

// Common is the ids that are in every list, in the order of the first. No
// overlap at all is an error that shows an id from each side. So is counting
// the same rows from 0 on one side and from 1 on the other, and so are ids that
// need [Respell].
func Common(first []string, others ...[]string) ([]string, error) {
	for _, other := range others {
		var kept []string
		for i, row := range Lookup(first, other) {
			if row >= 0 {
				kept = append(kept, first[i])
			}
		}
		if len(kept) < min(len(first), len(other)) {
			if err := checkSpelling(first, other); err != nil {
				return nil, err
			}
		}
		if len(kept) == 0 {
			return nil, fmt.Errorf("no id is on both sides: one has %s, the other %s; check the `id` settings, and give an array its ids through `ids`",
				sampleID(first), sampleID(other))
		}
		if meetByChance(first, other, kept) || meetByChance(other, first, kept) {
			return nil, fmt.Errorf("one side has row numbers from 0 and the other as many ids, such as 1 to %d, so rows would meet others by chance; give both the same ids, an array through `ids`", len(first))
		}
		first = kept
	}
	return first, nil
}

// meetByChance reports whether numbers are 0 to n−1 in order, and ids are n others that are numbers too, and start later.
func meetByChance(numbers, ids, common []string) bool {
	n := len(numbers)
	return len(ids) == n && !slices.Contains(common, "0") && slices.Equal(numbers, RowNumbers(n))
}

func sampleID(ids []string) string {
	if len(ids) == 0 {
		return "no rows"
	}
	return fmt.Sprintf("ids such as %q", ids[0])
}
