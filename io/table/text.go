package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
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
	text, err := decodeText(data)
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

// decodeText may share data's memory. The library looks at 1024 bytes only, so
// it is shown them from the first that is not ASCII.
func decodeText(data []byte) (_ string, err error) {
	start := asciiPrefix(data)
	window := slices.Concat(data[start:min(len(data), start+1024)], []byte(" "))
	if encoding, name, _ := charset.DetermineEncoding(window, ""); name != "utf-8" && window[0] >= utf8.RuneSelf {
		data, err = encoding.NewDecoder().Bytes(data)
	}
	return strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), "\ufeff"), err
}

func asciiPrefix(data []byte) int {
	n := 0
	for n+8 <= len(data) && binary.LittleEndian.Uint64(data[n:])&0x8080808080808080 == 0 {
		n += 8
	}
	for n < len(data) && data[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// keepText copies a cell out of the file's memory.
func keepText(cell string) string { return strings.Clone(strings.ToValidUTF8(cell, "\ufffd")) }
