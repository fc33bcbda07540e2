package table

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The Arrow library allocates whatever a file's metadata asks for, and running
// out of memory cannot be recovered from. So the sizes are checked first.

// The positions of fields in the tables of Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerSchema, footerDictionaries, footerBatches = 1, 2, 3
	messageHeader                                   = 2
	schemaFields, schemaMetadata                    = 1, 2
	fieldChildren, fieldMetadata                    = 5, 6

	blockSize = 24 // an offset, the metadata's length with padding, and the body's length
)

var errMetadata = errors.New("its metadata claims more than the file holds")

// checkIPCFile checks the footer, which ends with its length and the magic.
func checkIPCFile(data []byte) error {
	end := len(data) - len(ipc.Magic) - 4
	if end < 0 || string(data[end+4:]) != string(ipc.Magic) {
		return errors.New("its end is missing")
	}
	footer := rootTable(data[end-int(binary.LittleEndian.Uint32(data[end:])) : end])
	for _, field := range []int{footerDictionaries, footerBatches} {
		start, count := vectorOf(footer, field)
		for i := range count {
			block := footer.Bytes[int(start)+i*blockSize:]
			if max(uint64(binary.LittleEndian.Uint32(block[8:])), binary.LittleEndian.Uint64(block[16:])) > uint64(len(data)) {
				return errMetadata
			}
		}
	}
	return checkSchema(tableOf(footer, footerSchema))
}

// checkIPCStream checks the first message, which follows a marker and its length.
func checkIPCStream(data []byte) error {
	message := data[8:][:binary.LittleEndian.Uint32(data[4:])]
	return checkSchema(tableOf(rootTable(message), messageHeader))
}

// checkSchema counts the entries of all lists, each of which takes some bytes of the schema.
func checkSchema(schema flatbuffers.Table) error {
	const deepest = 64
	left := len(schema.Bytes)
	var check func(t flatbuffers.Table, children, metadata, depth int) error
	check = func(t flatbuffers.Table, children, metadata, depth int) error {
		_, pairs := vectorOf(t, metadata)
		start, count := vectorOf(t, children)
		if left -= pairs + count; left < 0 || depth > deepest {
			return errMetadata
		}
		for i := range count {
			child := flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(start + flatbuffers.UOffsetT(4*i))}
			if err := check(child, fieldChildren, fieldMetadata, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return check(schema, schemaFields, schemaMetadata, 0)
}

func rootTable(data []byte) flatbuffers.Table {
	return flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}
}

func offsetOf(t flatbuffers.Table, field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*field)))
}

func tableOf(t flatbuffers.Table, field int) flatbuffers.Table {
	return flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + offsetOf(t, field))}
}

func vectorOf(t flatbuffers.Table, field int) (start flatbuffers.UOffsetT, count int) {
	if offset := offsetOf(t, field); offset != 0 {
		return t.Vector(offset), t.VectorLen(offset)
	}
	return 0, 0
}

// A boundedAllocator refuses a buffer that a file of its size cannot fill.
type boundedAllocator struct {
	memory.GoAllocator
	most int
}

func newBoundedAllocator(fileSize int) *boundedAllocator {
	const floor, bestCompression = 256 << 20, 1000
	return &boundedAllocator{most: floor + bestCompression*fileSize}
}

func (a *boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *boundedAllocator) Reallocate(size int, old []byte) []byte {
	if size > a.most {
		panic(fmt.Errorf("%w: a buffer of %d bytes", errMetadata, size))
	}
	return a.GoAllocator.Reallocate(size, old)
}
