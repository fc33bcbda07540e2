package partition

import (
	"slices"

	"github.com/dcid/dcid/internal/seq"
)

// Link names each row's group. Rows that share a label in any of the columns are
// in one group, and so are rows linked through others; an empty label links
// nothing. A group takes the least of its labels in the first column that gives
// it any, or else its row's id.
func Link(ids []string, columns ...[]string) []string {
	if !slices.ContainsFunc(columns, func(labels []string) bool { return !slices.Equal(labels, ids) }) {
		return ids
	}
	sets := NewSets(len(ids))
	for _, labels := range columns {
		first := map[string]int{}
		for row, label := range labels {
			if other, ok := first[label]; ok {
				sets.Unite(row, other)
			} else if label != "" {
				first[label] = row
			}
		}
	}
	names, taken := make([]string, len(ids)), map[string]bool{}
	for _, labels := range append(slices.Clip(columns), ids) {
		nameGroups(names, taken, sets, labels)
	}
	groups := make([]string, len(ids))
	for row := range groups {
		groups[row] = names[sets.Find(row)]
	}
	return groups
}

// nameGroups names the groups that have no name yet. A name that an earlier
// column gave to another group gets a prime: family 5 is not subject 5.
func nameGroups(names []string, taken map[string]bool, sets Sets, labels []string) {
	least := make([]string, len(names))
	for row, label := range labels {
		if root := sets.Find(row); names[root] == "" && label != "" && (least[root] == "" || label < least[root]) {
			least[root] = label
		}
	}
	for root, name := range least {
		if name == "" {
			continue
		}
		for taken[name] {
			name += "′"
		}
		names[root], taken[name] = name, true
	}
}

// Sets is a disjoint-set forest: each row's parent.
type Sets []int

// NewSets puts each of n rows in a set of its own.
func NewSets(n int) Sets { return seq.UpTo(n) }

// Find is the row that stands for a row's set.
func (s Sets) Find(i int) int {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// Unite merges the sets of two rows.
func (s Sets) Unite(a, b int) { s[s.Find(a)] = s.Find(b) }
