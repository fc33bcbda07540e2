package table

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"github.com/dcid/dcid/internal/parallel"
)

const (
	parquetMagic = "PAR1"
	// pageRows is a multiple of 8, so that a page has whole bytes of a column's bitmap.
	pageRows = 1 << 15
)

var errNoTable = errors.New("no table was written")

// The library's own Snappy gives the same bytes on every processor.
var snappy, _ = compress.GetCodec(compress.Codecs.Snappy)

// A ParquetWriter streams tables of the same columns into one Parquet file, each as a row
// group. The same tables give the same bytes. It encodes the pages itself, on several
// cores, and leaves their headers and the file's metadata to the Arrow library.
type ParquetWriter struct {
	out        countingWriter
	properties *parquet.WriterProperties
	footer     *metadata.FileMetaDataBuilder // nil until the first table gives the schema
	schema     *arrow.Schema
	groups     int
	encoders   []pageEncoder
}

// A countingWriter keeps its first error until it is flushed.
type countingWriter struct {
	buffer  *bufio.Writer
	written int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.written += int64(len(p))
	return w.buffer.Write(p)
}

// Tell is the position in the file.
func (w *countingWriter) Tell() int64 { return w.written }

// NewParquetWriter starts a Parquet file on w.
func NewParquetWriter(w io.Writer) *ParquetWriter {
	return &ParquetWriter{out: countingWriter{buffer: bufio.NewWriterSize(w, 1<<16)}}
}

// start compresses all but floats, which would gain little for the time.
func (w *ParquetWriter) start(t *Table) error {
	options := []parquet.WriterProperty{parquet.WithDictionaryDefault(false), parquet.WithStats(false)}
	for _, c := range t.columns {
		if !c.isFloat() {
			options = append(options, parquet.WithCompressionFor(c.name, compress.Codecs.Snappy))
		}
	}
	w.properties, w.schema, w.encoders = parquet.NewWriterProperties(options...), t.schema(), make([]pageEncoder, t.workers())
	schema, err := pqarrow.ToParquet(w.schema, w.properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	w.footer = metadata.NewFileMetadataBuilder(schema, w.properties, nil)
	_, err = io.WriteString(&w.out, parquetMagic)
	return err
}

// Write adds a table's rows as one row group. Some ten thousand rows a call
// keep the file quick to read. The table's storage may be reused afterwards.
func (w *ParquetWriter) Write(t *Table) (err error) {
	defer recoverError(&err)
	if w.footer == nil {
		if err := w.start(t); err != nil {
			return err
		}
	} else if !t.schema().Equal(w.schema) {
		return errors.New("a Parquet file's tables must have the same columns")
	}
	group, start := w.footer.AppendRowGroup(), w.out.written
	group.SetNumRows(t.Len())
	// Each column waits for its turn to be written, once it is encoded.
	turns := collect(len(t.columns)+1, func(int) chan struct{} { return make(chan struct{}) })
	close(turns[0])
	err = parallel.For(context.Background(), len(w.encoders), len(t.columns), func(worker, i int) error {
		defer func() { <-turns[i]; close(turns[i+1]) }()
		pages := w.encoders[worker].encode(t.columns[i])
		<-turns[i]
		return w.writePages(group.NextColumnChunk(), pages)
	})
	w.groups++
	return cmp.Or(err, group.Finish(w.out.written-start, int16(w.groups-1)))
}

func (w *ParquetWriter) writePages(chunk *metadata.ColumnChunkMetaDataBuilder, pages []encodedPage) error {
	// The pages are compressed already.
	out, err := file.NewPageWriter(&w.out, compress.Codecs.Uncompressed, 0, chunk, -1, -1, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return err
	}
	for _, p := range pages {
		page := file.NewDataPageV1(memory.NewBufferBytes(p.data), int32(p.rows), parquet.Encodings.Plain, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(p.plainBytes))
		if _, err := out.WriteDataPage(page); err != nil {
			return err
		}
	}
	return out.Close(false, false)
}

// Close ends the file. It does not close the underlying writer.
func (w *ParquetWriter) Close() (err error) {
	defer recoverError(&err)
	if w.footer == nil {
		return errNoTable
	}
	footer, err := w.footer.Finish()
	if err != nil {
		return err
	}
	start := w.out.written
	if _, err := footer.WriteTo(&w.out, nil); err != nil {
		return err
	}
	_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(w.out.written-start)), parquetMagic...))
	return cmp.Or(err, w.out.buffer.Flush())
}

// WriteParquet writes the table to a new file.
func (t *Table) WriteParquet(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := NewParquetWriter(f)
	if err = w.Write(t); err == nil {
		err = w.Close()
	}
	return errors.Join(err, f.Close())
}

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
