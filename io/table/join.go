package table

import (
	"fmt"
	"slices"
	"strings"
)

// keys is each row's values in the named columns, as one text.
func (t *Table) keys(names []string) ([]string, error) {
	keys, err := t.Strings(names[0])
	if err != nil || len(names) == 1 {
		return keys, err
	}
	rest, err := t.keys(names[1:])
	if err != nil {
		return nil, err
	}
	return collect(len(keys), func(row int) string { return keys[row] + "\x00" + rest[row] }), nil
}

// CheckUnique makes sure that the named columns are filled in, and tell all rows apart.
func (t *Table) CheckUnique(names ...string) error {
	keys, err := t.keys(names)
	if err != nil {
		return err
	}
	for _, name := range names {
		values, _ := t.Strings(name)
		if row := slices.Index(values, ""); row >= 0 {
			return fmt.Errorf("row %d has no %s; fill it in or remove the row", row+1, name)
		}
	}
	first := make(map[string]int, len(keys))
	for row, key := range keys {
		if earlier, ok := first[key]; ok {
			return fmt.Errorf("rows %d and %d have the same %s, %q; keep one of them, or give each its own",
				earlier+1, row+1, strings.Join(names, " and "), strings.ReplaceAll(key, "\x00", " "))
		}
		first[key] = row
	}
	return nil
}

// Join puts two tables side by side, matching rows on the named columns, which
// both must have. A row that has no match is kept, with missing values; no match
// at all is an error. A column of right whose name is taken becomes name_2.
func Join(left, right *Table, on ...string) (*Table, error) {
	leftKeys, err := left.keys(on)
	if err != nil {
		return nil, err
	}
	rightKeys, err := right.keys(on)
	if err != nil {
		return nil, err
	}
	if left.Len()+right.Len() > 0 {
		if _, err := Common(leftKeys, rightKeys); err != nil {
			return nil, err
		}
	}
	leftRows, rightRows := pairRows(leftKeys, rightKeys)
	left, right = left.Take(leftRows), right.Take(rightRows)
	columns := slices.Clone(left.columns)
	renamed := map[string]bool{}
	for _, c := range right.columns {
		switch i, taken := left.index[c.name]; {
		case slices.Contains(on, c.name):
			columns[i] = coalesce(columns[i], c)
			continue
		case taken:
			c.name = numbered(c.name, 2, func(name string) bool { return left.Has(name) || right.Has(name) || renamed[name] })
			renamed[c.name] = true
		}
		columns = append(columns, c)
	}
	return New(columns...), nil
}

// pairRows lists the pairs of rows with equal keys in left's order, then right's
// other rows. The partner of a row that has none is −1.
func pairRows(left, right []string) (leftRows, rightRows []int) {
	byKey := make(map[string][]int, len(right))
	for row, key := range right {
		byKey[key] = append(byKey[key], row)
	}
	matched := make([]bool, len(right))
	add := func(l, r int) { leftRows, rightRows = append(leftRows, l), append(rightRows, r) }
	for l, key := range left {
		partners := byKey[key]
		if len(partners) == 0 {
			add(l, -1)
		}
		for _, r := range partners {
			add(l, r)
			matched[r] = true
		}
	}
	for r := range right {
		if !matched[r] {
			add(-1, r)
		}
	}
	return leftRows, rightRows
}

func coalesce(first, second Column) Column {
	return Text(first.name, collect(first.Len(), func(row int) string {
		if first.IsNull(row) {
			return second.String(row)
		}
		return first.String(row)
	}))
}
