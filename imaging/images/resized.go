package images

import (
	"sync"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
)

// A resizer is the memory for resizing one image at a time.
type resizer struct {
	resize  func(dst, src []float32)
	image   []byte
	in, out []float32
}

// Resized is the set's images, resized as they are read. Pixels that are not
// normalised stay pixels, so that a network sees them on the same scale as before.
func Resized(set Set, r volume.Resizing) *Stack {
	stack := &Stack{Len: set.Len(), Shape: r.To, Type: array.Float32}
	if r.Normalize == volume.None {
		stack.Type = set.Type().Element()
	}
	resizers := sync.Pool{New: func() any {
		return &resizer{r.Resizer(), make([]byte, Bytes(set)), make([]float32, array.Len(r.From)), make([]float32, array.Len(r.To))}
	}}
	stack.Read = func(row int, dst []byte) error {
		z := resizers.Get().(*resizer)
		defer resizers.Put(z)
		if err := set.Read(row, z.image); err != nil {
			return err
		}
		array.Decode(z.in, z.image, set.Type().Element())
		z.resize(z.out, z.in)
		store(dst, z.out, stack.Type)
		return nil
	}
	return stack
}

// store writes values as float32, or rounded to bytes.
func store(dst []byte, values []float32, t array.Type) {
	if t == array.Float32 {
		copy(dst, array.AsBytes(values))
		return
	}
	for i, v := range values {
		dst[i] = uint8(v + 0.5)
	}
}
