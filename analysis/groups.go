package analysis

import (
	"slices"

	"github.com/dcid/dcid/internal/seq"
)

// numberGroups renumbers the groups of n rows from 0, in order of appearance,
// and counts them. With nil groups each row is its own.
func numberGroups(groups []int, n int) (numbers []int, count int) {
	if groups == nil {
		return seq.UpTo(n), n
	}
	for _, group := range groups {
		if group < 0 || group > count {
			return Number(groups)
		}
		count = max(count, group+1)
	}
	return slices.Clone(groups), count // They were numbered so already.
}

// Number gives equal labels equal numbers, from 0 in order of appearance, and
// counts them. It turns the names of groups into [Sample.Groups].
func Number[T comparable](labels []T) (numbers []int, count int) {
	numbers = make([]int, len(labels))
	seen := make(map[T]int, len(labels))
	for i, label := range labels {
		number, ok := seen[label]
		if !ok {
			number = len(seen)
			seen[label] = number
		}
		numbers[i] = number
	}
	return numbers, len(seen)
}
