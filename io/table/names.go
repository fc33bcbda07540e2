package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// FindName finds a name among a file's: the exact one, or else the only one
// that differs from it in letter case alone.
func FindName(names []string, name string) (string, bool) {
	found, count := "", 0
	for _, candidate := range names {
		if candidate == name {
			return name, true
		}
		if strings.EqualFold(candidate, name) {
			found, count = candidate, count+1
		}
	}
	return found, count == 1
}

// Select lists the names that a pattern stands for: the one that [FindName]
// finds, or else those that fit it with any text in the place of each *.
func Select(names []string, pattern string) []string {
	if found, ok := FindName(names, pattern); ok {
		return []string{found}
	}
	if !strings.Contains(pattern, "*") {
		return nil
	}
	fits := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")), `\*`, ".*") + "$")
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !fits.MatchString(name) })
}

// columnNames gives every column of a file a name of its own. One that has none
// is column1, column2, … by its position. Columns that share a name all lose
// it, so that none is taken for the other: Age becomes Age_1 and Age_2.
func columnNames(header []string) []string {
	names := collect(len(header), func(i int) string { return strings.Clone(strings.Join(strings.Fields(header[i]), " ")) })
	counts, copies := map[string]int{}, map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	taken := func(name string) bool { return counts[name] > 0 }
	for i, name := range names {
		switch {
		case name == "":
			names[i] = fmt.Sprint("column", i+1)
			if taken(names[i]) {
				names[i] = numbered(names[i], 2, taken)
			}
		case counts[name] > 1:
			copies[name]++
			names[i] = numbered(name, copies[name], taken)
		default:
			continue
		}
		counts[names[i]]++
	}
	return names
}

// numbered is the first of name_n, name_n+1, … that is free.
func numbered(name string, n int, taken func(string) bool) string {
	for ; ; n++ {
		if candidate := fmt.Sprint(name, "_", n); !taken(candidate) {
			return candidate
		}
	}
}

// Prepend is the table with c as its first column. A column that had that name
// is kept as name_2.
func (t *Table) Prepend(c Column) *Table {
	columns := slices.Clone(t.columns)
	if i, ok := t.index[c.name]; ok {
		columns[i].name = numbered(c.name, 2, t.Has)
	}
	return New(slices.Insert(columns, 0, c)...)
}
