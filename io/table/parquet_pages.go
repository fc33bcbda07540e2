package table

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
)

// pageRows is a multiple of 8, so that a page has whole bytes of a column's bitmap.
const pageRows = 1 << 15

// The library's own Snappy gives the same bytes on every processor.
var snappy, _ = compress.GetCodec(compress.Codecs.Snappy)

type encodedPage struct {
	data             []byte
	rows, plainBytes int
}

// A pageEncoder keeps its memory from one column to the next.
type pageEncoder struct {
	scratch
	plain []byte
	pages []encodedPage
}

// encode gives a column's pages, which are valid until the next call. A page says which rows have a value, and then has those values.
func (e *pageEncoder) encode(column Column) []encodedPage {
	e.pages = resized(e.pages[:cap(e.pages)], (column.Len()+pageRows-1)/pageRows)
	for i := range e.pages {
		c, page := column.slice(i*pageRows, min((i+1)*pageRows, column.Len())).expandedIn(&e.scratch), &e.pages[i]
		valid, _ := c.validity(&e.scratch)
		e.plain = c.appendPlain(appendLevels(e.plain[:0], valid, c.Len()), valid)
		if page.rows, page.plainBytes = c.Len(), len(e.plain); c.isFloat() {
			page.data, e.plain = e.plain, page.data
		} else {
			page.data = snappy.Encode(page.data[:cap(page.data)], e.plain)
		}
	}
	return e.pages
}

// appendLevels adds the length of the definition levels, and then one run of them: of ones, or of a bitmap.
func appendLevels(page, valid []byte, rows int) []byte {
	run := uint64(len(valid))<<1 | 1
	if valid == nil {
		run, valid = uint64(rows)<<1, []byte{1}
	}
	header := binary.AppendUvarint(nil, run)
	return append(append(binary.LittleEndian.AppendUint32(page, uint32(len(header)+len(valid))), header...), valid...)
}

// appendPlain adds the values that are not missing, in Parquet's plain encoding.
func (c Column) appendPlain(page, valid []byte) []byte {
	switch c.kind {
	case KindFloat64:
		return appendValid(page, c.float64s, valid)
	case KindFloat32:
		return appendValid(page, c.float32s, valid)
	case KindInt:
		return appendValid(page, c.ints, valid)
	case KindBool:
		var present []bool
		for row, v := range c.bools {
			if !c.isNull(row) {
				present = append(present, v)
			}
		}
		return appendBits(page, present, true)
	}
	for row, text := range c.texts {
		if c.nulls == nil || !c.nulls[row] {
			page = append(binary.LittleEndian.AppendUint32(page, uint32(len(text))), text...)
		}
	}
	return page
}

func appendValid[T float32 | float64 | int64](page []byte, values []T, valid []byte) []byte {
	if valid == nil {
		return append(page, arrow.GetBytes(values)...)
	}
	present := make([]T, 0, 512)
	for i, set := range valid {
		for ; set != 0; set &= set - 1 {
			present = append(present, values[8*i+bits.TrailingZeros8(set)])
		}
		if len(present) > cap(present)-8 || i == len(valid)-1 {
			page, present = append(page, arrow.GetBytes(present)...), present[:0]
		}
	}
	return page
}

// A pageDecoder reads the pages that a [ParquetWriter] wrote straight into a column, where the Arrow library would
// make several copies. It is the library's allocator too, so that one page's memory serves the next.
type pageDecoder struct {
	memory.GoAllocator
	in   *bufio.Reader
	page []byte
}

var pageDecoders = sync.Pool{New: func() any { return &pageDecoder{in: bufio.NewReaderSize(nil, 1<<16)} }}

// Allocate is called once for each page.
func (d *pageDecoder) Allocate(size int) []byte {
	d.page = resized(d.page, size)
	return d.page
}

// readOwnPages reports false for a column in any other form, and for bools, which are few.
func readOwnPages(f io.ReaderAt, pq *file.Reader, field int, described arrow.Field) (c Column, ok bool) {
	rows, kind := int(pq.NumRows()), slices.IndexFunc(arrowTypes[:KindBool], func(t arrow.DataType) bool { return arrow.TypeEqual(t, described.Type) })
	schema := pq.MetaData().Schema
	if kind < 0 || rows > MaxRows || schema.NumColumns() != schema.Root().NumFields() || schema.Column(field).MaxDefinitionLevel() != 1 {
		return c, false
	}
	c = Column{name: described.Name, kind: Kind(kind)}
	c.allocate(rows)
	decoder, first := pageDecoders.Get().(*pageDecoder), 0
	defer pageDecoders.Put(decoder)
	for group := range pq.NumRowGroups() {
		chunk, err := pq.MetaData().RowGroup(group).ColumnChunk(field)
		if err != nil {
			return c, false
		}
		decoder.in.Reset(io.NewSectionReader(f, chunk.DataPageOffset(), chunk.TotalCompressedSize()))
		pages, err := file.NewPageReader(decoder.in, chunk.NumValues(), chunk.Compression(), decoder, nil)
		for err == nil && pages.Next() {
			page, isV1 := pages.Page().(*file.DataPageV1)
			if !isV1 || parquet.Encoding(page.Encoding()) != parquet.Encodings.Plain || !c.setPage(first, int(page.NumValues()), page.Data()) {
				return c, false
			}
			first += int(page.NumValues())
		}
	}
	return c, first == rows
}

// setPage undoes [pageEncoder.encode] for so many rows, from the first on.
func (c *Column) setPage(first, rows int, page []byte) bool {
	end := 4 + int(binary.LittleEndian.Uint32(page))
	run, n := binary.Uvarint(page[4:end])
	valid, values := page[4+n:end], page[end:]
	switch {
	case run == uint64(rows)<<1 && string(valid) == "\x01":
		valid = nil
	case run != uint64(len(valid))<<1|1 || len(valid) != (rows+7)/8:
		return false
	case c.kind == KindInt || c.kind == KindText:
		for row := range rows {
			if !bitutil.BitIsSet(valid, row) {
				c.setNull(first + row)
			}
		}
	}
	switch c.kind {
	case KindFloat64:
		return spread(c.float64s[first:][:rows], values, valid, math.NaN())
	case KindFloat32:
		return spread(c.float32s[first:][:rows], values, valid, float32(math.NaN()))
	case KindInt:
		return spread(c.ints[first:][:rows], values, valid, 0)
	}
	texts, at := string(values), 0
	for row := range rows {
		if valid == nil || bitutil.BitIsSet(valid, row) {
			start := at + 4
			at = start + int(binary.LittleEndian.Uint32(values[at:]))
			c.texts[first+row] = texts[start:at]
		}
	}
	return true
}

// spread puts the values in the rows that have one. It works back from the last, since they are first copied to the front.
func spread[T float32 | float64 | int64](dst []T, values, valid []byte, missing T) bool {
	count := len(dst)
	if valid != nil {
		count = bitutil.CountSetBits(valid, 0, count)
	}
	if front := arrow.GetBytes(dst[:count]); copy(front, values) < len(front) {
		return false
	}
	for row := len(dst) - 1; row >= count; row-- {
		set := int(valid[row/8] >> (row % 8) & 1)
		count -= set
		dst[row] = [2]T{missing, dst[count]}[set]
	}
	return true
}
