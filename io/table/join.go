package table

import (
	"cmp"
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

// JoinOptions says how to join two tables.
type JoinOptions struct {
	// On names the columns that rows are matched on, which both tables must have.
	// They take left's spelling (see [Respell]).
	On []string
	// RightKeepsNames settles which of two other columns of one name becomes name_2: by default, right's.
	RightKeepsNames bool
}

// Join puts two tables side by side. A row that has no match is kept, with missing
// values; no match at all is an error. It uses both up, as [Table.Keep] does.
func Join(left, right *Table, options JoinOptions) (*Table, error) {
	on := options.On
	if err := right.respell(left, on); err != nil {
		return nil, err
	}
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
	leftRows, rightRows, err := pairRows(leftKeys, rightKeys)
	if err != nil {
		return nil, err
	}
	left.Keep(leftRows)
	right.Keep(rightRows)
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
			if options.RightKeepsNames {
				columns[i].name, c.name = c.name, columns[i].name
			}
		}
		columns = append(columns, c)
	}
	return New(columns...), nil
}

// respell gives the named columns the spelling that they have in another table.
func (t *Table) respell(other *Table, names []string) error {
	for _, name := range names {
		own, errOwn := t.Strings(name)
		theirs, errTheirs := other.Strings(name)
		respelt, err := Respell(own, theirs)
		if err := cmp.Or(errOwn, errTheirs, err); err != nil {
			return err
		}
		t.columns[t.index[name]] = Text(name, respelt)
	}
	return nil
}

// pairRows lists the pairs of rows with equal keys in left's order, then right's
// other rows. The partner of a row that has none is −1.
func pairRows(left, right []string) (leftRows, rightRows []int, err error) {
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
			if matched[r] && len(partners) > 1 {
				return nil, nil, fmt.Errorf("both have several rows of %q; list the column that tells them apart in `id` too", strings.ReplaceAll(key, "\x00", " "))
			}
			add(l, r)
			matched[r] = true
		}
	}
	for r := range right {
		if !matched[r] {
			add(-1, r)
		}
	}
	return leftRows, rightRows, nil
}

func coalesce(first, second Column) Column {
	return Text(first.name, collect(first.Len(), func(row int) string {
		if first.IsNull(row) {
			return second.String(row)
		}
		return first.String(row)
	}))
}
