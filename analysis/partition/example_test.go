package partition_test

import (
	"fmt"

	"github.com/dcid/dcid/analysis/partition"
)

// Subject a has two scans, and b is of the same family, so the first three rows go into one part.
func Example() {
	scans := []string{"s1", "s2", "s3", "s4", "s5", "s6"}
	families := []string{"", "f1", "f1", "f2", "f2", "f2"}
	subjects := []string{"a", "a", "b", "c", "d", "d"}
	groups := partition.Link(scans, families, subjects)
	fmt.Println(groups, partition.Positions(groups, nil, 1))
	// Output: [f1 f1 f1 f2 f2 f2] [0.25 0.25 0.25 0.75 0.75 0.75]
}
