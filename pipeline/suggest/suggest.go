// Package suggest answers a mistyped name with the nearest valid one.
package suggest

import (
	"fmt"
	"slices"
	"strings"
)

// maxListed is how many valid names an error lists.
const maxListed = 40

// Unknown is the error for a name that is not among the known ones. It offers
// the nearest, or lists them when none is near.
func Unknown(noun, name string, known []string) error {
	if names := strings.Split(name, ","); len(names) > 1 && slices.Contains(known, names[0]) {
		return fmt.Errorf("no %s %q; write a list as [%s]", noun, name, name)
	}
	if near, ok := Nearest(name, known); ok {
		return fmt.Errorf("no %s %q; did you mean %q?", noun, name, near)
	}
	if len(known) == 0 {
		return fmt.Errorf("no %s %q; there are none", noun, name)
	}
	list := strings.Join(known[:min(len(known), maxListed)], ", ")
	if len(known) > maxListed {
		list += fmt.Sprintf(" and %d more", len(known)-maxListed)
	}
	return fmt.Errorf("no %s %q; choose from %s", noun, name, list)
}

// Nearest finds the known name that the fewest edits turn name into, ignoring
// case, if they touch no more than about a third of it.
func Nearest(name string, known []string) (string, bool) {
	typed := []rune(strings.ToLower(name))
	best, fewest := "", len(typed)/3+2
	for _, candidate := range known {
		valid := []rune(strings.ToLower(candidate))
		if max(len(valid)-len(typed), len(typed)-len(valid)) >= fewest {
			continue
		}
		if n := edits(typed, valid); n < fewest && n < max(len(typed), len(valid)) {
			best, fewest = candidate, n
		}
	}
	return best, best != ""
}

// edits counts insertions, deletions, substitutions and swaps of neighbours
// (the optimal string alignment distance).
func edits(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, last, row = last, row, older
		row[0] = i + 1
		for j := range b {
			substitute := last[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
