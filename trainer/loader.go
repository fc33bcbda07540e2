package trainer

import (
	"fmt"
	"unsafe"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/trainer/nn"
)

// A loader prepares one batch after another in the same memory.
type loader struct {
	*feed
	pixels, values []float32 // float32 also for bytes, to align them
	original       []byte
	sources        [][]int32
}

func (l *loader) load(b batch) (result loaded) {
	result.batch = b
	fetch := l.send
	if l.resident != nil {
		fetch = l.resident.gather
	}
	x, err := fetch(b)
	if err != nil {
		result.err = err
		return result
	}
	var vectors [][]float32
	if l.Columns > 0 {
		l.values = l.values[:0]
		for _, row := range b.rows {
			l.values = append(l.values, l.Values[row*l.Columns:][:l.Columns]...)
		}
		vectors = append(vectors, l.values)
	}
	if b.extra != nil {
		vectors = append(vectors, b.extra)
	}
	rest, err := l.device.upload(vectors...)
	result.inputs, result.err = append(buffers{x}, rest...), err
	return result
}

// send reads the batch's images and copies them to the device.
func (l *loader) send(b batch) (compute.Buffer, error) {
	size := images.Bytes(l.Images)
	if words := (len(b.rows)*size + 3) / 4; len(l.pixels) < words {
		l.pixels = make([]float32, words)
	}
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&l.pixels[0])), len(b.rows)*size)
	for i, row := range b.rows {
		if err := l.readOne(b, row, memory[i*size:][:size]); err != nil {
			return nil, fmt.Errorf("reading image %d: %w", row, err)
		}
	}
	var flat any = memory
	if l.dtype() == dtypes.Float32 {
		flat = l.pixels[:len(memory)/4]
	}
	x, err := l.device.backend.BufferFromFlatData(l.device.number, flat, nn.BatchShape(l.dtype(), len(b.rows), l.Images.Shape()))
	if err != nil {
		return nil, plain(err)
	}
	return x, nil
}

func (l *loader) readOne(b batch, row int, dst []byte) error {
	if !b.augment.any() {
		return l.Images.Read(row, dst)
	}
	if l.original == nil {
		l.original, l.sources = make([]byte, len(dst)), newSources(l.Images.Shape())
	}
	if err := l.Images.Read(row, l.original); err != nil {
		return err
	}
	b.augment.draw(b.random, l.sources)
	rearrange(dst, l.original, l.sources)
	return nil
}
