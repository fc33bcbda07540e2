package table

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"golang.org/x/sync/errgroup"
)

// A ParquetWriter streams tables of the same columns into one Parquet file,
// each as a row group. The same tables give the same bytes.
type ParquetWriter struct {
	out    *bufio.Writer
	writer *pqarrow.FileWriter // nil until the first table gives the schema
}

// NewParquetWriter starts a Parquet file on w.
func NewParquetWriter(w io.Writer) *ParquetWriter {
	return &ParquetWriter{out: bufio.NewWriterSize(w, 1<<16)}
}

// Write adds a table's rows as one record batch. Some ten thousand rows a call
// keep the file quick to read. The table's storage may be reused afterwards.
func (w *ParquetWriter) Write(t *Table) (err error) {
	defer recoverError(&err)
	record := t.Record()
	if w.writer == nil {
		w.writer, err = pqarrow.NewFileWriter(record.Schema(), w.out, parquetProperties(t), pqarrow.DefaultWriterProps())
		if err != nil {
			return err
		}
	}
	return w.writer.Write(record)
}

// parquetProperties compresses all but floats, which would gain little for the time.
func parquetProperties(t *Table) *parquet.WriterProperties {
	options := []parquet.WriterProperty{parquet.WithDictionaryDefault(false), parquet.WithStats(false)}
	for _, c := range t.columns {
		if c.kind != KindFloat64 && c.kind != KindFloat32 {
			options = append(options, parquet.WithCompressionFor(c.name, compress.Codecs.Snappy))
		}
	}
	return parquet.NewWriterProperties(options...)
}

// Close ends the file. It does not close the underlying writer.
func (w *ParquetWriter) Close() (err error) {
	defer recoverError(&err)
	if w.writer == nil {
		return errors.New("no table was written")
	}
	// The library drops some write errors; the buffer keeps the first one.
	return errors.Join(w.writer.Close(), w.out.Flush())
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

// ReadParquet reads the named columns of a Parquet file, or all if none is named.
func ReadParquet(path string, names ...string) (*Table, error) {
	return readParquet(path, names, func(r *pqarrow.FileReader, i int) ([]arrow.Array, error) {
		column, err := r.GetColumn(context.Background(), i)
		if err != nil {
			return nil, err
		}
		chunks, err := column.NextBatch(r.ParquetReader().NumRows())
		if err != nil {
			return nil, err
		}
		return chunks.Chunks(), nil
	})
}

// ReadParquetHeader reads a Parquet file's columns, with their kinds and no rows.
func ReadParquetHeader(path string) (*Table, error) {
	return readParquet(path, nil, func(*pqarrow.FileReader, int) ([]arrow.Array, error) { return nil, nil })
}

type chunkReader func(r *pqarrow.FileReader, field int) ([]arrow.Array, error)

func readParquet(path string, names []string, read chunkReader) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t, err := decodeParquet(f, names, read)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func decodeParquet(f *os.File, names []string, read chunkReader) (_ *Table, err error) {
	defer recoverError(&err)
	pq, err := file.NewParquetReader(f)
	if err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	r, err := pqarrow.NewFileReader(pq, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	fields, err := selectFields(r.Manifest.Fields, names)
	if err != nil {
		return nil, err
	}
	columns := make([]Column, len(fields))
	err = eachInParallel(len(fields), func(i int) error {
		chunks, err := read(r, fields[i])
		if err == nil {
			columns[i] = fromChunks(*r.Manifest.Fields[fields[i]].Field, chunks)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return New(columns...), nil
}

// selectFields is the positions of the named fields, each once.
func selectFields(fields []pqarrow.SchemaField, names []string) ([]int, error) {
	if len(names) == 0 {
		return collect(len(fields), func(i int) int { return i }), nil
	}
	have := collect(len(fields), func(i int) string { return fields[i].Field.Name })
	var selected []int
	for i, field := range Lookup(names, have) {
		if field < 0 {
			return nil, &NoColumnError{Name: names[i], Columns: have}
		}
		if !slices.Contains(selected, field) {
			selected = append(selected, field)
		}
	}
	return selected, nil
}

// eachInParallel calls do(0) … do(n−1) on all cores, and returns the error of
// the lowest index, so that a message does not depend on timing.
func eachInParallel(n int, do func(int) error) error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			defer recoverError(&errs[i])
			errs[i] = do(i)
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// recoverError turns a panic into an error: the Arrow library panics on
// damaged files and on failed writes.
func recoverError(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("%v", cause)
	}
}
