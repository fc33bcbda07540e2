package cli

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// parseSize reads a size such as 500MB or 16G.
func parseSize(flag, text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	// The library drops commas, and would read 1,5G as 15G.
	if err != nil || bytes > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, wrongCall("%s must be a size such as 500MB or 1.5GiB, and is %q", flag, text)
	}
	return int64(bytes), nil
}

// parseAge reads a positive time span such as 30d or 12h.
func parseAge(flag, text string) (time.Duration, error) {
	span := text
	if days, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil && strings.HasSuffix(text, "d") {
		span = strconv.FormatFloat(24*days, 'f', -1, 64) + "h"
	}
	age, err := time.ParseDuration(span)
	if err != nil || age < 0 {
		return 0, wrongCall("%s must be a time such as 30d, 12h or 10m, and is %q", flag, text)
	}
	return max(age, time.Nanosecond), nil
}
