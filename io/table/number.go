package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A cellType is a set of things that a cell, or any cell of a column, is.
type cellType uint16

const (
	cellMissing     cellType = 1 << iota // empty, NA, n/a
	cellPlaceholder                      // missing among numbers, but a label among words: "-", "None"
	cellText
	cellBool
	cellCode        // digits that a number would not keep: 007, or twenty of them
	cellInt         // 12
	cellFloat       // the same under both decimal marks: 1e3, 1 234
	cellPoint       // needs a decimal point: 1.5, 1,234.5
	cellComma       // needs a decimal comma: 1,5, 1.234,5
	cellEitherPoint // 1.234
	cellEitherComma // 1,234
	cellLong        // beside any of those: more letters than a compacted column has digits

	cellNumber = cellInt | cellFloat | cellPoint | cellComma | cellEitherPoint | cellEitherComma
)

var cellWords = map[string]cellType{
	"na": cellMissing, "n/a": cellMissing, "#n/a": cellMissing, "<na>": cellMissing, "n.a.": cellMissing,
	"nan": cellMissing, "null": cellMissing, "#null!": cellMissing, `\n`: cellMissing,
	"none": cellPlaceholder, "-": cellPlaceholder, "--": cellPlaceholder, "–": cellPlaceholder,
	"—": cellPlaceholder, ".": cellPlaceholder, "?": cellPlaceholder,
	"true": cellBool, "false": cellBool,
	"inf": cellFloat, "+inf": cellFloat, "-inf": cellFloat,
}

const (
	longestWord = 6
	mostDigits  = 18 // all fit in an int64
)

var (
	pointNumber = numberPattern(`\.`, `,`)
	commaNumber = numberPattern(`,`, `\.`)

	pointToPlain = plainReplacer(",", "")
	commaToPlain = plainReplacer(".", "", ",", ".")
)

// numberPattern matches a number with the given decimal and grouping marks.
// Spaces and apostrophes group digits under any decimal mark.
func numberPattern(decimal, group string) *regexp.Regexp {
	whole := `\d+|[1-9]\d{0,2}(?:[` + group + ` '’\x{a0}\x{202f}]\d{3})+`
	return regexp.MustCompile(`^[-+−]?(?:(?:` + whole + `)(?:` + decimal + `\d*)?|` + decimal + `\d+)(?:[eE][-+]?\d+)?$`)
}

func plainReplacer(marks ...string) *strings.Replacer {
	return strings.NewReplacer(append(marks, " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "", "−", "-")...)
}

// classify tells what a cell could be.
func classify(cell string) cellType {
	if cell == "" {
		return cellMissing
	}
	if t, ok := classifyPlain(cell); ok {
		return t
	}
	if len(cell) <= longestWord {
		var lower [longestWord]byte
		for i := range len(cell) {
			if lower[i] = cell[i]; cell[i]-'A' < 26 {
				lower[i] += 'a' - 'A'
			}
		}
		if t, ok := cellWords[string(lower[:len(cell)])]; ok {
			return t
		}
	}
	if dash := strings.LastIndexByte(cell, '-'); cell[0]|0x20-'a' < 26 || dash > 0 && cell[dash-1]|0x20 != 'e' {
		return cellText // words and dates, without the cost of the patterns
	}
	switch point, comma := pointNumber.MatchString(cell), commaNumber.MatchString(cell); {
	case point && comma:
		return cellFloat
	case point:
		return cellPoint
	case comma:
		return cellComma
	default:
		return cellText
	}
}

// classifyPlain serves nearly all numbers: digits with at most one mark among
// them, and perhaps an exponent.
func classifyPlain(cell string) (cellType, bool) {
	if cell[0] == '-' || cell[0] == '+' {
		cell = cell[1:]
	}
	whole := countDigits(cell)
	switch {
	case whole == 0:
		return 0, false
	case whole < len(cell):
		return classifyFraction(cell, whole)
	case whole > mostDigits || (whole > 1 && cell[0] == '0'):
		return cellCode, true
	default:
		return cellInt, true
	}
}

func classifyFraction(cell string, whole int) (cellType, bool) {
	sure, either := cellPoint, cellEitherPoint
	if cell[whole] == ',' {
		sure, either = cellComma, cellEitherComma
	} else if cell[whole] != '.' {
		return 0, false
	}
	fraction := countDigits(cell[whole+1:])
	rest := cell[whole+1+fraction:]
	if rest == "" && fraction == 3 && whole <= 3 && cell[0] != '0' {
		return either, true
	}
	return sure, rest == "" || isExponent(rest)
}

func isExponent(s string) bool {
	return len(s) > 2 && s[0]|0x20 == 'e' && (s[1] == '-' || s[1] == '+') && countDigits(s[2:]) == len(s)-2
}

func countDigits(s string) int {
	n := 0
	for n < len(s) && s[n]-'0' < 10 {
		n++
	}
	return n
}

// parseCell reads a cell of a column of numbers. A missing one is NaN.
func parseCell(cell string, decimalComma bool) float64 {
	if v, ok := parseShort(cell, decimalComma); ok {
		return v
	}
	if !decimalComma {
		if v, err := strconv.ParseFloat(cell, 64); err == nil {
			return v
		}
	}
	v, _ := parseNumber(plainNumber(cell, decimalComma))
	return v
}

// parseShort reads up to 15 digits and a decimal mark. Those digits and the
// power of ten are exact in a float64, so one division rounds correctly.
func parseShort(cell string, decimalComma bool) (float64, bool) {
	if cell == "" || cell == "NA" {
		return math.NaN(), true
	}
	mark, sign := byte('.'), 1.0
	if decimalComma {
		mark = ','
	}
	if cell[0] == '-' {
		cell, sign = cell[1:], -1
	}
	if len(cell) > 15 || countDigits(cell[:min(1, len(cell))]) == 0 {
		return 0, false
	}
	digits, decimals := int64(0), 0
	for i := range len(cell) {
		switch c := cell[i]; {
		case c-'0' < 10:
			digits = 10*digits + int64(c-'0')
		case c == mark:
			decimals = len(cell) - 1 - i
		default:
			return 0, false
		}
	}
	return sign * float64(digits) / math.Pow10(decimals), true
}

// plainNumber respells a number with a decimal point and no grouping.
func plainNumber(cell string, decimalComma bool) string {
	if decimalComma {
		return commaToPlain.Replace(cell)
	}
	return pointToPlain.Replace(cell)
}

// parseNumber reads a decimal number. Go's other literals (0x10, 1_000) are
// labels in a table, not numbers.
func parseNumber(text string) (float64, bool) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.ContainsAny(text, "xX_") {
		return math.NaN(), false
	}
	return v, true
}
