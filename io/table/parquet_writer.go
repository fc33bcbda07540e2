package table

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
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

const parquetMagic = "PAR1"

var errNoTable = errors.New("no table was written")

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
