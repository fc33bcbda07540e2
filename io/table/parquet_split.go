package table

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// The Arrow library lacks the encoding BYTE_STREAM_SPLIT, in which a page has all
// its values' first bytes, then their second bytes, and so on. Such pages are put
// back in the plain order before it decodes them.

// isSplit reports whether a field is a flat column with that encoding.
func isSplit(pq *file.Reader, field *pqarrow.SchemaField) bool {
	for group := 0; field.IsLeaf() && group < pq.NumRowGroups(); group++ {
		chunk, err := pq.MetaData().RowGroup(group).ColumnChunk(field.ColIndex)
		if err == nil && slices.Contains(chunk.Encodings(), byteStreamSplit) {
			return true
		}
	}
	return false
}

const byteStreamSplit parquet.Encoding = 9

// readSplit reads a column of floats or whole numbers for which [isSplit] holds.
func readSplit(pq *file.Reader, field *pqarrow.SchemaField) (chunks []arrow.Array, err error) {
	column := pq.MetaData().Schema.Column(field.ColIndex)
	stored, ok := field.Field.Type.(arrow.FixedWidthDataType)
	if !ok || column.PhysicalType() == parquet.Types.FixedLenByteArray || arrow.IsDecimal(stored.ID()) {
		return nil, fmt.Errorf("BYTE_STREAM_SPLIT of %v", field.Field.Type)
	}
	// Parquet keeps narrower whole numbers in 32 bits.
	if stored.Bytes() != column.PhysicalType().ByteSize() {
		stored = &arrow.Int32Type{}
	}
	pool := &sync.Pool{New: func() any { return memory.NewResizableBuffer(memory.DefaultAllocator) }}
	for group := range pq.NumRowGroups() {
		pages, err := pq.RowGroup(group).GetColumnPageReader(field.ColIndex)
		if err != nil {
			return nil, err
		}
		r := file.NewRecordReader(column, field.LevelInfo, stored, memory.DefaultAllocator, pool)
		r.SetPageReader(&plainPages{PageReader: pages, column: column})
		if _, err := r.ReadRecords(min(pq.RowGroup(group).NumRows(), MaxRows)); err != nil {
			return nil, err
		}
		rows, nulls := r.ValuesWritten(), int(r.NullCount())
		buffers := []*memory.Buffer{r.ReleaseValidBits(), r.ReleaseValues()}
		chunks = append(chunks, array.MakeFromData(array.NewData(stored, rows, buffers, nil, nulls, 0)))
	}
	return chunks, nil
}

type plainPages struct {
	file.PageReader
	column *schema.Column
}

// Page is the current page, in the plain encoding if it was split.
func (p *plainPages) Page() file.Page {
	page := p.PageReader.Page()
	if page == nil || parquet.Encoding(page.Encoding()) != byteStreamSplit {
		return page
	}
	switch page := page.(type) {
	case *file.DataPageV1:
		levels := 0
		if p.column.MaxDefinitionLevel() > 0 {
			levels = 4 + int(binary.LittleEndian.Uint32(page.Data()))
		}
		return file.NewDataPageV1(p.interleave(page.Data(), levels), page.NumValues(), parquet.Encodings.Plain,
			page.DefinitionLevelEncoding(), page.RepetitionLevelEncoding(), page.UncompressedSize())
	case *file.DataPageV2:
		definitions, repetitions := page.DefinitionLevelByteLen(), page.RepetitionLevelByteLen()
		return file.NewDataPageV2(p.interleave(page.Data(), int(definitions+repetitions)), page.NumValues(), page.NumNulls(), page.NumRows(),
			parquet.Encodings.Plain, definitions, repetitions, page.UncompressedSize(), false)
	}
	return page
}

// interleave copies a page, with the values that follow its levels made whole.
func (p *plainPages) interleave(data []byte, levels int) *memory.Buffer {
	plain, streams, width := slices.Clone(data), data[levels:], p.column.PhysicalType().ByteSize()
	count := len(streams) / width
	for b := range width {
		for i, v := range streams[b*count:][:count] {
			plain[levels+i*width+b] = v
		}
	}
	return memory.NewBufferBytes(plain)
}
