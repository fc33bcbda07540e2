package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/net/html/charset"
)

// maxInflation is far above the tenfold or so that gzip gains on tables.
const maxInflation = 200

// headerBytes holds the sample of [detectLayout] even as UTF-16.
const headerBytes = 2*sampleBytes + 2

func readText(data []byte, options ReadOptions) (*Table, error) {
	if options.HeaderOnly {
		data = data[:min(len(data), headerBytes)]
	}
	text, err := decodeText(data, cmp.Or(options.Encoding, "utf-8"))
	if err != nil {
		return nil, err
	}
	if strings.Contains(text[:min(len(text), sampleBytes)], "\x00") {
		return nil, errors.New("it holds NUL bytes, and is not a table of text, Parquet or Arrow; save it as CSV")
	}
	return readDelimited(text, options)
}

func inflate(packed []byte, headerOnly bool) ([]byte, error) {
	in, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	if headerOnly {
		return io.ReadAll(io.LimitReader(in, headerBytes))
	}
	limit := sampleBytes + maxInflation*len(packed)
	data, err := io.ReadAll(io.LimitReader(in, int64(limit)))
	if len(data) == limit {
		return nil, fmt.Errorf("it inflates to over %d times its size; if it is a table, unpack it first", maxInflation)
	}
	return data, err
}

// decodeText reads data in the named encoding, or in that of its byte-order mark.
// UTF-8 is not copied, since the file may be larger than memory.
func decodeText(data []byte, label string) (_ string, err error) {
	encoding, name, known := charset.DetermineEncoding(data, "text/csv; charset="+label)
	if !known {
		return "", fmt.Errorf("there is no encoding %q; give a name such as utf-8, windows-1252, macintosh or shift_jis", label)
	}
	if name != "utf-8" {
		data, err = encoding.NewDecoder().Bytes(data)
	}
	return strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), "\ufeff"), err
}

// checkUTF8 refuses a cell whose letters would be garbled.
func checkUTF8(cell string) error {
	if utf8.ValidString(cell) {
		return nil
	}
	return fmt.Errorf("%.40q is not UTF-8; save the file as CSV UTF-8, or name its `encoding`, which for Excel's plain CSV is mostly windows-1252", cell)
}
