package table

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
)

// readIPC reads Arrow's file format (Feather 2) or its stream format.
func readIPC(f *os.File, options ReadOptions) (*Table, error) {
	schema, next, err := openIPC(f)
	if err != nil {
		return nil, fmt.Errorf("not a whole Arrow file: %w", err)
	}
	frame := dataFrame{fields: schema.Fields()}
	frame.pandas, _ = schema.Metadata().GetValue("pandas")
	var records []arrow.Record
	for {
		record, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("not a whole Arrow file: %w", err)
		}
		frame.rows += int(record.NumRows())
		if !options.HeaderOnly {
			record.Retain()
			records = append(records, record)
		}
	}
	frame.chunks = func(field int) ([]arrow.Array, error) {
		return collect(len(records), func(i int) arrow.Array { return records[i].Column(field) }), nil
	}
	return frame.read(options)
}

func openIPC(f *os.File) (schema *arrow.Schema, next func() (arrow.Record, error), err error) {
	start := make([]byte, len(ipc.Magic))
	if _, err := f.ReadAt(start, 0); err != nil {
		return nil, nil, err
	}
	if string(start) == string(ipc.Magic) {
		r, err := ipc.NewFileReader(f)
		if err != nil {
			return nil, nil, err
		}
		return r.Schema(), r.Read, nil
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return nil, nil, err
	}
	r, err := ipc.NewReader(f)
	if err != nil {
		return nil, nil, err
	}
	return r.Schema(), r.Read, nil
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
	record := t.Record()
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
