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
	case whole == len(cell):
		return wholeType(cell), true
	case cell[whole] != '.' && cell[whole] != ',':
		return 0, false
	}
	rest := cell[whole+1+countDigits(cell[whole+1:]):]
	return fractionType(cell, whole), rest == "" || isExponent(rest)
}

// wholeType is that of digits alone.
func wholeType(digits string) cellType {
	if len(digits) > mostDigits || len(digits) > 1 && digits[0] == '0' {
		return cellCode
	}
	return cellInt
}

// fractionType is that of a number without a sign, which has a mark after so many digits.
func fractionType(cell string, whole int) cellType {
	sure, either := cellPoint, cellEitherPoint
	if cell[whole] == ',' {
		sure, either = cellComma, cellEitherComma
	}
	if whole <= 3 && len(cell) == whole+4 && cell[0] != '0' && cell[whole+1] <= '9' {
		return either
	}
	return sure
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

// shortLength is the most letters of a number whose digits and power of ten are exact in a float64, so that one division rounds correctly.
const shortLength = 15

// parseCell reads a cell that is not empty, and tells what it is. Words are NaN.
func parseCell(cell string, decimalComma bool) (float64, cellType) {
	mark, sign, digits := byte('.'), 1.0, cell
	if decimalComma {
		mark = ','
	}
	if cell[0] == '-' {
		digits, sign = cell[1:], -1
	}
	if len(digits) > shortLength {
		return parseAnyCell(cell, decimalComma)
	}
	value, whole := withDigits(0, digits, 0)
	if whole > 0 && whole == len(digits) {
		return sign * float64(value), wholeType(digits)
	}
	if whole > 0 && digits[whole] == mark {
		if value, end := withDigits(value, digits, whole+1); end == len(digits) {
			return sign * float64(value) / math.Pow10(end-whole-1), fractionType(digits, whole)
		}
	}
	return parseAnyCell(cell, decimalComma)
}

// withDigits appends to a value the digits from a position on, and tells where they end.
func withDigits(value int64, text string, at int) (int64, int) {
	for ; at < len(text) && text[at]-'0' < 10; at++ {
		value = 10*value + int64(text[at]-'0')
	}
	return value, at
}

func parseAnyCell(cell string, decimalComma bool) (float64, cellType) {
	t := classify(cell)
	if t&cellNumber == 0 {
		return math.NaN(), t
	}
	if !decimalComma {
		if v, err := strconv.ParseFloat(cell, 64); err == nil {
			return v, t
		}
	}
	v, _ := parseNumber(plainNumber(cell, decimalComma))
	return v, t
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
