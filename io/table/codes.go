package table

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
)

var (
	// biobankField is a column of UK Biobank, as its CSV, R, Stata and cloud exports name it.
	biobankField = regexp.MustCompile(`^(\d+-\d+\.\d+|f\.\d+\.\d+\.\d+|n_\d+_\d+_\d+|(participant\.)?p\d+(_i\d+)?(_a\d+)?|\w+_f\d+_\d+_\d+)$`)
	// biobankCodes stand for "do not know" and "prefer not to answer".
	biobankCodes = []float64{-1, -3, -121, -818}

	certainCode = regexp.MustCompile(`^-999+$`)
	usualCode   = regexp.MustCompile(`^-?(77+|88+|9+[789])$`)
)

// MissingCodes lists the values that can only stand for a missing one: those of
// [Column.SuspectedCodes] that are −999, −9999 and so on, and UK Biobank's codes
// in a column that has its name.
func (c Column) MissingCodes() []float64 {
	if !c.hasNegative() {
		return nil
	}
	if biobankField.MatchString(c.name) {
		if negatives := c.fewNegatives(); len(negatives) > 0 {
			return slices.DeleteFunc(slices.Sorted(maps.Keys(negatives)), func(v float64) bool {
				return !slices.Contains(biobankCodes, v) && !isCode(certainCode, v)
			})
		}
	}
	if !c.has(func(v float64) bool { return v <= -999 }) {
		return nil
	}
	return slices.DeleteFunc(c.SuspectedCodes(), func(v float64) bool { return !isCode(certainCode, v) })
}

// SuspectedCodes lists the values that look like codes for a missing one: 99, −888
// and the like far from all other values, and a few negative whole numbers that
// stand apart below values that are never negative.
func (c Column) SuspectedCodes() []float64 {
	codes := c.farCodes()
	if negatives := c.fewNegatives(); c.standApart(negatives) {
		codes = slices.AppendSeq(codes, maps.Keys(negatives))
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

func isCode(pattern *regexp.Regexp, v float64) bool {
	last := math.Abs(v - 10*math.Trunc(v/10))
	return v == math.Trunc(v) && last >= 7 && pattern.MatchString(strconv.FormatFloat(v, 'f', -1, 64))
}

// numbers yields the values that are numbers.
func (c Column) numbers(yield func(float64) bool) {
	c.has(func(v float64) bool { return !yield(v) })
}

// has reports whether any value that is a number passes a test.
func (c Column) has(test func(float64) bool) bool {
	switch c.kind {
	case KindFloat64:
		return slices.ContainsFunc(c.float64s, func(v float64) bool { return !math.IsNaN(v) && test(v) })
	case KindFloat32:
		return slices.ContainsFunc(c.float32s, func(v float32) bool { return !math.IsNaN(float64(v)) && test(float64(v)) })
	}
	for row := range c.Len() {
		if v, _ := c.Float(row); !math.IsNaN(v) && test(v) {
			return true
		}
	}
	return false
}

// hasNegative is false for text, and quick for floats, which are most of a large table.
func (c Column) hasNegative() bool {
	isNegative := func(v float64) bool { return v < 0 }
	if c.kind == KindInt {
		return c.has(isNegative)
	}
	return slices.ContainsFunc(c.float64s, isNegative) || slices.ContainsFunc(c.float32s, func(v float32) bool { return v < 0 })
}

// farCodes lists the usual codes that are further from the other values than those are from each other.
func (c Column) farCodes() []float64 {
	found, others := map[float64]bool{}, 0
	low, high := math.Inf(1), math.Inf(-1)
	for v := range c.numbers {
		if found[v] || isCode(usualCode, v) {
			found[v] = true
		} else {
			low, high, others = min(low, v), max(high, v), others+1
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(found)), func(v float64) bool {
		if isCode(certainCode, v) && low >= 0 {
			return false
		}
		return others < fewestLabels || low == high || max(low-v, v-high) <= high-low
	})
}

// fewNegatives counts each negative value, if they are a few whole numbers.
func (c Column) fewNegatives() map[float64]int {
	const few = 5
	counts := map[float64]int{}
	for v := range c.numbers {
		if v >= 0 {
			continue
		}
		if counts[v]++; v != math.Trunc(v) || len(counts) > few {
			return nil
		}
	}
	return counts
}

// standApart reports whether negative values are no part of the column's scale,
// as those of a rating from −3 to 3, or the tail of a difference, are.
func (c Column) standApart(negatives map[float64]int) bool {
	if len(negatives) == 0 {
		return false
	}
	lowest := slices.Min(slices.Collect(maps.Keys(negatives)))
	if c.has(func(v float64) bool { return v == -lowest }) && !c.has(func(v float64) bool { return v > -lowest }) || c.fewerThanThree() {
		return false
	}
	for code, count := range negatives {
		reach := code + 1 // A code that stands once needs a wider gap above it.
		if count == 1 {
			reach = 0
		}
		if count > 1 && !c.IsWhole() || c.Len() >= fewestLabels && !c.has(func(v float64) bool { return v > code && v <= reach }) {
			return true
		}
	}
	return false
}

// fewerThanThree reports whether the column has at most two values, which any coding serves.
func (c Column) fewerThanThree() bool {
	seen := map[float64]bool{}
	return !c.has(func(v float64) bool {
		seen[v] = true
		return len(seen) > 2
	})
}

// WithoutCodes is the column with the cells that hold one of the codes missing.
// A code that is a number matches any spelling of it.
func (c Column) WithoutCodes(codes []string) Column {
	var numbers []float64
	for _, code := range codes {
		if v, ok := parseNumber(plainNumber(code, false)); ok {
			numbers = append(numbers, v)
			if c.Kind() == KindFloat32 {
				numbers = append(numbers, float64(float32(v)))
			}
		}
	}
	if c.kind == KindBool || c.kind != KindText && !c.has(func(v float64) bool { return slices.Contains(numbers, v) }) {
		return c
	}
	return c.WithNulls(collect(c.Len(), func(row int) bool {
		v, _ := c.Float(row)
		return slices.Contains(numbers, v) || c.kind == KindText && slices.Contains(codes, c.texts[row])
	}))
}
