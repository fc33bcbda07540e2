package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
)

// readIPC reads Arrow's file format (Feather 2) or its stream format.
func readIPC(data []byte, options ReadOptions) (*Table, error) {
	schema, records, err := readRecords(data, options.HeaderOnly)
	if err != nil {
		return nil, fmt.Errorf("not a whole Arrow file: %w", err)
	}
	frame := dataFrame{fields: schema.Fields()}
	frame.pandas, _ = schema.Metadata().GetValue("pandas")
	for _, record := range records {
		frame.rows += int(record.NumRows())
	}
	frame.chunks = func(field int) ([]arrow.Array, error) {
		return collect(len(records), func(i int) arrow.Array { return records[i].Column(field) }), nil
	}
	return frame.read(options)
}

// readRecords gives the record batches. For a header they keep their lengths and no columns.
func readRecords(data []byte, headerOnly bool) (_ *arrow.Schema, records []arrow.Record, err error) {
	defer recoverError(&err)
	r, err := openIPC(data)
	if err != nil {
		return nil, nil, err
	}
	for {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			return r.Schema(), records, nil
		} else if err != nil {
			return nil, nil, err
		}
		if headerOnly {
			record = array.NewRecord(arrow.NewSchema(nil, nil), nil, record.NumRows())
		}
		record.Retain()
		records = append(records, record)
	}
}

type ipcReader interface {
	Schema() *arrow.Schema
	Read() (arrow.Record, error)
}

func openIPC(data []byte) (ipcReader, error) {
	allocator := ipc.WithAllocator(newBoundedAllocator(len(data)))
	if bytes.HasPrefix(data, ipc.Magic) {
		if err := checkIPCFile(data); err != nil {
			return nil, err
		}
		return ipc.NewFileReader(bytes.NewReader(data), allocator)
	}
	if err := checkIPCStream(data); err != nil {
		return nil, err
	}
	return ipc.NewReader(bytes.NewReader(data), allocator)
}

// An IPCWriter streams tables of the same columns into one Arrow IPC file.
type IPCWriter struct {
	out    io.WriteSeeker
	writer *ipc.FileWriter // nil until the first table gives the schema
}

// NewIPCWriter starts an Arrow IPC file on w.
func NewIPCWriter(w io.WriteSeeker) *IPCWriter { return &IPCWriter{out: w} }

// Write adds a table's rows as one record batch.
func (w *IPCWriter) Write(t *Table) (err error) {
	record := t.record()
	if w.writer == nil {
		if w.writer, err = ipc.NewFileWriter(w.out, ipc.WithSchema(record.Schema())); err != nil {
			return err
		}
	}
	return w.writer.Write(record)
}

// Close ends the file. It does not close the underlying writer.
func (w *IPCWriter) Close() error {
	if w.writer == nil {
		return errNoTable
	}
	return w.writer.Close()
}
