package trainer

import (
	"cmp"
	"fmt"
	"reflect"
	"sync"

	"github.com/gomlx/compute"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/cpu"
	"github.com/dcid/dcid/trainer/nn"
)

// A loader prepares one batch after another in the same memory.
type loader struct {
	*feed
	ahead     bool // whether it works beside the step before
	pixels    any  // a slice of the images' type
	values    []float32
	moves     []move
	unflipped sync.Pool // of *[]byte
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

// send reads the batch's images onto the device: straight into its memory, if it shares that.
func (l *loader) send(b batch) (compute.Buffer, error) {
	backend, shape := l.device.backend, nn.BatchShape(l.dtype(), len(b.rows), l.Images.Shape())
	if backend.HasSharedBuffers() {
		x, flat, err := backend.NewSharedBuffer(l.device.number, shape)
		if err != nil {
			return nil, plain(err)
		}
		if err := l.read(b, flat); err != nil {
			buffers{x}.free()
			return nil, err
		}
		return x, nil
	}
	if l.pixels == nil || reflect.ValueOf(l.pixels).Len() != shape.Size() {
		l.pixels = reflect.MakeSlice(reflect.SliceOf(shape.DType.GoType()), shape.Size(), shape.Size()).Interface()
	}
	if err := l.read(b, l.pixels); err != nil {
		return nil, err
	}
	x, err := backend.BufferFromFlatData(l.device.number, l.pixels, shape)
	if err != nil {
		return nil, plain(err)
	}
	return x, nil
}

// read fills a slice of the images' type.
func (l *loader) read(b batch, flat any) error {
	memory, _ := flat.([]byte)
	if floats, ok := flat.([]float32); ok {
		memory = array.AsBytes(floats)
	}
	l.moves = l.moves[:0]
	for range b.rows {
		l.moves = append(l.moves, b.augment.draw(b.random, l.Images.Shape()))
	}
	n, size := len(b.rows), len(memory)/len(b.rows)
	failures := make([]error, min(n, 1+len(memory)/leastRead))
	l.each(len(failures), func(part int) {
		for i := n * part / len(failures); i < n*(part+1)/len(failures); i++ {
			if err := l.readOne(b.rows[i], l.moves[i], memory[i*size:][:size]); err != nil {
				failures[part] = fmt.Errorf("reading image %d: %w", b.rows[i], err)
				return
			}
		}
	})
	return cmp.Or(failures...)
}

// leastRead is the fewest bytes of images that are worth handing to another thread.
const leastRead = 32 << 10

func (l *loader) each(n int, do func(i int)) {
	if backend, ok := l.device.backend.(*cpu.Backend); ok && !l.ahead {
		backend.Each(n, do)
		return
	}
	for i := range n {
		do(i)
	}
}

func (l *loader) readOne(row int, m move, dst []byte) error {
	read := dst
	if m.flip {
		unflipped, ok := l.unflipped.Get().(*[]byte)
		if !ok {
			unflipped = new(make([]byte, len(dst)))
		}
		defer l.unflipped.Put(unflipped)
		read = *unflipped
	}
	if err := l.Images.Read(row, read); err != nil {
		return err
	}
	if m.flip {
		m.mirror(dst, read)
	}
	m.shift(dst)
	return nil
}
