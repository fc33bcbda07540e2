package table

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
)

// withMeaning converts a user's column whose field says more than its stored type.
func withMeaning(c Column, field arrow.Field) (Column, error) {
	extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	duration, isDuration := field.Type.(*arrow.DurationType)
	switch {
	case isDuration && c.kind == KindInt:
		perSecond := float64(time.Second / duration.Unit.Multiplier())
		return Float64(c.name, collect(c.Len(), func(row int) float64 {
			v, _ := c.Float(row)
			return v / perSecond
		})), nil
	case extension == "pandas.period" && c.kind == KindInt:
		metadata, _ := field.Metadata.GetValue(ipc.ExtensionMetadataKeyName)
		format, err := periodFormat(metadata)
		if err != nil {
			return c, err
		}
		return Text(c.name, collect(c.Len(), func(row int) string { return format(c.ints[row]) })).WithNulls(collect(c.Len(), c.IsNull)), nil
	case c.kind == KindText && isBytes(field.Type):
		return readable(c, extension == uuidExtension), nil
	}
	return c, nil
}

const uuidExtension = "arrow.uuid"

func isBytes(t arrow.DataType) bool {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = dictionary.ValueType
	}
	id := t.ID()
	return id == arrow.BINARY || id == arrow.LARGE_BINARY || id == arrow.BINARY_VIEW || id == arrow.FIXED_SIZE_BINARY
}

// readable takes a column of bytes as text if all of it is, and else writes it in hexadecimal.
func readable(c Column, isUUID bool) Column {
	isText := !isUUID
	for _, text := range c.texts {
		text = strings.TrimRight(text, "\x00")
		isText = isText && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
	}
	c.texts = collect(c.Len(), func(row int) string {
		switch b := []byte(c.texts[row]); {
		case isText:
			return string(bytes.TrimRight(b, "\x00"))
		case isUUID && len(b) == 16:
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		default:
			return hex.EncodeToString(b)
		}
	})
	return c
}

// periodFormat writes pandas' periods, which count from 1970, as pandas prints them.
func periodFormat(metadata string) (func(ordinal int64) string, error) {
	var period struct{ Freq string }
	_ = json.Unmarshal([]byte(metadata), &period) // An empty frequency is refused below.
	unit, anchor, _ := strings.Cut(strings.TrimLeft(period.Freq, "0123456789"), "-")
	at := func(months, seconds int64) time.Time { return time.Unix(seconds, 0).UTC().AddDate(0, int(months), 0) }
	const day = 24 * 60 * 60
	switch unit {
	case "Y", "A":
		return func(n int64) string { return fmt.Sprint(1970 + n) }, nil
	case "Q":
		return func(n int64) string { return fmt.Sprintf("%dQ%d", 1970+n>>2, 1+n&3) }, nil
	case "M":
		return func(n int64) string { return at(n, 0).Format("2006-01") }, nil
	case "W":
		// The week that ends on Sunday, 4 January 1970, is number 1.
		end := int64(strings.Index("SUNMONTUEWEDTHUFRISAT", anchor)/3 - 4)
		return func(n int64) string {
			return at(0, (7*n+end-6)*day).Format(time.DateOnly) + "/" + at(0, (7*n+end)*day).Format(time.DateOnly)
		}, nil
	case "D":
		return func(n int64) string { return at(0, n*day).Format(time.DateOnly) }, nil
	case "h", "H":
		return func(n int64) string { return at(0, n*3600).Format("2006-01-02 15:04") }, nil
	case "min", "T":
		return func(n int64) string { return at(0, n*60).Format("2006-01-02 15:04") }, nil
	case "s", "S":
		return func(n int64) string { return at(0, n).Format(time.DateTime) }, nil
	}
	return nil, fmt.Errorf("periods of the frequency %q", period.Freq)
}
