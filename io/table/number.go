package table

import (
	"math"
	"strconv"
	"strings"
)

// parseNumber reads a decimal number. Go's other literals (0x10, 1_000) are
// labels in a table, not numbers.
func parseNumber(text string) (float64, bool) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.ContainsAny(text, "xX_") {
		return math.NaN(), false
	}
	return v, true
}
