package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
)

// readIPC reads Arrow's file format (Feather 2) or its stream format.
func readIPC(f *os.File, data []byte, options ReadOptions) (*Table, error) {
	frame, chunks, err := readBatches(f, data, options.HeaderOnly)
	if err != nil {
		return nil, fmt.Errorf("not a whole Arrow file: %w", err)
	}
	frame.chunks = func(field int) (taken []arrow.Array, _ error) {
		taken, chunks[field] = chunks[field], nil // so that they go once they are converted
		return taken, nil
	}
	return frame.read(options)
}

// readBatches gives each field's part of each record batch, or for a header none.
func readBatches(f *os.File, data []byte, headerOnly bool) (frame dataFrame, chunks [][]arrow.Array, err error) {
	defer recoverError(&err)
	r, err := openIPC(f, data)
	if err != nil {
		return frame, nil, err
	}
	frame.fields, chunks = r.Schema().Fields(), make([][]arrow.Array, r.Schema().NumFields())
	frame.pandas, _ = r.Schema().Metadata().GetValue("pandas")
	if headerOnly && !frame.mayHaveRangeIndex() {
		return frame, chunks, nil
	}
	// The library copies each batch, which leaves as much garbage as the table has bytes.
	for sweeper := newSweeper(len(data)/8, 1); ; sweeper.next() {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			return frame, chunks, nil
		} else if err != nil {
			return frame, nil, err
		}
		frame.rows += int(record.NumRows())
		for field := 0; field < len(chunks) && !headerOnly; field++ {
			record.Column(field).Retain()
			chunks[field] = append(chunks[field], record.Column(field))
		}
	}
}

type ipcReader interface {
	Schema() *arrow.Schema
	Read() (arrow.Record, error)
}

// openIPC checks the mapped data, and reads the file, so that its pages do not count as memory too.
func openIPC(f *os.File, data []byte) (ipcReader, error) {
	content := io.NewSectionReader(f, 0, int64(len(data)))
	allocator := ipc.WithAllocator(newBoundedAllocator(len(data)))
	if bytes.HasPrefix(data, ipc.Magic) {
		if err := checkIPCFile(data); err != nil {
			return nil, err
		}
		return ipc.NewFileReader(content, allocator)
	}
	if err := checkIPCStream(data); err != nil {
		return nil, err
	}
	return ipc.NewReader(content, allocator)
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
