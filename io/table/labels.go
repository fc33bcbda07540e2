package table

import (
	"math"
	"regexp"
	"slices"
)

// labelled matches the things that ids are given to.
const labelled = `(subject|subj|sub|participant|patient|scan|image|family|record|row|case)`

var (
	// indexName is what pandas, R or dcid calls an old index or id once it has read it as a column.
	indexName = regexp.MustCompile(`^(Unnamed: 0(\.\d+)*|index|level_0|\.\.\.1|X(\.\d+)?|__index_level_\d+__|id_2)$`)
	// idName does not take the "id" that ends a word such as lipid.
	idName = regexp.MustCompile(`(?i)(^|[^a-z])(ids?|uid|guid|idx|[efirs]id|mrid|ptid|mrn|patno|` +
		labelled + `[ _.]?(id|uid|no|nr|num|number|key|code))$|^` + labelled + `$|(?-i:[a-z](ID|Id|UID)$)`)
)

// NamedAsIndex reports whether a column's name is one that an old index gets when it is read as a column.
func NamedAsIndex(name string) bool { return indexName.MatchString(name) }

// NamedAsLabel reports whether a column's name is one that ids or row numbers usually have.
func NamedAsLabel(name string) bool { return indexName.MatchString(name) || idName.MatchString(name) }

// fewestLabels is the number of rows below which measurements often look like labels.
const fewestLabels = 10

// IsWhole reports whether every value that the column has is a whole number.
func (c Column) IsWhole() bool {
	for row := range c.Len() {
		if v, ok := c.Float(row); !ok || v != math.Trunc(v) && !math.IsNaN(v) {
			return false
		}
	}
	return c.kind != KindBool
}

// IsDistinct reports whether every row has a value, and no two have the same.
func (c Column) IsDistinct() bool {
	seen := map[string]bool{"": true}
	for row := range c.Len() {
		text := c.String(row)
		if seen[text] {
			return false
		}
		seen[text] = true
	}
	return true
}

// MayBeSerial reports whether the column is distinct whole numbers, in enough rows for that to be notable.
func (c Column) MayBeSerial() bool { return c.Len() >= fewestLabels && c.IsWhole() && c.IsDistinct() }

// isDense reports whether the column is distinct whole numbers, so close that measurements would have had ties.
func (c Column) isDense() bool {
	if !c.MayBeSerial() {
		return false
	}
	const manyTies = 12 // Without them a measurement has the chance exp(−12).
	values, n := c.Numbers(), float64(c.Len())
	span := slices.Max(values) - slices.Min(values) + 1
	return span == n || n*(n-1)/2/span > manyTies
}

// LabelsRows reports whether a column of numbers labels rows or subjects, by its
// name or by its values, and so is no measurement.
func (c Column) LabelsRows() bool {
	if !c.IsWhole() {
		return false
	}
	if NamedAsLabel(c.name) {
		return c.IsDistinct() || !c.fewerThanThree()
	}
	if !slices.IsSorted(c.Numbers()) {
		return c.isDense()
	}
	const mostVisits = 10
	classes := len(c.Classes(nil))
	return classes >= fewestLabels && mostVisits*classes >= c.Len()
}

// Counts reports whether the column is 0, 1, 2, … or 1, 2, 3, ….
func (c Column) Counts() bool {
	numbers := RowNumbers(c.Len() + 1)
	return slices.Equal(c.Strings(), numbers[1:]) || slices.Equal(c.Strings(), numbers[:c.Len()])
}
